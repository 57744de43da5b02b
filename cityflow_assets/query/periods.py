"""Pairs the days that a question asks about with the earlier ones that it is compared with."""

import duckdb

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import describe, parse_months, shift
from cityflow_assets.warehouse.metrics.catalogue import DAYS, Catalogue
from cityflow_assets.warehouse.metrics.query import Question, conditions_sql
from cityflow_assets.warehouse.metrics.rollup_sql import dimension_sql

YEAR = "year"
_YEAR_OF_WEEKS = 364

HELD_DAYS = """(select service, source_month as month, date,
    bool_and(is_covered) over (partition by service, source_month) as is_whole
    from mart_days semi join _services using (service) qualify is_covered)"""


def period_keys(catalogue: Catalogue, question: Question) -> list[str]:
    """The dimensions that decide which days a row compares."""
    return [name for name in question.by if name == "service" or catalogue.is_period(name)]


def is_by_day(question: Question) -> bool:
    return bool({"date", "week"} & {*question.by, *question.where})


def _earlier_months(asked: list[str], vs: str) -> dict[str, str]:
    """As many months pair in order. Otherwise each meets the same month of the year."""
    if vs == YEAR:
        return {month: shift(month, -12) for month in asked}
    try:
        earlier = parse_months(vs)
    except CityflowError as error:
        raise CityflowError(f"Compare with {YEAR}, or with months. {error}") from None
    if len(asked) == len(earlier):
        pairs = dict(zip(asked, earlier, strict=True))
    else:
        alike = [(it, other) for it in asked for other in earlier if it[5:] == other[5:]]
        pairs = dict(alike)
        if not alike or not len(alike) == len(pairs) == len(set(pairs.values())):
            raise CityflowError(
                f"{describe(asked)} cannot be paired with {describe(earlier)}: "
                "give as many months on each side."
            )
    if any(month == other for month, other in pairs.items()):
        raise CityflowError(f"{describe(earlier)} would be compared with itself.")
    return pairs


def pair_days(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, question: Question, vs: str
) -> None:
    """Make the table `_pairs`: each service's days that are held on both sides.

    It has `service`, `date`, `month`, `earlier_date`, `earlier_month`, `is_whole` (both months are),
    and `_period`, which numbers the `period_keys`.
    """
    where = {name: it for name, it in question.where.items() if catalogue.is_period(name)}
    if vs != YEAR and is_by_day(question):
        raise CityflowError(f"Days and weeks can be compared only with {YEAR}.")
    if vs != YEAR and not where:
        raise CityflowError(f"Say which months to compare with {vs}, with --months.")
    asked = conditions_sql(catalogue, DAYS, where)
    if is_by_day(question):
        counterpart = f"earlier.date = later.date - {_YEAR_OF_WEEKS}"
        days = f"(from {HELD_DAYS} where {asked})"
    else:
        months = db.execute(
            f"""select distinct strftime(month, '%Y-%m')
            from (select month_start as month from dim_date) where {asked} order by 1"""
        ).fetchall()
        pairs = _earlier_months([month for (month,) in months], vs)
        listed = ", ".join(f"(date '{a}-01', date '{b}-01')" for a, b in pairs.items())
        days = f"""(from {HELD_DAYS}
            inner join (values {listed or "(null::date, null::date)"}) as pairs (month, counterpart)
            using (month))"""
        # Two whole months are compared whole, though one may be longer.
        counterpart = """earlier.month = later.counterpart and (day(earlier.date) = day(later.date)
            or earlier.is_whole and later.is_whole and least(day(earlier.date), day(later.date)) >= 28)"""
    keys = ", ".join(dimension_sql(catalogue, DAYS, it) for it in period_keys(catalogue, question))
    db.execute(
        f"""create or replace temp table _pairs as
        select *, dense_rank() over ({keys and f"order by {keys}"}) as _period from (
          select later.service, later.date, later.month, earlier.date as earlier_date,
            earlier.month as earlier_month, later.is_whole and earlier.is_whole as is_whole
          from {days} as later
          inner join {HELD_DAYS} as earlier on earlier.service = later.service and {counterpart})"""
    )
    if not db.execute("from _pairs limit 1").fetchall():
        earlier = "a year earlier" if vs == YEAR else f"in {vs}"
        raise CityflowError(
            f"No day asked for is loaded both then and {earlier}: cityflow status lists the months."
        )
