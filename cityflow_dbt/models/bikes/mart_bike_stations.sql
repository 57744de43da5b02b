with starts as (
    select
        rides.*,
        ids.dock_id
    from {{ ref('rollup_bike_start') }} as rides
    inner join {{ ref('dim_station_month') }} as ids
        on rides.start_station = ids.station_id and rides.month = ids.month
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
left join starts on stations.station_id = starts.dock_id
group by all
order by all
