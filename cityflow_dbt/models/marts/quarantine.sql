{{ config(materialized='view') }}

with rejected as (
    select * from {{ source('lake', 'quarantine') }}
)

select
    service,
    source_month,
    source_row,
    rule,
    total_cents * 0.01 as total_usd,
    fare_cents * 0.01 as fare_usd,
    original::json as original
from rejected
