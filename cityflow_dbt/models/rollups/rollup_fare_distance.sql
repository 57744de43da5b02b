-- Generated from metrics.yml by `make generated`.
select
    service,
    source_month as month,
    operator,
    case when distance_miles >= 30 then (30 + floor((distance_miles::double - 30) / 2.5) * 2.5)::float when distance_miles >= 0 then (floor(distance_miles::double / 0.5) * 0.5)::float end as distance_bin,
    case when fare_usd >= 150 then (150 + floor((fare_usd::double - 150) / 10) * 10)::float when fare_usd >= 0 then (floor(fare_usd::double / 2.5) * 2.5)::float end as fare_bin,
    count(*)::bigint as trips
from {{ ref('fct_trip') }}
group by all
