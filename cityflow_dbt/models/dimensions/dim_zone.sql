with lookup as (
    select * from {{ source('reference', 'zone_lookup') }}
)

select
    zone_id,
    zone,
    borough,
    service_zone,
    zone_id <= 263 as is_mapped,
    is_airport,
    is_congestion_zone,
    is_congestion_edge,
    is_mapped and not is_congestion_zone and not is_congestion_edge as is_congestion_control
from lookup
