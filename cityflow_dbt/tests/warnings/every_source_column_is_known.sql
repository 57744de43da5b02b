select {{ month_label() }} || ' has the unknown column ' || unnest(unknown_columns) as problem
from {{ ref('mart_source_audit') }}
