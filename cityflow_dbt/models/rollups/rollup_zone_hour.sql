-- Generated from metrics.yml by `make generated`.
with sums as (
    select
        service,
        source_month as month,
        operator,
        dayname(pickup_date) as weekday,
        case when isodow(pickup_date) > 5 then 'weekend' else 'weekday' end as day_type,
        pickup_zone_id as pickup_zone,
        pickup_hour as hour,
        count(*)::bigint as trips
    from {{ ref('fct_trip') }}
    group by all
)

select
    service,
    month,
    operator,
    weekday,
    day_type,
    zones.boroughs[sums.pickup_zone] as borough,
    pickup_zone,
    hour,
    trips
from sums
cross join {{ ref('dim_zone_lists') }} as zones
