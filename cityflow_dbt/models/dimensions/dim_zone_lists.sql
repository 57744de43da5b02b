with zones as (
    select * from {{ ref('dim_zone') }}
)

select
    list(borough order by zone_id) as boroughs,
    list(is_airport order by zone_id) as airports,
    list(
        case when is_congestion_zone then 2 when is_congestion_control then 1 else 0 end
        order by zone_id
    ) as congestion_sides
from zones
