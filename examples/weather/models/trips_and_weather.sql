with days as (
    select * from {{ ref('rollup_day') }}
),

weather as (
    select * from {{ ref('daily_weather') }}
)

select
    days.service,
    days.date,
    sum(days.trips)::bigint as trips,
    weather.rain_inches,
    weather.snow_inches,
    weather.high_f,
    weather.is_wet
from days
left join weather on days.date = weather.date
group by all
