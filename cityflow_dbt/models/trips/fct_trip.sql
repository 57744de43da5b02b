-- A join or a calculation on a stored column here would slow every query of the trips.
with trips as (
    select * from {{ ref('stg_trips') }}
)

select
    * exclude (pickup_borough, dropoff_borough, is_airport_trip, congestion_flow),
    100 * tip_usd::double / nullif(fare_usd, 0) as tip_pct,
    3600 * distance_miles::double / duration_seconds as speed_mph,
    pickup_borough,
    dropoff_borough,
    is_airport_trip,
    congestion_flow
from trips
