-- Generated from metrics.yml by `make generated`.
select
    service,
    source_month as month,
    operator,
    payment_type,
    pickup_date as date,
    pickup_hour as hour,
    pickup_borough as borough,
    congestion_flow,
    count(*)::bigint as trips,
    sum(total_usd)::decimal(18, 2) as revenue_usd,
    count(total_usd)::bigint as revenue_trips,
    sum(fare_usd)::decimal(18, 2) as fare_usd,
    count(fare_usd)::bigint as fare_trips,
    sum(distance_miles)::decimal(18, 3) as distance_miles,
    count(distance_miles)::bigint as distance_trips,
    sum(duration_seconds)::bigint as duration_seconds,
    count(duration_seconds)::bigint as duration_trips,
    sum(case when (duration_seconds is not null) then distance_miles end)::decimal(18, 3) as timed_miles,
    sum(case when (distance_miles is not null) then duration_seconds end)::bigint as timed_seconds,
    sum(case when (fare_usd is not null) then tip_usd end)::decimal(18, 2) as tip_usd,
    sum(case when (tip_usd is not null) then fare_usd end)::decimal(18, 2) as tip_fare_usd
from {{ ref('fct_trip') }}
group by all
