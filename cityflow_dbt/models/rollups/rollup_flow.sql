-- Generated from metrics.yml by `make generated`.
with sums as (
    select
        service,
        source_month as month,
        operator,
        pickup_zone_id as pickup_zone,
        dropoff_zone_id as dropoff_zone,
        count(*)::bigint as trips,
        sum(total_usd)::decimal(18, 2) as revenue_usd,
        count(total_usd)::bigint as revenue_trips,
        sum(duration_seconds)::bigint as duration_seconds,
        count(duration_seconds)::bigint as duration_trips,
        sum(distance_miles)::decimal(18, 3) as distance_miles,
        count(distance_miles)::bigint as distance_trips
    from {{ ref('fct_trip') }}
    group by all
)

select
    service,
    month,
    operator,
    zones.boroughs[sums.pickup_zone] as borough,
    pickup_zone,
    zones.boroughs[sums.dropoff_zone] as dropoff_borough,
    dropoff_zone,
    trips,
    revenue_usd,
    revenue_trips,
    duration_seconds,
    duration_trips,
    distance_miles,
    distance_trips
from sums
cross join {{ ref('dim_zone_lists') }} as zones
