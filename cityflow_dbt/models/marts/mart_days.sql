-- A file that was cut short must not pass for a quiet month, nor a storm for a file that was cut short.
with audit as (
    select * from {{ ref('mart_source_audit') }}
),

dates as (
    select * from {{ ref('dim_date') }}
),

hours as (
    select * from {{ ref('rollup_hour') }}
),

daily as (
    select
        service,
        month,
        date,
        sum(trips)::bigint as trips,
        min(hour) as first_hour,
        max(hour) as last_hour
    from hours
    group by all
),

days as (
    select
        audit.service,
        audit.source_month,
        dates.date_day as date,
        coalesce(daily.trips, 0) as trips,
        daily.first_hour,
        daily.last_hour,
        -- The other trips on a typical trip's day. Neither empty days nor misdated rows move it.
        coalesce(sum(daily.trips * daily.trips) over months / sum(daily.trips) over months - 1, 0) as usual_trips
    from audit
    inner join dates on audit.source_month = dates.month_start
    left join daily
        on audit.service = daily.service and audit.source_month = daily.month and dates.date_day = daily.date
    window months as (partition by audit.service, audit.source_month)
),

runs as (
    select
        *,
        trips <= 0.01 * usual_trips as is_quiet,
        count_if(not is_quiet) over (partition by service, source_month order by date) as run
    from days
),

-- No storm has closed a service for over four days. One at the edge of a month must be listed here.
gaps as (
    select
        *,
        is_quiet
        and count(*) over run_days * usual_trips >= 12
        and count_if(trips = 0) over run_days * 2 >= count(*) over run_days
        and (count(*) over run_days > 4 or bool_or(date in (source_month, last_day(source_month))) over run_days)
        and not (service = 'citibike' and date in ('2021-02-01', '2021-02-02')) as is_gap
    from runs
    window run_days as (partition by service, source_month, run, is_quiet)
),

-- Half of a day's trips come before 15:00. The day of a cut counts if the file has that much of it.
edges as (
    select
        *,
        usual_trips >= 12
        and count_if(not is_gap) over (partition by service, source_month) > 2
        and coalesce(
            (lead(is_gap) over in_order and last_hour < 15) or (lag(is_gap) over in_order and first_hour >= 15),
            false
        ) as is_mostly_cut
    from gaps
    window in_order as (partition by service, source_month order by date)
)

select
    service,
    source_month,
    date,
    trips,
    not is_gap and not is_mostly_cut as is_covered
from edges
order by service, date
