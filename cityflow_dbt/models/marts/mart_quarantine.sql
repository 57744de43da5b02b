with tallies as (
    select * from {{ source('receipts', 'tallies') }}
),

audit as (
    select * from {{ ref('mart_source_audit') }}
)

select
    tallies.service,
    tallies.source_month,
    tallies.rule,
    tallies.row_count as quarantined_rows,
    tallies.total_cents * 0.01 as total_usd,
    tallies.row_count / audit.source_rows as share_of_source
from tallies
inner join audit on tallies.service = audit.service and tallies.source_month = audit.source_month
where tallies.kind = 'quarantined'
order by all
