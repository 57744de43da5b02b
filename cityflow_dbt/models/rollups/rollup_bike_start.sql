-- Generated from metrics.yml by `make generated`.
select
    service,
    source_month as month,
    pickup_zone_id as pickup_zone,
    start_station_id as start_station,
    start_station_name,
    count(*)::bigint as trips,
    sum(case when (pickup_zone_id <> 264) then try_cast(pickup_latitude as decimal(9, 6)) end)::decimal(18, 6) as start_latitude_sum,
    sum(case when (pickup_zone_id <> 264) then try_cast(pickup_longitude as decimal(9, 6)) end)::decimal(18, 6) as start_longitude_sum
from {{ ref('fct_trip') }}
where service in ('citibike')
group by all
