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

loaded as (
    select
        audit.service,
        audit.source_month,
        covered.covered_days,
        audit.clean_rows / covered.covered_days as trips_per_day,
        median(trips_per_day) over (
            partition by audit.service order by audit.source_month rows between 3 preceding and 1 preceding
        ) as usual_trips_per_day
    from audit
    inner join covered on audit.service = covered.service and audit.source_month = covered.source_month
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
    loaded.trips_per_day / loaded.usual_trips_per_day as volume_ratio,
    is_loaded
    and expected.source_month = max(loaded.source_month) over (partition by expected.service) as is_latest,
    case when is_latest then current_date - last_day(expected.source_month) end as lag_days,
    loaded.covered_days
from expected
left join loaded on expected.service = loaded.service and expected.source_month = loaded.source_month
left join failures on expected.service = failures.service and expected.source_month = failures.source_month
order by expected.service, expected.source_month
