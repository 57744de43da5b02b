-- Generated from metrics.yml by `make generated`.
select
    service,
    source_month as month,
    operator,
    pickup_borough as borough,
    is_wav_request as wav_request,
    case when wait_seconds >= 1200 then 1200 + (wait_seconds - 1200) // 300 * 300 when wait_seconds >= 0 then wait_seconds // 30 * 30 end as wait_bin,
    count(*)::bigint as trips,
    sum(wait_seconds)::bigint as wait_seconds,
    count(wait_seconds)::bigint as wait_trips
from {{ ref('fct_trip') }}
group by all
