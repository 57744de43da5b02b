with observed as (
    select * from {{ source('noaa', 'central_park') }}
)

select
    date::date as date,
    prcp::double as rain_inches,
    snow::double as snow_inches,
    tmax::integer as high_f,
    prcp::double >= {{ var('wet_day_inches') }} as is_wet
from observed
