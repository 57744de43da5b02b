"""Answers a question beside the same one about an earlier period, on the days that both have."""

from dataclasses import replace

import duckdb

from cityflow_assets.core.months import describe, month_of
from cityflow_assets.query.periods import is_by_day, pair_days, period_keys
from cityflow_assets.query.variation import find_margins
from cityflow_assets.warehouse.metrics.catalogue import DAYS, Catalogue, Metric
from cityflow_assets.warehouse.metrics.query import PARTS, Question, Windows, answer_sql
from cityflow_assets.warehouse.metrics.rollup_sql import columns_sql, select_sql

CHANGE_PARTS = ("_before", "_change", "_change_low", "_change_high")
COMPARED_DAYS = "(select distinct service, month, date from _pairs)"
FEWEST_TRIPS = "_fewest_trips"
"""A column of the comparison: the trips on its smaller side."""


def _add_side(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, question: Question, side: str, unit: str
) -> None:
    prefix = "earlier_" if side == "_earlier" else ""
    months = db.execute(f"select distinct {prefix}month::varchar from _pairs").fetchall()
    units = f"(select distinct service as _service, {prefix}{unit} as _unit, _period from _pairs)"
    asked = replace(
        question,
        metrics=list(dict.fromkeys([*question.metrics, *({"trips"} & catalogue.metrics.keys())])),
        where=question.where | {"month": [month for (month,) in months]},
        intervals=not prefix,
        windows=Windows(units, unit, ["_period"]),
    )
    db.execute(f"create or replace temp table {side} as {answer_sql(db, catalogue, asked)}")


def _columns(metric: Metric, has_margins: bool) -> list[str]:
    def value(side: str, other: str) -> str:
        if metric.kind not in ("sum", "per_day"):
            return f"{side}.{name}"
        # A row that has no trips on one side has a total of 0 there.
        return f"if({side}._period is null, {other}.{name} * 0, {side}.{name})"

    name = metric.name
    later, earlier = value("_later", "_earlier"), value("_earlier", "_later")
    ratio = f"case when {earlier} > 0 then {later}::double / {earlier} end"
    margin = f"case when {later} > 0 then _margins.{name} end" if has_margins else "null::double"
    return [
        f"{later} as {name}",
        *(f"_later.{name}{suffix}" for suffix in PARTS.values() if suffix),
        f"{earlier} as {name}_before",
        f"{ratio} - 1 as {name}_change",
        f"{ratio} * exp(-{margin}) - 1 as {name}_change_low",
        f"{ratio} * exp({margin}) - 1 as {name}_change_high",
    ]


def comparison_sql(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, question: Question, vs: str
) -> str:
    """As `answer_sql`, with each metric's `CHANGE_PARTS`, and in no order."""
    pair_days(db, catalogue, question, vs)
    periods = period_keys(catalogue, question)
    timeless = replace(
        question,
        by=[name for name in question.by if name not in periods],
        where={name: it for name, it in question.where.items() if not catalogue.is_period(name)},
    )
    [(are_whole,)] = db.execute("select bool_and(is_whole) from _pairs").fetchall()
    unit = "month" if are_whole and not is_by_day(question) else "date"
    for side in ("_later", "_earlier"):
        _add_side(db, catalogue, timeless, side, unit)
    has_margins = not is_by_day(question) and find_margins(db, catalogue, timeless)

    keys = {name: f"coalesce(_later.{name}, _earlier.{name})" for name in [*timeless.by, "_period"]}
    columns = [f"{keys.get(name, f'_periods.{name}')} as {name}" for name in question.by]
    for name in question.metrics:
        columns += _columns(catalogue.metrics[name], has_margins)
    fewest = "least(coalesce(_later.trips, 0), coalesce(_earlier.trips, 0))"
    columns.append(f"{fewest if 'trips' in catalogue.metrics else 'null'} as {FEWEST_TRIPS}")
    named = select_sql({"_period": "_period"} | columns_sql(catalogue, DAYS, periods, []), "_pairs")
    same_row = " and ".join(f"_later.{it} is not distinct from _earlier.{it}" for it in keys)
    same_margin = " and ".join(f"_margins.{it} is not distinct from _later.{it}" for it in keys)
    return f"""select {", ".join(columns)} from _later full join _earlier on {same_row}
        inner join ({named}) as _periods on _periods._period = {keys["_period"]}
        {f"left join _margins on {same_margin}" if has_margins else ""}"""


def comparison_remarks(db: duckdb.DuckDBPyConnection, question: Question) -> list[str]:
    """On the table `answer`."""
    [(later, earlier, first, last)] = db.execute(
        """select list(distinct month), list(distinct earlier_month), min(earlier_date),
        max(earlier_date) from _pairs"""
    ).fetchall()
    if is_by_day(question):
        return [
            f"Each day is compared with the same weekday 52 weeks earlier, from {first} to {last}. "
            "A change has an interval only between whole months."
        ]
    sides = (describe([month_of(it) for it in months]) for months in (later, earlier))
    remarks = ["Compared: {} with {}.".format(*sides)]
    for name in question.metrics:
        [(bare,)] = db.execute(
            f"select count({name}_change) - count({name}_change_low) from answer"
        ).fetchall()
        if bare:
            changes = "1 change has" if bare == 1 else f"{bare:,} changes have"
            remarks.append(f"{name}: {changes} too little history for an interval.")
    return remarks
