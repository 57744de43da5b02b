-- Generated from metrics.yml by `make generated`.
select
    service,
    source_month as month,
    start_station_id as start_station,
    end_station_id as end_station,
    count(*)::bigint as trips,
    sum(duration_seconds)::bigint as duration_seconds,
    count(duration_seconds)::bigint as duration_trips
from {{ ref('fct_trip') }}
where service in ('citibike')
group by all
