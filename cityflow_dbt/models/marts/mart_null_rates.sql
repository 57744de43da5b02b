with null_counts as (
    select * from {{ source('receipts', 'null_counts') }}
),

audit as (
    select * from {{ ref('mart_source_audit') }}
)

select
    null_counts.service,
    null_counts.source_month,
    null_counts.column_name,
    null_counts.null_rows,
    audit.clean_rows,
    null_counts.null_rows / audit.clean_rows as null_rate
from null_counts
inner join audit on null_counts.service = audit.service and null_counts.source_month = audit.source_month
order by all
