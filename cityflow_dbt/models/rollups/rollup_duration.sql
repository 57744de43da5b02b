-- Generated from metrics.yml by `make generated`.
select
    service,
    source_month as month,
    operator,
    dayname(pickup_date) as weekday,
    case when isodow(pickup_date) > 5 then 'weekend' else 'weekday' end as day_type,
    pickup_hour as hour,
    case when duration_seconds >= 3600 then 3600 + (duration_seconds - 3600) // 300 * 300 when duration_seconds >= 0 then duration_seconds // 60 * 60 end as duration_bin,
    count(*)::bigint as trips
from {{ ref('fct_trip') }}
group by all
