"""95% intervals as plain SQL, from the spread between blocks of whole weeks.

Nearby days move together, so neither trips nor days are independent, but long blocks nearly are.
docs/statistics.md gives the method and its measured coverage.
"""

MIN_BLOCKS = 4
MIN_TRIPS = 30
"""Fares and durations are skewed, so a t interval on fewer trips than this covers too rarely."""
FEW_TRIPS = 100
"""Up to this many trips, chance in a share far outweighs what its days have in common."""

_Z = 1.959963984540054
# Student's 97.5% point as a series in 1/df, fitted from 2 df up, where it is within 0.0005.
_T_SERIES = (2.3693, 2.895, 2.0481, 2.8451)
T_QUANTILE = " + ".join([f"{_Z}", *(f"{c} / pow(_df, {n})" for n, c in enumerate(_T_SERIES, 1))])

_DAYS_IN_A_ROW = "(select max(days) from {calendar})"
_BLOCKS = f"""'blocks of ' || case when {_DAYS_IN_A_ROW} > 31 then 'years'
      when {_DAYS_IN_A_ROW} > 1 then 'months' else 'weeks' end"""


def spread_sql(carried: list[str]) -> str:
    """Goes from `shares` to `spread`, which has each group's variance and degrees of freedom.

    W weeks make about 2 sqrt(W) blocks, and the last block takes any odd days. A table by month or
    year has one row in a week, so the same SQL makes blocks of those.
    """
    sums = ", ".join(
        f"sum({name}) as {name}" for name in ["_value", "_weight", "_residual", *carried]
    )
    totals = "".join(f", sum({name}) as {name}" for name in carried)
    return f"""weeks as (
  select {{keys}}, case when _weight > 0 then (_date - _first) // 7 end as _week, {sums},
    count(*) as _dates, min(_n) as _least
  from shares
  group by {{keys}}, _week
), ranked as (
  select *, count(_week) over (partition by {{keys}}) as _weeks,
    row_number() over (partition by {{keys}} order by _week nulls last) as _rank
  from weeks
), blocks as (
  select {{keys}},
    ceil(least(_rank, _weeks) * floor(2 * sqrt(_weeks)) / nullif(_weeks, 0)) as _block, {sums},
    sum(_dates) as _dates, min(_least) as _least
  from ranked
  group by {{keys}}, _block
), spread as (
  select {{keys}}, sum(_value) as value{totals}, sum(_dates) as _dates, min(_least) as _least,
    sum(_residual * _residual / nullif(1 - _weight, 0)) as _variance,
    case when count(*) >= {MIN_BLOCKS} and sum(_weight * _weight) <= 1 / 3.0
      then 1 / sum(_weight * _weight) - 1 end as _df
  from blocks
  group by {{keys}}
)"""


def t_interval(shares: str, carried: list[str], coverage: str) -> str:
    """The query that follows from a CTE `shares`, which has a row for each group and date.

    Over a group, `_value` adds up to the metric, `_weight` to 1 and `_residual` to 0. `_first` is
    the group's first date, `_n` the row's numerator, and `carried` columns are summed for
    `coverage`. If `_count` is among them, it counts the trips.
    """
    enough = f" and _count >= {MIN_TRIPS}" if "_count" in carried else ""
    return f"""with {shares}, {spread_sql(carried)}, margins as (
  select *, case when _variance > 1e-20 * value * value{enough}
    then ({T_QUANTILE}) * sqrt(_variance) end as _margin
  from spread
)
select {{keys}}, value,
  case when _least >= 0 and _margin > value then 0 else value - _margin end as low,
  value + _margin as high,
  case when _margin is not null then 't on ' || {_BLOCKS} end as method,
  {coverage} as coverage
from margins"""


def wilson_interval(shares: str, carried: list[str], coverage: str) -> str:
    """As `t_interval`, for a share of `_count` trips.

    `_k` is z squared over the effective sample size: the number of independent trips that would
    give the blocks' margin, and never more than there are.
    """
    plain = f"{_Z**2} / nullif(_count, 0)"
    blocked = f"_df is not null and _count > {FEW_TRIPS}"
    root = "sqrt(_k * value * (1 - value) + _k * _k / 4)"
    return f"""with {shares}, {spread_sql(carried)}, sizes as (
  select *, case when value between 0 and 1 then case
    when {blocked} then greatest({plain},
      coalesce(pow({T_QUANTILE}, 2) * _variance / nullif(value * (1 - value), 0), 0))
    when _count <= {FEW_TRIPS} or (_dates = 1 and {_DAYS_IN_A_ROW} = 1) then {plain}
  end end as _k
  from spread
)
select {{keys}}, value,
  case when _k > 0 and value = 0 then 0 else (value + _k / 2 - {root}) / (1 + _k) end as low,
  case when _k > 0 and value = 1 then 1 else (value + _k / 2 + {root}) / (1 + _k) end as high,
  case when _k is not null then case when {blocked} then 'Wilson on ' || {_BLOCKS}
    else 'Wilson on independent trips' end end as method,
  {coverage} as coverage
from sizes"""
