select {{ month_label() }} || printf(' is %+.1f%% from the TLC''s report in %s', 100 * gap, figure) as problem
from (
    unpivot {{ ref('mart_tlc_report') }} on trips_gap as trips, farebox_gap as farebox
    into name figure value gap
)
where abs(gap) > 0.05
union all
select problem from {{ source('receipts', 'tlc_report') }}
where problem is not null
