with audit as (
    select * from {{ ref('mart_source_audit') }}
),

covered as (
    select
        service,
        source_month,
        count_if(is_covered)::integer as covered_days
    from {{ ref('mart_days') }}
    group by all
),

failures as (
    select * from {{ source('receipts', 'failures') }}
),

rates as (
    select
        audit.service,
        audit.source_month,
        covered.covered_days,
        audit.clean_rows / covered.covered_days as trips_per_day,
        trips_per_day / nullif(median(trips_per_day) over (
            partition by audit.service order by audit.source_month rows between 3 preceding and 1 preceding
        ), 0) as on_months_before
    from audit
    inner join covered on audit.service = covered.service and audit.source_month = covered.source_month
),

-- A fall counts only beyond the one that this month of the year brings. With no other year to show
-- that, bikes are allowed a winter's halving.
loaded as (
    select
        *,
        coalesce(
            median(on_months_before) over (
                partition by service, month(source_month)
                rows between unbounded preceding and unbounded following exclude current row
            ),
            case when service = 'citibike' and month(source_month) in (11, 12, 1, 2, 3) then 0.5 else 1 end
        ) as usual_fall
    from rates
),

known as (
    select
        service,
        source_month
    from loaded
    union distinct
    select
        service,
        source_month
    from failures
),

expected as (
    select
        service,
        unnest(generate_series(min(source_month), max(source_month), interval 1 month))::date as source_month
    from known
    group by service
)

select
    expected.service,
    expected.source_month,
    loaded.service is not null as is_loaded,
    failures.stage as failed_stage,
    failures.message as failure,
    loaded.trips_per_day,
    loaded.on_months_before / least(greatest(loaded.usual_fall, 0.4), 1) as volume_ratio,
    is_loaded
    and expected.source_month = max(loaded.source_month) over (partition by expected.service) as is_latest,
    case when is_latest then current_date - last_day(expected.source_month) end as lag_days,
    loaded.covered_days
from expected
left join loaded on expected.service = loaded.service and expected.source_month = loaded.source_month
left join failures on expected.service = failures.service and expected.source_month = failures.source_month
order by expected.service, expected.source_month
