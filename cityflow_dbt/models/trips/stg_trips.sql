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
    case
        when rate_code between 1 and 6 then rate_code
        when rate_code is not null then 99
    end as rate_code_id,

    -- times
    pickup_at,
    pickup_date,
    pickup_hour,
    pickup_at + to_microseconds(1000 * (1000 * coalesce(duration_seconds, 0) + dropoff_lag_ms)) as dropoff_at,
    duration_seconds,
    wait_seconds,
    on_scene_seconds,

    -- measurements
    distance_millimiles * 0.001 as distance_miles,
    passenger_count,
    pickup_longitude,
    pickup_latitude,
    dropoff_longitude,
    dropoff_latitude,

    -- money
    payment_type,
    fare_cents * 0.01 as fare_usd,
    tip_cents * 0.01 as tip_usd,
    total_cents * 0.01 as total_usd,
    tolls_cents * 0.01 as tolls_usd,
    extra_cents * 0.01 as extra_usd,
    mta_tax_cents * 0.01 as mta_tax_usd,
    improvement_surcharge_cents * 0.01 as improvement_surcharge_usd,
    ehail_fee_cents * 0.01 as ehail_fee_usd,
    black_car_fund_cents * 0.01 as black_car_fund_usd,
    sales_tax_cents * 0.01 as sales_tax_usd,
    congestion_surcharge_cents * 0.01 as congestion_surcharge_usd,
    airport_fee_cents * 0.01 as airport_fee_usd,
    cbd_congestion_fee_cents * 0.01 as cbd_congestion_fee_usd,
    driver_pay_cents * 0.01 as driver_pay_usd,

    -- dispatch
    case trip_type when 1 then 'street_hail' when 2 then 'dispatch' end as trip_type,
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
    gender
from trips
