with report as (
    select * from {{ source('receipts', 'tlc_report') }}
),

audit as (
    select * from {{ ref('mart_source_audit') }}
),

days as (
    select * from {{ ref('rollup_day') }}
),

freshness as (
    select * from {{ ref('mart_source_freshness') }}
),

ours as (
    select
        days.service,
        days.month as source_month,
        sum(days.trips) / freshness.covered_days as trips_per_day,
        -- The TLC takes off card tips only.
        sum(case when days.payment_type = 'card' then days.farebox_usd else days.revenue_usd end)
        / freshness.covered_days as farebox_per_day_usd
    from days
    inner join freshness on days.service = freshness.service and days.month = freshness.source_month
    group by days.service, days.month, freshness.covered_days
)

select
    ours.service,
    ours.source_month,
    ours.trips_per_day,
    report.trips_per_day as reported_trips_per_day,
    ours.trips_per_day / nullif(report.trips_per_day, 0) - 1 as trips_gap,
    ours.farebox_per_day_usd,
    report.farebox_per_day_usd as reported_farebox_per_day_usd,
    ours.farebox_per_day_usd / nullif(report.farebox_per_day_usd, 0) - 1 as farebox_gap
from ours
inner join report on ours.service = report.service and ours.source_month = report.source_month
inner join audit on ours.service = audit.service and ours.source_month = audit.source_month
where not audit.is_synthetic and report.trips_per_day is not null
order by ours.service, ours.source_month
