"""What the page is told about a release: its metrics, its filters' values and its opening figures."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import duckdb

from cityflow_assets.ingest.rules import FLAGS, QUARANTINE
from cityflow_assets.publish.site_tables import zone_key
from cityflow_assets.warehouse.metrics.catalogue import Catalogue, Metric, Table
from cityflow_assets.warehouse.metrics.metric_sql import metric_sql, trip_count
from cityflow_assets.warehouse.metrics.query import PARTS, Question, answer_sql
from cityflow_assets.warehouse.metrics.rollup_sql import dimensions_sql
from cityflow_assets.warehouse.reconcile import PUBLISHED_METRICS

HEADLINE = ("trips", "trips_per_day", "mean_total", "mean_duration_min", "mean_speed_mph")

Json = dict[str, Any]


@dataclass(frozen=True)
class Asset:
    name: str
    group: str
    description: str
    parents: list[str]


Lineage = Sequence[Asset]


def _rows(db: duckdb.DuckDBPyConnection, sql: str) -> list[Json]:
    result = db.execute(sql)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def describe_table(catalogue: Catalogue, table: Table) -> Json:
    return {
        "description": table.description,
        "dimensions": dimensions_sql(catalogue, table.name),
        "components": table.components,
        "services": table.services,
        "by_zone": zone_key(table),
    }


def _describe_metric(catalogue: Catalogue, metric: Metric, services: list[str]) -> Json:
    return asdict(metric) | {
        "label": metric.label or metric.name,
        "kind": metric.kind,
        "components": metric.components,
        "binned": metric.quantile and metric.quantile[0],
        "sql": metric_sql(catalogue, metric),
        "value_sql": metric_sql(catalogue, replace(metric, interval="none")),
        "services": services,
    }


def _metrics(db: duckdb.DuckDBPyConnection, catalogue: Catalogue) -> Json:
    """Each with the services that record it. Its sample is a metric too: the trips that it rests on."""
    metrics, samples = {}, {}
    for name, metric in catalogue.metrics.items():
        found = (
            f"select distinct service from {PUBLISHED_METRICS} where {name} is not null order by 1"
        )
        services = [service for (service,) in db.execute(found).fetchall()]
        metrics[name] = _describe_metric(catalogue, metric, services)
        counted = metric.sample or metric.coverage or trip_count(catalogue, metric)
        if counted and metric.kind == "ratio":
            sample = Metric(f"{name}_sample", "", counted, "trips", "none")
            samples[sample.name] = _describe_metric(catalogue, sample, services)
    return {"metrics": metrics, "samples": samples}


def _services(db: duckdb.DuckDBPyConnection) -> list[Json]:
    return _rows(
        db,
        """select service, label, kind <> 'bike' as is_default, months, operators, partial_months
        from dim_service
        inner join (select service, list(strftime(source_month, '%Y-%m') order by source_month) as months,
              coalesce(list(strftime(source_month, '%Y-%m') order by source_month)
                filter (covered_days < day(last_day(source_month))), []) as partial_months
            from mart_source_freshness where is_loaded group by service) using (service)
        inner join (select service, list(distinct operator order by operator) as operators
            from rollup_day group by all) using (service)
        order by first_month, service""",
    )


def _headline(db: duckdb.DuckDBPyConnection, catalogue: Catalogue, services: list[str]) -> Json:
    """The unfiltered tiles, which the page shows before its engine has loaded."""
    names = [name for name in HEADLINE if name in catalogue.metrics]
    if not names:
        return {}
    question = Question(names, where={"service": services})
    rows = _rows(db, answer_sql(db, catalogue, question, list(catalogue.published)))
    return {
        name: {part: rows[0][name + suffix] if rows else None for part, suffix in PARTS.items()}
        for name in names
    }


def describe_release(db: duckdb.DuckDBPyConnection, catalogue: Catalogue) -> Json:
    """`db` has the warehouse, and what `reconcile_published` leaves: each published table, by its name."""
    services = _services(db)
    if not any(it["is_default"] for it in services):
        services = [it | {"is_default": True} for it in services]
    failed = """select service, strftime(source_month, '%Y-%m') as month, is_loaded
        from mart_source_freshness where failed_stage is not null"""
    return {
        "services": services,
        "failed": _rows(db, failed),
        "zones": _rows(db, "select zone_id, zone, borough, is_mapped from dim_zone order by 1"),
        "licence_classes": [
            it["license_class"]
            for it in _rows(
                db, "select distinct license_class from mart_tlc_monthly order by 1 desc"
            )
        ],
        "headline": _headline(
            db, catalogue, [it["service"] for it in services if it["is_default"]]
        ),
        **_metrics(db, catalogue),
        "dimensions": {
            name: {"values": it.values, "is_binned": bool(it.bins)}
            for name, it in catalogue.dimensions.items()
        },
        "components": {name: asdict(it) for name, it in catalogue.components.items()},
        "rules": {rule.name: rule.description for rule in (*QUARANTINE, *FLAGS)},
    }
