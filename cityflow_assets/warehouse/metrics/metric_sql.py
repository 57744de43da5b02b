"""Each metric as one query, which the CLI, reconcile and the dashboard all run.

The dashboard's engine is DuckDB 0.9, so the SQL stays plain. A query has three placeholders:

{keys}      The columns to group by, at least one.
{facts}     A relation with those columns, `_service`, `_date` (the day, or the first day of the
            month where the table has no days), the metric's components and any binned dimension.
{calendar}  A relation of the days loaded that pass the filters: `_service`, `_date` at the same
            grain as the facts, `days`, and those of the keys that a day determines.

It returns the keys, `value`, `low`, `high`, `method` and `coverage`. With too little data for an
interval, or a metric whose `interval` is none, `low`, `high` and `method` are NULL.
"""

from cityflow_assets.warehouse.metrics.catalogue import Catalogue, Metric, with_each_name
from cityflow_assets.warehouse.metrics.interval_sql import t_interval, wilson_interval
from cityflow_assets.warehouse.metrics.rollup_sql import bin_width

_NO_INTERVAL = "null::double as low, null::double as high, null::varchar as method"


def _total(formula: str, cast: str = "::double") -> str:
    """A side of a ratio, in which a component with no values counts as nothing."""
    return with_each_name(formula, f"coalesce(sum({{}}), 0){cast}")


def _coverage(metric: Metric) -> str:
    share = f"sum({metric.coverage})::double / nullif(sum(trips), 0)"
    return f"{share if metric.coverage else 'null::double'} as coverage"


def _sum(metric: Metric) -> str:
    value = with_each_name(metric.formula, "sum({})")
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


def trip_count(catalogue: Catalogue, metric: Metric) -> str | None:
    """The component that counts the trips behind a metric, if it has one."""
    if metric.interval == "wilson":
        return metric.denominator
    counts = (
        name
        for name in metric.components
        if catalogue.components[catalogue.components[name].of or name].count
    )
    return next(counts, None)


def _ratio_with_interval(catalogue: Catalogue, metric: Metric) -> str:
    carried = {
        "_covered": metric.coverage,
        "_trips": metric.coverage and "trips",
        "_count": trip_count(catalogue, metric),
    }
    sums = {name: formula for name, formula in carried.items() if formula}
    sides = {"_n": metric.numerator, "_d": metric.denominator} | sums
    # Floats would add up to another last digit each time, so the value comes from exact sums.
    shares = f"""dated as (
  select {{keys}}, _date, {", ".join(f"{_total(it)} as {name}" for name, it in sides.items())},
    {_total(metric.numerator, "")} as _exact_n, {_total(metric.denominator, "")} as _exact_d
  from {{facts}}
  group by {{keys}}, _date
), totalled as (
  select *, (sum(_exact_n) over (partition by {{keys}}))::double as _all_n,
    nullif(sum(_exact_d) over (partition by {{keys}}), 0)::double as _all_d,
    min(_date) over (partition by {{keys}}) as _first
  from dated
), shares as (
  select *, case when _date = _first then _all_n / _all_d end as _value, _d / _all_d as _weight,
    (_n - _d * _all_n / _all_d) / _all_d as _residual
  from totalled
)"""
    coverage = "_covered / nullif(_trips, 0)" if metric.coverage else "null::double"
    interval = wilson_interval if metric.interval == "wilson" else t_interval
    return interval(shares, list(sums), coverage)


def _per_day_with_interval(catalogue: Catalogue, metric: Metric) -> str:
    """The calendar adds the days with no trips. Services that share a day share its block."""
    counted = metric.numerator == trip_count(catalogue, metric)
    shares = f"""dated as (
  select *, min(_date) over (partition by {{keys}}) as _first
  from (
    select {{keys}}, _service, _date, {_total(metric.numerator)} as _n, 0 as _d
    from {{facts}}
    group by {{keys}}, _service, _date
    union all
    select {{keys}}, _service, _date, 0, days
    from (select distinct {{keys}}, _service from {{facts}}) as present natural join {{calendar}}
  ) as both_sides
), weekly as (
  select {{keys}}, _service, _first, min(_date) as _date, sum(_n) as _n, sum(_d)::double as _d
  from dated
  group by {{keys}}, _service, _first, (_date - _first) // 7
), totalled as (
  select *, sum(_n) over (partition by {{keys}}, _service) as _all_n,
    sum(_d) over (partition by {{keys}}, _service) as _all_d,
    min(_date) over (partition by {{keys}}, _service) as _start
  from weekly
), shares as (
  select *, _n as _count, case when _date = _start then _all_n / _all_d end as _value,
    _d / sum(_d) over (partition by {{keys}}) as _weight,
    (_n - _d * _all_n / _all_d) / _all_d as _residual
  from totalled
  where _all_d > 0
)"""
    return t_interval(shares, ["_count"] if counted else [], "null::double")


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
    if metric.interval != "none" and metric.kind == "ratio":
        return _ratio_with_interval(catalogue, metric)
    if metric.interval != "none" and metric.kind == "per_day":
        return _per_day_with_interval(catalogue, metric)
    return {"sum": _sum, "ratio": _ratio, "per_day": _per_day}[metric.kind](metric)
