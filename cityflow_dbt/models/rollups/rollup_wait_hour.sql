-- Generated from metrics.yml by `make generated`.
select
    service,
    source_month as month,
    operator,
    dayname(pickup_date) as weekday,
    case when isodow(pickup_date) > 5 then 'weekend' else 'weekday' end as day_type,
    pickup_hour as hour,
    case when wait_seconds >= 1200 then 1200 + (wait_seconds - 1200) // 300 * 300 when wait_seconds >= 0 then wait_seconds // 30 * 30 end as wait_bin,
    count(*)::bigint as trips
from {{ ref('fct_trip') }}
group by all
