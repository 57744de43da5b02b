with trips as (
    select * from {{ ref('stg_trips') }}
),

zones as (
    select * from {{ ref('dim_zone') }}
)

select
    trips.*,

    -- when
    trips.pickup_at::date as pickup_date,
    hour(trips.pickup_at)::tinyint as pickup_hour,

    -- rates of one trip
    100 * trips.tip_usd::double / nullif(trips.fare_usd, 0) as tip_pct,
    3600 * trips.distance_miles::double / trips.duration_seconds as speed_mph,

    -- where
    pickup.borough as pickup_borough,
    dropoff.borough as dropoff_borough,
    pickup.is_airport or dropoff.is_airport as is_airport_trip,
    case
        when pickup.is_congestion_zone and dropoff.is_congestion_zone then 'within'
        when pickup.is_congestion_control and dropoff.is_congestion_zone then 'into'
        when pickup.is_congestion_zone and dropoff.is_congestion_control then 'out_of'
        when pickup.is_congestion_control and dropoff.is_congestion_control then 'away'
        else 'other'
    end as congestion_flow
from trips
left join zones as pickup on trips.pickup_zone_id = pickup.zone_id
left join zones as dropoff on trips.dropoff_zone_id = dropoff.zone_id
