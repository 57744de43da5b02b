with months as (
    select * from {{ ref('dim_station_month') }}
),

feed as (
    select distinct on (station_id) * from {{ source('feed', 'feed_stations') }}
    order by station_id asc, capacity desc, feed_id asc
),

-- A dock whose id went to another has a row of its own.
ids as (
    select * from months
    union all
    select * replace (dock_id as station_id) from months
    where dock_id like '% until %'
),

seen as (
    select distinct on (station_id)
        *,
        min(month) over (partition by station_id) as first_month,
        max(month) over (partition by station_id) as last_month
    from ids
    order by station_id asc, zone_id = 264 asc, month desc, station_name asc
)

select
    coalesce(seen.station_id, feed.station_id) as station_id,
    coalesce(seen.station_name, feed.station_name) as station_name,
    coalesce(seen.latitude, feed.latitude) as latitude,
    coalesce(seen.longitude, feed.longitude) as longitude,
    seen.zone_id,
    feed.capacity,
    seen.first_month,
    seen.last_month,
    coalesce(seen.dock_id, feed.station_id) as dock_id
from seen
full join feed on seen.station_id = feed.station_id
order by station_id
