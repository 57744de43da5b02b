"""Answers a question about metrics from the smallest table that covers it."""

from dataclasses import dataclass, field, replace

import duckdb

from cityflow_assets.core.services import SERVICES
from cityflow_assets.core.sql_text import literal
from cityflow_assets.warehouse.metrics.catalogue import DAYS, TRIPS, Catalogue, Metric
from cityflow_assets.warehouse.metrics.metric_sql import metric_sql
from cityflow_assets.warehouse.metrics.rollup_sql import columns_sql, dimension_sql, select_sql

PARTS = {"value": "", "low": "_low", "high": "_high", "method": "_method", "coverage": "_coverage"}
"""From a column of a metric's query to the suffix of its column in an answer."""

LOADED_DAYS = "(select service, source_month as month, date from mart_days where is_covered)"
STATIONS = ("start_station", "end_station")


@dataclass(frozen=True)
class Windows:
    """Sets of days or months, each of which is answered apart. They may overlap."""

    relation: str
    """Has `_service`, `_unit` (a day, or a month's first day) and the keys."""
    unit: str
    """The dimension `date` or `month`."""
    keys: list[str]


@dataclass(frozen=True)
class Question:
    metrics: list[str]
    by: list[str] = field(default_factory=list)
    where: dict[str, list[str]] = field(default_factory=dict)
    """The values that each dimension may have, spelled as the warehouse spells them."""
    intervals: bool = True
    left_out: list[str] = field(default_factory=list)
    """Services that the home holds, and that were left out because the question named none."""
    windows: Windows | None = None

    @property
    def keys(self) -> list[str]:
        return [*self.by, *(self.windows.keys if self.windows else [])]


def _binned(metric: Metric) -> list[str]:
    return [metric.quantile[0]] if metric.quantile else []


def best_source(
    catalogue: Catalogue, question: Question, name: str, tables: list[str]
) -> str | None:
    """The first of `tables` that can answer. An interval is better from days, so those go first."""
    metric = catalogue.metrics[name]
    needed = [*question.by, *question.where, *_binned(metric)]
    needed += [question.windows.unit] if question.windows else []
    asked = catalogue.services_of(metric) or question.where.get("service") or SERVICES
    able = [
        table
        for table in tables
        if catalogue.covers(table, needed, metric.components)
        and all(map(catalogue.table(table).holds, asked))
    ]
    if question.intervals and metric.interval != "none":
        able.sort(key=lambda table: not catalogue.has_dimension(table, "date"))
    return able[0] if able else None


def conditions_sql(catalogue: Catalogue, source: str, where: dict[str, list[str]]) -> str:
    tests = [
        f"({dimension_sql(catalogue, source, name)}) in ({', '.join(map(literal, values))})"
        for name, values in where.items()
    ]
    return " and ".join(tests) or "true"


def _unit_column(catalogue: Catalogue, question: Question, source: str) -> dict[str, str]:
    windows = question.windows
    return {"_unit": dimension_sql(catalogue, source, windows.unit)} if windows else {}


def _in_windows(question: Question, relation: str) -> str:
    if not question.windows:
        return relation
    return f"(from {relation} inner join {question.windows.relation} using (_service, _unit))"


def _calendar_sql(catalogue: Catalogue, question: Question, grain: str) -> str:
    by = [name for name in question.by if catalogue.has_dimension(DAYS, name)]
    where = {name: it for name, it in question.where.items() if catalogue.has_dimension(DAYS, name)}
    columns = {"_service": "service", "_date": dimension_sql(catalogue, DAYS, grain)}
    columns |= _unit_column(catalogue, question, DAYS)
    columns |= columns_sql(catalogue, DAYS, by, []) | {"days": "count(*)"}
    return select_sql(columns, LOADED_DAYS, conditions_sql(catalogue, DAYS, where))


