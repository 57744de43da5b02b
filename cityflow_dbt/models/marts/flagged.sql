{{ config(materialized='view') }}

with flagged as (
    select * from {{ source('lake', 'flagged') }}
)

select
    service,
    source_month,
    source_row,
    flags,
    total_cents * 0.01 as withheld_total_usd,
    fare_cents * 0.01 as withheld_fare_usd,
    original::json as original
from flagged
