-- Generated from metrics.yml by `make generated`.
select
    service,
    source_month as month,
    operator,
    pickup_borough as borough,
    pickup_zone_id as pickup_zone,
    dropoff_borough,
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
