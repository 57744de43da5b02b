select
    {{ month_label() }} || ' covers only ' || covered_days || ' of its ' || day(last_day(source_month)) || ' days'
    as problem
from {{ ref('mart_source_freshness') }}
where covered_days < day(last_day(source_month))
