with trips as (
    select * from {{ ref('stg_trips') }}
),

zones as (
    select * from {{ ref('dim_zone_lists') }}
)

select
    trips.*,

    -- rates of one trip
    100 * trips.tip_usd::double / nullif(trips.fare_usd, 0) as tip_pct,
    3600 * trips.distance_miles::double / trips.duration_seconds as speed_mph,

    -- where
    list_extract(zones.boroughs, trips.pickup_zone_id) as pickup_borough,
    list_extract(zones.boroughs, trips.dropoff_zone_id) as dropoff_borough,
    list_extract(zones.airports, trips.pickup_zone_id)
    or list_extract(zones.airports, trips.dropoff_zone_id) as is_airport_trip,
    list_extract(
        -- A row for each side of the pickup, and a column for each side of the dropoff.
        [
            'other', 'other', 'other',
            'other', 'away', 'into',
            'other', 'out_of', 'within'
        ],
        3 * list_extract(zones.congestion_sides, trips.pickup_zone_id)
        + list_extract(zones.congestion_sides, trips.dropoff_zone_id) + 1
    ) as congestion_flow
from trips
cross join zones
