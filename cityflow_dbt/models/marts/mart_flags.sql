with tallies as (
    select * from {{ source('receipts', 'tallies') }}
),

audit as (
    select * from {{ ref('mart_source_audit') }}
)

select
    tallies.service,
    tallies.source_month,
    tallies.rule as flag,
    tallies.row_count as flagged_rows,
    tallies.row_count / audit.clean_rows as share_of_trips
from tallies
inner join audit on tallies.service = audit.service and tallies.source_month = audit.source_month
where tallies.kind = 'flag'
order by all
