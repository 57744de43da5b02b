with days as (
    select
        calendar.moment::date as date_day,
        month(date_day) as month_number,
        day(date_day) as day_number,
        isodow(date_day) as iso_weekday,
        (day_number + 6) // 7 as nth_in_month
    from generate_series(date '2008-12-01', date '2040-12-31', interval 1 day) as calendar (moment)
),

holidays as (
    select
        *,
        case
            when month_number = 1 and day_number = 1 then 'New Year''s Day'
            when month_number = 1 and iso_weekday = 1 and nth_in_month = 3 then 'Martin Luther King Jr. Day'
            when month_number = 2 and iso_weekday = 1 and nth_in_month = 3 then 'Presidents'' Day'
            when month_number = 5 and iso_weekday = 1 and day_number >= 25 then 'Memorial Day'
            when month_number = 6 and day_number = 19 and year(date_day) >= 2021 then 'Juneteenth'
            when month_number = 7 and day_number = 4 then 'Independence Day'
            when month_number = 9 and iso_weekday = 1 and nth_in_month = 1 then 'Labor Day'
            when month_number = 10 and iso_weekday = 1 and nth_in_month = 2 then 'Columbus Day'
            when month_number = 11 and day_number = 11 then 'Veterans Day'
            when month_number = 11 and iso_weekday = 4 and nth_in_month = 4 then 'Thanksgiving'
            when month_number = 12 and day_number = 25 then 'Christmas Day'
        end as holiday
    from days
),

observed as (
    select
        *,
        case iso_weekday
            when 5 then lead(holiday) over (order by date_day)
            when 1 then lag(holiday) over (order by date_day)
        end || ' (observed)' as observed_holiday
    from holidays
)

select
    date_day,
    date_trunc('month', date_day)::date as month_start,
    year(date_day)::smallint as calendar_year,
    iso_weekday::tinyint as iso_weekday,
    dayname(date_day) as weekday_name,
    iso_weekday > 5 as is_weekend,
    coalesce(holiday, observed_holiday) as holiday_name,
    holiday_name is not null as is_holiday
from observed