def _with_docks(catalogue: Catalogue, question: Question, source: str) -> str:
    """A month knows a station by the id that it had then. Only a release can tell which are one dock."""
    relation = source
    for name in {*STATIONS} & {*question.by, *question.where}:
        column, month = (dimension_sql(catalogue, source, it) for it in (name, "month"))
        if column.isidentifier():
            relation = f"""(select rides.* replace (coalesce(dock_id, rides.{column}) as {column})
                from {relation} as rides left join dim_station_month as ids
                on ids.station_id = rides.{column} and ids.month = rides.{month})"""
    return relation


def matching_trips_sql(catalogue: Catalogue, where: dict[str, list[str]]) -> str:
    trips = _with_docks(catalogue, Question([], where=where), TRIPS)
    return f"(from {trips} where {conditions_sql(catalogue, TRIPS, where)})"


def _metric_queries(
    db: duckdb.DuckDBPyConnection,
    catalogue: Catalogue,
    question: Question,
    source: str,
    names: list[str],
) -> list[str]:
    """Scan `source` once for all these metrics, and give each one's query over that scan."""
    metrics = [catalogue.metrics[name] for name in names]
    if not question.intervals:
        metrics = [replace(metric, interval="none") for metric in metrics]
    timed = any(metric.interval != "none" for metric in metrics)
    grains = ("date", "month", "year") if timed else ("month", "year")
    grain = next(name for name in grains if catalogue.has_dimension(source, name))
    columns = {
        "_all": "true",
        "_service": "service",
        "_date": dimension_sql(catalogue, source, grain),
        **_unit_column(catalogue, question, source),
    }
    columns |= columns_sql(
        catalogue,
        source,
        [*question.by, *(name for metric in metrics for name in _binned(metric))],
        [name for metric in metrics for name in metric.components],
    )
    facts = f"facts_{source}"
    relation = _with_docks(catalogue, question, source)
    scan = select_sql(columns, relation, conditions_sql(catalogue, source, question.where))
    db.execute(f"create or replace temp table {facts} as {scan}")
    queries = []
    for metric in metrics:
        sql = metric_sql(catalogue, metric).format(
            keys=", ".join(["_all", *question.keys]),
            facts=_in_windows(question, facts),
            calendar=_in_windows(question, f"({_calendar_sql(catalogue, question, grain)})"),
        )
        parts = (f"{part} as {metric.name}{suffix}" for part, suffix in PARTS.items())
        queries.append(f"(select {', '.join([*question.keys, *parts])} from ({sql}))")
    return queries


def order_sql(catalogue: Catalogue, by: list[str]) -> str:
    order = [
        f"list_position([{', '.join(map(literal, values))}], {name})"
        if (values := catalogue.dimensions[name].values)
        else name
        for name in by
    ]
    return f"order by {', '.join(order)}" if order else ""


def answer_sql(
    db: duckdb.DuckDBPyConnection,
    catalogue: Catalogue,
    question: Question,
    tables: list[str] | None = None,
) -> str:
    """A query, valid on `db`, of the dimensions and then all `PARTS` of each metric, in order.

    It reads `tables`, by default the rollups, and the trips themselves for what they lack.
    """
    sources: dict[str, list[str]] = {}
    for name in question.metrics:
        source = best_source(catalogue, question, name, tables or list(catalogue.rollups))
        sources.setdefault(source or TRIPS, []).append(name)
    queries = [
        query
        for source, names in sources.items()
        for query in _metric_queries(db, catalogue, question, source, names)
    ]
    parts = [f"{name}{suffix}" for name in question.metrics for suffix in PARTS.values()]
    columns = [*question.keys, *(f"any_value({part}) as {part}" for part in parts)]
    grouped = f"group by {', '.join(question.keys)}" if question.keys else "having count(*) > 0"
    tail = f"{grouped} {order_sql(catalogue, question.by)}"
    return f"select {', '.join(columns)} from ({' union all by name '.join(queries)}) {tail}"
