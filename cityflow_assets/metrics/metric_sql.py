"""Each metric as one query, which the CLI, reconcile and the dashboard all run.

The dashboard's engine is DuckDB 0.9, so the SQL stays plain. A query has three placeholders:

{keys}      The columns to group by, at least one.
{facts}     A relation with those columns, `_service`, `_date` (the day, or the first day of the
            month where the table has no days), the metric's components and any binned dimension.
{calendar}  A relation of the days loaded that pass the filters: `_service`, `_date` at the same
            grain as the facts, `days`, and those of the keys that a day determines.

It returns the keys, `value`, `low`, `high`, `method` and `coverage`.
"""

import re

from cityflow_assets.metrics.catalogue import Catalogue, Metric
from cityflow_assets.metrics.rollup_sql import bin_width

_NO_INTERVAL = "null::double as low, null::double as high, null::varchar as method"


def _total(formula: str) -> str:
    """A side of a ratio, in which a component with no values counts as nothing."""
    return re.sub(r"[a-z_]\w*", r"coalesce(sum(\g<0>), 0)::double", formula)


def _coverage(metric: Metric) -> str:
    share = f"sum({metric.coverage})::double / nullif(sum(trips), 0)"
    return f"{share if metric.coverage else 'null::double'} as coverage"


def _sum(metric: Metric) -> str:
    value = re.sub(r"[a-z_]\w*", r"sum(\g<0>)", metric.formula)
    return f"""select {{keys}}, {value} as value, {_NO_INTERVAL}, {_coverage(metric)}
from {{facts}}
group by {{keys}}"""


def _ratio(metric: Metric) -> str:
    value = f"({_total(metric.numerator)}) / nullif({_total(metric.denominator)}, 0)"
    return f"""select {{keys}}, {value} as value, {_NO_INTERVAL}, {_coverage(metric)}
from {{facts}}
group by {{keys}}"""


def _per_day(metric: Metric) -> str:
    return f"""with totals as (
  select {{keys}}, _service, {_total(metric.numerator)} as n from {{facts}} group by {{keys}}, _service
), rates as (
  select {{keys}}, any_value(n) / sum(days) as rate
  from totals natural join {{calendar}}
  group by {{keys}}, _service
)
select {{keys}}, sum(rate) as value, {_NO_INTERVAL}, null::double as coverage
from rates
group by {{keys}}"""


def _quantile(catalogue: Catalogue, metric: Metric, binned: str, quantile: float) -> str:
    width = bin_width(catalogue.dimensions[binned])
    return f"""with bins as (
  select {{keys}}, {binned}, sum(trips)::double as n from {{facts}} group by {{keys}}, {binned}
), running as (
  select *,
    sum(n) over (partition by {{keys}}) as everything,
    sum(case when {binned} is not null then n end) over (partition by {{keys}}) as known,
    sum(n) over (partition by {{keys}} order by {binned} nulls last) as reached
  from bins
)
select {{keys}},
  min(case when reached >= {quantile} * known
    then greatest({binned} + ({width}) * (1 - (reached - {quantile} * known) / n), {binned})
  end) / {metric.denominator or 1} as value,
  {_NO_INTERVAL},
  coalesce(any_value(known), 0) / any_value(everything) as coverage
from running
group by {{keys}}"""


def metric_sql(catalogue: Catalogue, metric: Metric) -> str:
    if metric.quantile:
        return _quantile(catalogue, metric, *metric.quantile)
    return {"sum": _sum, "ratio": _ratio, "per_day": _per_day}[metric.kind](metric)
