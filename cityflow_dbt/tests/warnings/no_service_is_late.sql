-- The TLC usually publishes in 7 to 8 weeks, so the newest month is at most about 90 days old.
select {{ month_label() }} || ' is the newest month, and ended ' || lag_days || ' days ago' as problem
from {{ ref('mart_source_freshness') }}
inner join {{ ref('mart_source_audit') }} using (service, source_month)
where lag_days > 130 and not is_synthetic
