with starts as (
    select * from {{ ref('rollup_bike_start') }}
),

ends as (
    select * from {{ ref('rollup_bike_end') }}
),

feed as (
    select distinct on (station_id) * from {{ source('feed', 'feed_stations') }}
    order by station_id asc, capacity desc, feed_id asc
),

visits as (
    select
        start_station as station_id,
        start_station_name as station_name,
        month,
        pickup_zone as zone_id,
        trips,
        start_latitude_sum as latitude_sum,
        start_longitude_sum as longitude_sum,
        false as is_end
    from starts
    union all
    select
        end_station,
        end_station_name,
        month,
        dropoff_zone,
        trips,
        end_latitude_sum,
        end_longitude_sum,
        true as is_end
    from ends
),

-- Ids are reused and docks are moved, so the latest month's usual name and zone speak for an id.
-- An electric bike starts where its own GPS says, and ends where the dock is.
seen as (
    select distinct on (station_id)
        station_id,
        station_name,
        zone_id,
        round(latitude_sum::double / trips, 6) as latitude,
        round(longitude_sum::double / trips, 6) as longitude,
        min(month) over (partition by station_id) as first_month,
        max(month) over (partition by station_id) as last_month
    from visits
    where station_id is not null
    order by station_id asc, zone_id = 264 asc, month desc, is_end desc, trips desc, station_name asc, zone_id asc
)

select
    coalesce(seen.station_id, feed.station_id) as station_id,
    coalesce(seen.station_name, feed.station_name) as station_name,
    coalesce(seen.latitude, feed.latitude) as latitude,
    coalesce(seen.longitude, feed.longitude) as longitude,
    seen.zone_id,
    feed.capacity,
    seen.first_month,
    seen.last_month
from seen
full join feed on seen.station_id = feed.station_id
order by station_id
