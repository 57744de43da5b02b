-- Generated from metrics.yml by `make generated`.
select
    service,
    source_month as month,
    operator,
    pickup_zone_id as pickup_zone,
    pickup_hour as hour,
    case dropoff_zone_id when 132 then 'JFK' when 138 then 'LaGuardia' when 1 then 'Newark' else 'none' end as dropoff_airport,
    case when (case when dropoff_zone_id in (1, 132, 138) then duration_seconds end) >= 0 then (case when dropoff_zone_id in (1, 132, 138) then duration_seconds end) // 240 * 240 end as to_airport_duration_bin,
    case when (case when dropoff_zone_id in (1, 132, 138) then total_usd end) >= 0 then (floor((case when dropoff_zone_id in (1, 132, 138) then total_usd end)::double / 5.0) * 5.0)::float end as to_airport_total_bin,
    count(*)::bigint as trips
from {{ ref('fct_trip') }}
group by all
