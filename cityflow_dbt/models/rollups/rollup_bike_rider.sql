-- Generated from metrics.yml by `make generated`.
select
    service,
    source_month as month,
    operator,
    pickup_date as date,
    pickup_hour as hour,
    rider_type,
    bike_type,
    count(*)::bigint as trips,
    sum(duration_seconds)::bigint as duration_seconds,
    count(duration_seconds)::bigint as duration_trips,
    count(case when (rider_type = 'member') then 1 end)::bigint as member_trips,
    count(rider_type)::bigint as rider_known_trips,
    count(case when (bike_type = 'electric') then 1 end)::bigint as electric_trips,
    count(case when (bike_type <> 'docked') then 1 end)::bigint as bike_known_trips
from {{ ref('fct_trip') }}
where service in ('citibike')
group by all
