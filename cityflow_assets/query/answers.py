"""An answer as a user sees it: its columns, and remarks on what it does not cover."""

import duckdb

from cityflow_assets.core.engine import Result
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import describe
from cityflow_assets.core.sql_text import literal
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import Release, usable_release
from cityflow_assets.query.comparison import (
    CHANGE_PARTS,
    COMPARED_DAYS,
    FEWEST_TRIPS,
    comparison_remarks,
    comparison_sql,
)
from cityflow_assets.warehouse.metrics.catalogue import DAYS, Catalogue, Metric, load_catalogue
from cityflow_assets.warehouse.metrics.interval_sql import MIN_TRIPS
from cityflow_assets.warehouse.metrics.partial import PARTIAL, find_services, with_partial_sql
from cityflow_assets.warehouse.metrics.query import (
    LOADED_DAYS,
    PARTS,
    Question,
    answer_sql,
    best_source,
    conditions_sql,
    order_sql,
)
from cityflow_assets.warehouse.reading import release_catalogue

RANKS = ("value", "rise", "fall")
COVERAGE_GAP = 0.05
"""Groups whose coverage differs by more than this are not like for like."""


def list_metrics(db: duckdb.DuckDBPyConnection, home: Home) -> Result:
    catalogue = (
        release_catalogue(home, usable_release(home)) if home.release else load_catalogue(home)
    )
    metrics = catalogue.metrics.values()
    rows = (f"({', '.join(map(literal, (it.name, it.unit, it.description)))})" for it in metrics)
    return Result(
        db, db.sql(f"from (values {', '.join(rows)}) as metrics (metric, unit, description)")
    )


def _metric_remarks(db: duckdb.DuckDBPyConnection, metric: Metric) -> list[str]:
    name = metric.name
    [(least, most, methods, bare)] = db.execute(
        f"""select min({name}_coverage), max({name}_coverage),
        string_agg(distinct {name}_method, '; ' order by {name}_method),
        count({name}) - count({name}_low) from answer"""
    ).fetchall()
    remarks = [f"{name}: 95% intervals by {methods}."] if methods else []
    if bare and metric.interval != "none":
        rows = "1 row has" if bare == 1 else f"{bare:,} rows have"
        remarks.append(f"{name}: {rows} too few weeks or trips for an interval.")
    if least is not None and least < 0.9995:
        span = " to ".join(dict.fromkeys(f"{share:.1%}" for share in (least, most)))
        uneven = ", so its rows are not like for like" if most - least > COVERAGE_GAP else ""
        remarks.append(f"{name} covers {span} of trips{uneven}.")
    return remarks


def _month_remarks(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, question: Question
) -> list[str]:
    asked = {
        name: it for name, it in question.where.items() if name in ("service", "month", "year")
    }
    loaded = db.execute(
        f"""select service, list(distinct strftime(month, '%Y-%m') order by strftime(month, '%Y-%m'))
        from {LOADED_DAYS} where {conditions_sql(catalogue, DAYS, asked)} group by all order by all"""
    ).fetchall()
    held = {month for _, months in loaded for month in months}
    remarks = []
    if lacking := [it[:7] for it in asked.get("month", []) if it[:7] not in held]:
        remarks.append(f"Not loaded, and so left out: {describe(lacking)}.")
    short = db.execute(
        f"""select service || strftime(month, ' %Y-%m (')
            || count_if(is_covered) || ' of ' || count(*) || ' days)'
        from (select *, source_month as month from mart_days) where {conditions_sql(catalogue, DAYS, asked)}
        group by service, month having not bool_and(is_covered) order by 1"""
    ).fetchall()
    if short:
        remarks.append(f"Only part of these months is loaded: {', '.join(it for (it,) in short)}.")
    if len({tuple(months) for _, months in loaded}) > 1:
        spans = "; ".join(f"{service} {describe(months)}" for service, months in loaded)
        remarks.append(f"The services cover different months: {spans}.")
    return remarks


def _bin_remarks(catalogue: Catalogue, question: Question) -> list[str]:
    remarks = []
    for name, values in question.where.items():
        if bins := catalogue.dimensions[name].bins:
            edges = sorted(map(float, values))
            width = bins[max(start for start in bins if start <= edges[-1])]
            remarks.append(
                f"{name} keeps whole bins, here from {edges[0]:g} to under {edges[-1] + width:g}."
            )
    return remarks


