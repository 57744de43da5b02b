select {{ month_label() }} || case when failure is null then ' is missing' else ' failed' end as problem
from {{ ref('mart_source_freshness') }}
where not is_loaded or failure is not null
