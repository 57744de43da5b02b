-- Generated from metrics.yml by `make generated`.
select
    service,
    source_month as month,
    dropoff_zone_id as dropoff_zone,
    end_station_id as end_station,
    end_station_name,
    count(*)::bigint as trips,
    sum(case when (dropoff_zone_id <> 264) then try_cast(dropoff_latitude as decimal(9, 6)) end)::decimal(18, 6) as end_latitude_sum,
    sum(case when (dropoff_zone_id <> 264) then try_cast(dropoff_longitude as decimal(9, 6)) end)::decimal(18, 6) as end_longitude_sum
from {{ ref('fct_trip') }}
where service in ('citibike')
group by all
