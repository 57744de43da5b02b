with trips as (
    select * from {{ source('lake', 'trips') }}
)

select
    -- keys
    service,
    source_month,
    source_row,
    operator,
    pickup_zone_id,
    dropoff_zone_id,
    rate_code_id,

    -- times
    pickup_at,
    pickup_date,
    pickup_hour,
    dropoff_at,
    duration_seconds,
    wait_seconds,
    on_scene_seconds,

    -- measurements
    distance_miles,
    passenger_count,
    pickup_longitude,
    pickup_latitude,
    dropoff_longitude,
    dropoff_latitude,

    -- money
    payment_type,
    fare_usd,
    tip_usd,
    total_usd,
    tolls_usd,
    extra_usd,
    mta_tax_usd,
    improvement_surcharge_usd,
    ehail_fee_usd,
    black_car_fund_usd,
    sales_tax_usd,
    congestion_surcharge_usd,
    airport_fee_usd,
    cbd_congestion_fee_usd,
    driver_pay_usd,

    -- dispatch
    trip_type,
    dispatching_base,
    originating_base,
    affiliated_base,
    request_source,
    shared_riders,
    is_store_and_forward,
    is_shared_request,
    is_shared_match,
    is_access_a_ride,
    is_wav_request,
    is_wav_match,

    -- bikes
    ride_id,
    start_station_id,
    start_station_name,
    end_station_id,
    end_station_name,
    bike_type,
    rider_type,
    bike_id,
    birth_year,
    gender,

    -- places
    pickup_borough,
    dropoff_borough,
    is_airport_trip,
    congestion_flow
from trips
