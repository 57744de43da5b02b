"""How much a comparison varies when it is made at other dates, which gives its interval.

Trips wander for months on end, so the spread within the two periods would promise far too much.
docs/statistics.md gives the method and its measured coverage.
"""

from dataclasses import dataclass, replace
from datetime import date

import duckdb

from cityflow_assets.core.months import PANDEMIC, first_day, month_of, shift, span
from cityflow_assets.query.periods import HELD_DAYS
from cityflow_assets.warehouse.metrics.catalogue import Catalogue
from cityflow_assets.warehouse.metrics.interval_sql import T_QUANTILE
from cityflow_assets.warehouse.metrics.query import Question, Windows, answer_sql

MIN_OTHER_MONTHS = 12
_MAX_OTHER_MONTHS = 60
_LASTING_MONTHS = 3
"""A level wanders for so long that fewer months than this are no independent observation."""


@dataclass(frozen=True)
class Placebos:
    """Runs of months, each to be compared with those that lie `lag` months earlier."""

    runs: list[tuple[str, ...]]
    lag: int
    independent: float
    """How many runs would fit with no overlap."""


def _months_between(earlier: date, later: date) -> int:
    return (later.year - earlier.year) * 12 + later.month - earlier.month


def choose_placebos(whole: set[str], asked: list[str], length: int, lag: int) -> Placebos | None:
    """From the `whole` months nearest to those `asked`. None where there are too few."""
    usable = whole - {*asked, *span(*PANDEMIC)}
    others = sorted(month for month in usable if shift(month, -lag) in usable)
    others.sort(key=lambda it: abs(_months_between(first_day(it), first_day(asked[0]))))
    others = sorted(others[:_MAX_OTHER_MONTHS])
    if len(others) < MIN_OTHER_MONTHS or not length:
        return None
    # A shorter run varies more, so it errs on the safe side where few of full length would fit.
    length = min(length, len(others) // 4)
    starts = range(0, len(others) - length + 1, -(-length // 3))
    runs = [tuple(others[start : start + length]) for start in starts]
    return Placebos(runs, lag, len(others) / max(length, _LASTING_MONTHS))


def _placebos_by_period(
    db: duckdb.DuckDBPyConnection,
) -> dict[int, tuple[list[str], Placebos]]:
    whole: dict[str, set[str]] = {}
    held = db.execute(f"select distinct service, month from {HELD_DAYS} where is_whole").fetchall()
    for service, month in held:
        whole.setdefault(service, set()).add(month_of(month))
    found = {}
    for period, services, months, lags, length in db.execute(
        """select _period, list(service order by service), list_sort(list_distinct(flatten(list(months)))),
          list_distinct(flatten(list(lags))), min(whole_months)
        from (select _period, service, list(distinct strftime(month, '%Y-%m')) as months,
            list(distinct datediff('month', earlier_month, month)) as lags,
            count(distinct month) filter (is_whole) as whole_months
          from _pairs group by all)
        group by all"""
    ).fetchall():
        common = set.intersection(*(whole.get(service, set()) for service in services))
        if len(lags) == 1 and (placebos := choose_placebos(common, months, length, lags[0])):
            found[period] = services, placebos
    return found


def find_margins(db: duckdb.DuckDBPyConnection, catalogue: Catalogue, question: Question) -> bool:
    """Make `_margins`, with each metric's 95% margin in logs by `_period` and the question's keys.

    Returns whether any period has enough history, as otherwise there is no table.
    """
    numbers: dict[tuple[tuple[str, ...], tuple[str, ...], int], int] = {}
    uses = []
    for period, (services, placebos) in _placebos_by_period(db).items():
        for run in placebos.runs:
            number = numbers.setdefault((tuple(services), run, placebos.lag), len(numbers))
            uses.append(f"({period}, {number}, {len(placebos.runs)}, {placebos.independent})")
    if not uses:
        return False
    listed = ", ".join(f"({n}, {list(a)}, {list(b)}, {lag})" for (a, b, lag), n in numbers.items())
    db.execute(
        f"""create or replace temp table _runs as
        select _run, _service, _is_earlier,
          ((month || '-01')::date - to_months(if(_is_earlier, lag, 0)))::date as _unit
        from (values {listed}) as runs (_run, services, months, lag), unnest(services) as a (_service),
          unnest(months) as b (month), (values (true), (false)) as sides (_is_earlier)"""
    )
    months = [str(it) for (it,) in db.execute("select distinct _unit from _runs").fetchall()]
    asked = replace(
        question,
        where=question.where | {"month": months},
        intervals=False,
        windows=Windows("_runs", "month", ["_run", "_is_earlier"]),
    )
    changes = ", ".join(
        f"""sum(if(_is_earlier, -1, 1) * ln(case when {name} > 0 then {name}::double end))
        * case when count(*) filter ({name} > 0) = 2 then 1 end as {name}"""
        for name in question.metrics
    )
    spreads = ", ".join(
        f"""case when count({name}) = any_value(_count) and stddev_pop({name}) > 1e-12
        then ({T_QUANTILE}) * stddev_pop({name}) * sqrt((_df + 1) / _df) end as {name}"""
        for name in question.metrics
    )
    by = "".join(f"{name}, " for name in question.by)
    db.execute(
        f"""create or replace temp table _margins as
        select {by}_period, {spreads}
        from (select {by}_run, {changes} from ({answer_sql(db, catalogue, asked)}) group by {by}_run)
        inner join (select *, _independent::double - 1 as _df
          from (values {", ".join(uses)}) as uses (_period, _run, _count, _independent)) using (_run)
        group by {by}_period, _df"""
    )
    return True
