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
    coalesce(count_if((rider_type = 'member')), 0)::bigint as member_trips,
    count(rider_type)::bigint as rider_known_trips,
    coalesce(count_if((bike_type = 'electric')), 0)::bigint as electric_trips,
    coalesce(count_if((bike_type <> 'docked')), 0)::bigint as bike_known_trips
from {{ ref('fct_trip') }}
where service in ('citibike')
group by all