def _row_remarks(db: duckdb.DuckDBPyConnection) -> list[str]:
    [(rows, partial)] = db.execute(f"select count(*), count({PARTIAL}) from answer").fetchall()
    if not rows:
        return ["No trips match these filters."]
    cover = "1 row covers" if partial == 1 else f"{partial:,} rows cover"
    return [f"{cover} only part of the period: see the column {PARTIAL}."] if partial else []


def answer(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, question: Question, vs: str | None = None
) -> list[str]:
    """Work out the temporary table `answer`, and return what a reader should know about it."""
    find_services(db, catalogue, question)
    if vs is None:
        rows, days = answer_sql(db, catalogue, question), LOADED_DAYS
    else:
        rows, days = comparison_sql(db, catalogue, question, vs.strip().lower()), COMPARED_DAYS
    marked = with_partial_sql(catalogue, question, f"({rows})", days)
    db.execute(
        f"create or replace temp table answer as from ({marked}) {order_sql(catalogue, question.by)}"
    )
    metrics = (catalogue.metrics[name] for name in question.metrics)
    remarks = [remark for metric in metrics for remark in _metric_remarks(db, metric)]
    remarks += [] if vs is None else comparison_remarks(db, question)
    if question.left_out:
        remarks.append(f"Left out: {', '.join(question.left_out)}. Choose with --services.")
    remarks += _bin_remarks(catalogue, question) + _row_remarks(db)
    return remarks + _month_remarks(db, catalogue, question)


def _ranking(metric: str, top: int | None, rank: str | None, is_comparison: bool) -> str:
    if top is not None and top < 1:
        raise CityflowError(f"top must be at least 1, not {top}.")
    if rank not in (None, *RANKS) or (rank in RANKS[1:] and not is_comparison):
        raise CityflowError("Rank by value, or with --vs by rise or fall.")
    if top is None and rank is None:
        return "answer.rowid"
    if is_comparison and rank != "value":
        # From 1 trip to 5 is no finding, and would lead every list.
        order = f"{metric}_change {'asc' if rank == 'fall' else 'desc'} nulls last"
        order = f"{FEWEST_TRIPS} < {MIN_TRIPS}, {order}"
    else:
        order = f"answer.{metric} desc nulls last"
    return f"{order}, answer.rowid{'' if top is None else f' limit {int(top)}'}"


def select_answer(
    db: duckdb.DuckDBPyConnection,
    catalogue: Catalogue,
    question: Question,
    details: Release | None = None,
    top: int | None = None,
    rank: str | None = None,
    for_people: bool = False,
) -> Result:
    """`details` adds how each value was reached, and from which release.

    `for_people` puts zones' names beside their ids, and drops the interval that a total never has.
    """
    is_comparison = FEWEST_TRIPS in db.table("answer").columns
    columns: list[str] = []
    last: list[str] = []
    for name in question.by:
        columns.append("strftime(month, '%Y-%m') as month" if name == "month" else name)
        if name in ("pickup_zone", "dropoff_zone"):
            zone = f"(select zone from dim_zone where zone_id = {name}) as {name}_name"
            (columns if for_people else last).append(zone)
    for name in question.metrics:
        is_bare = for_people and catalogue.metrics[name].interval == "none"
        parts = list(PARTS.values())[: None if details else 1 if is_bare else 3]
        columns += [f"{name}{suffix}" for suffix in (*parts, *CHANGE_PARTS * is_comparison)]
    if details or db.execute(f"from answer where {PARTIAL} is not null limit 1").fetchall():
        last.append(PARTIAL)
    if details:
        last.append(f"{literal(details.id or details.name)} as release")
    order = _ranking(question.metrics[0], top, rank, is_comparison)
    return Result(db, db.sql(f"select {', '.join(columns + last)} from answer order by {order}"))


def reads_trips(catalogue: Catalogue, question: Question) -> bool:
    """Whether no rollup covers the question, so that answering it may take long."""
    rollups = list(catalogue.rollups)
    return not all(best_source(catalogue, question, name, rollups) for name in question.metrics)
