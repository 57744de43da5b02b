with rides as (
    select * from {{ ref('sim_trips') }}
),

routes as (
    select
        source,
        start_station_id,
        end_station_id,
        count(*) as trips,
        sum(duration_seconds)::bigint as duration_seconds
    from rides
    group by all
)

select
    *,
    sum(trips) over (partition by source, start_station_id)::bigint as start_station_trips
from routes
qualify
    row_number() over (partition by source order by trips desc, start_station_id asc, end_station_id asc) <= 400
    or row_number() over (partition by source, start_station_id order by trips desc, end_station_id asc) = 1
order by all
