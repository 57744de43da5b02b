with routes as (
    select * from {{ ref('rollup_bike_route') }}
    where start_station is not null and end_station is not null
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
