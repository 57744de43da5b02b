select {{ month_label() }} || ' has ' || round(100 * volume_ratio)::int || '% of the usual trips' as problem
from {{ ref('mart_source_freshness') }}
where volume_ratio < 0.6
