with starts as (
    select * from {{ ref('rollup_bike_start') }}
),

stations as (
    select * from {{ ref('dim_station') }}
)

select
    stations.station_id,
    stations.station_name,
    stations.latitude,
    stations.longitude,
    starts.month,
    coalesce(sum(starts.trips), 0)::bigint as trips
from stations
left join starts on stations.station_id = starts.start_station
group by all
order by all
