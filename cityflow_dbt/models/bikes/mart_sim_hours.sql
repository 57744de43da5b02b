with rides as (
    select * from {{ ref('sim_trips') }}
)

select
    source,
    is_calibrated,
    started_at::date as date,
    hour(started_at)::tinyint as hour,
    rider_type,
    count(*) as trips,
    sum(duration_seconds)::bigint as duration_seconds
from rides
group by all
order by all
