with lookup as (
    select * from {{ source('reference', 'zone_lookup') }}
)

select
    zone_id,
    zone,
    borough,
    service_zone,
    is_mapped,
    is_airport,
    is_congestion_zone,
    is_congestion_edge,
    is_congestion_control
from lookup
