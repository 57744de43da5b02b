{{ config(materialized='view') }}

with rides as (
    select * from {{ source('feed', 'simulated_rides') }}
)

select
    source,
    started_at,
    ended_at,
    duration_seconds,
    start_station_id,
    end_station_id,
    rider_type,
    is_calibrated
from rides
