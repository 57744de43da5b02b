with builds as (
    select * from {{ source('receipts', 'builds') }}
),

tallies as (
    select * from {{ source('receipts', 'tallies') }}
),

totals as (
    select
        service,
        source_month,
        sum(row_count) filter (where kind = 'source')::bigint as source_rows,
        sum(row_count) filter (where kind = 'clean')::bigint as clean_rows,
        coalesce(sum(row_count) filter (where kind = 'quarantined'), 0)::bigint as quarantined_rows,
        sum(row_count) filter (where kind = 'withheld')::bigint as flagged_rows,
        sum(total_cents) filter (where kind = 'source')::bigint * 0.01 as source_usd,
        sum(total_cents) filter (where kind = 'clean')::bigint * 0.01 as clean_usd,
        sum(total_cents) filter (where kind = 'withheld')::bigint * 0.01 as withheld_usd,
        coalesce(sum(total_cents) filter (where kind = 'quarantined'), 0)::bigint * 0.01 as quarantined_usd
    from tallies
    group by service, source_month
)

select
    totals.*,
    builds.sha256,
    builds.source_file,
    builds.layout,
    builds.unknown_columns,
    builds.is_synthetic,
    builds.has_current_rules,
    builds.built_at,
    totals.clean_rows - builds.previous_clean_rows as restated_rows,
    totals.clean_usd - builds.previous_clean_cents * 0.01 as restated_usd
from totals
inner join builds on totals.service = builds.service and totals.source_month = builds.source_month
order by totals.service, totals.source_month
