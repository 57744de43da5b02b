with ids as (
    select * from {{ ref('dim_station_month') }}
),

routes as (
    select
        starts.dock_id as start_station,
        ends.dock_id as end_station,
        rides.month,
        sum(rides.trips)::bigint as trips,
        sum(rides.duration_seconds)::bigint as duration_seconds,
        sum(rides.duration_trips)::bigint as duration_trips
    from {{ ref('rollup_bike_route') }} as rides
    inner join ids as starts on rides.start_station = starts.station_id and rides.month = starts.month
    inner join ids as ends on rides.end_station = ends.station_id and rides.month = ends.month
    group by all
),

-- A month has half a million routes. One that is ever among the busiest is kept for every month.
busiest as (
    select
        start_station,
        end_station
    from routes
    qualify row_number() over (partition by month order by trips desc, start_station asc, end_station asc) <= 400
)

select
    routes.start_station as start_station_id,
    routes.end_station as end_station_id,
    routes.month,
    routes.trips,
    routes.duration_seconds,
    routes.duration_trips
from routes
semi join busiest on routes.start_station = busiest.start_station and routes.end_station = busiest.end_station
order by all
