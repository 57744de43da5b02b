-- Generated from metrics.yml by `make generated`.
select
    service,
    source_month as month,
    operator,
    case when isodow(pickup_date) > 5 then 'weekend' else 'weekday' end as day_type,
    pickup_borough as borough,
    pickup_zone_id as pickup_zone,
    pickup_hour as hour,
    count(*)::bigint as trips
from {{ ref('fct_trip') }}
group by all
