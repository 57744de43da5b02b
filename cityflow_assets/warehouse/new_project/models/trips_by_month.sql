-- An example to change or delete. A rollup is far quicker to read than fct_trip.
select
    service,
    month,
    sum(trips)::bigint as trips
from {{ ref('rollup_day') }}
group by all
