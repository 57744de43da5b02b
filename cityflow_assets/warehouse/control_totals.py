"""Ties rollups to the lake's files and the ingest audit.

The totals here are read straight from the files, by SQL that no model and no metrics.yml has a part
in. So a wrong model, or a wrong definition of one of these components, cannot agree with them.
"""

from collections.abc import Mapping
from pathlib import Path

import duckdb

from cityflow_assets.core.sql_text import literal, read_parquet
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Build
from cityflow_assets.warehouse.metrics.catalogue import Catalogue
from cityflow_assets.warehouse.reconcile import first_difference

_MEASURES = {
    "trips": "count(*)",
    "fare_usd": "sum(fare_usd)",
    "tip_usd": "sum(case when fare_usd is not null then tip_usd end)",
    "revenue_usd": "sum(total_usd)",
    "distance_miles": "sum(distance_miles)",
    "duration_seconds": "sum(duration_seconds)",
}
_GRAINS = {
    "control_times": """select *, dayname(date) as weekday from (
        select pickup_date as date, pickup_hour as hour, operator, payment_type, {sums}
        from {file} group by all)""",
    "control_places": """select totals.*, first_zone.borough, last_zone.borough as dropoff_borough from (
        select pickup_zone_id as pickup_zone, dropoff_zone_id as dropoff_zone, {sums}
        from {file} group by all) as totals
        left join dim_zone as first_zone on first_zone.zone_id = pickup_zone
        left join dim_zone as last_zone on last_zone.zone_id = dropoff_zone""",
}


def _against_audit(db: duckdb.DuckDBPyConnection, build: Build) -> list[str]:
    [found] = db.execute(
        f"""select coalesce(sum(trips), 0), (coalesce(sum(fare_usd), 0) * 100)::bigint,
        (coalesce(sum(revenue_usd), 0) * 100)::bigint from control_times where service = '{build.service}'"""
    ).fetchall()
    clean = build.audit.clean
    audited = {"rows": clean.rows, "fare_cents": clean.fare_cents, "total_cents": clean.total_cents}
    return [
        f"{name} at service={build.service} is {has:,} in the lake, and {should:,} in the ingest audit."
        for (name, should), has in zip(audited.items(), found, strict=True)
        if has != should
    ]


def reconcile_rollups(
    db: duckdb.DuckDBPyConnection,
    home: Home,
    catalogue: Catalogue,
    builds: list[Build],
    files: Mapping[str, list[Path]],
) -> list[str]:
    """What differs in one month. `files` has those of each rollup, for these builds."""
    sums = ", ".join(f"{sql} as {name}" for name, sql in _MEASURES.items())
    dimensions = {}
    for grain, sql in _GRAINS.items():
        each = (
            f"""select '{it.service}' as service, date '{it.month}-01' as month, *
            from ({sql.format(sums=sums, file=read_parquet([it.files["trips"].file(home)]))})"""
            for it in builds
        )
        db.execute(f"create or replace temp table {grain} as {' union all '.join(each)}")
        dimensions[grain] = db.table(grain).columns
    differences: list[str | None] = [it for build in builds for it in _against_audit(db, build)]
    for name, paths in files.items():
        table = catalogue.rollups[name]
        measures = [it for it in table.components if it in _MEASURES]
        services = ", ".join(literal(it.service) for it in builds if table.holds(it.service))
        by_grain = {
            grain: [it for it in table.by if it in known] for grain, known in dimensions.items()
        }
        for grain, keys in by_grain.items():
            # Every rollup is by service and month, which one grain is enough to check.
            if measures and (len(keys) > 2 or grain == "control_times"):
                listed = ", ".join([*keys, *(f"sum({it}) as {it}" for it in measures)])
                sides = {
                    "the lake": f"(select {listed} from {grain} where service in ({services}) group by all)",
                    name: f"(select {listed} from {read_parquet(paths)} group by all)",
                }
                differences.append(first_difference(db, sides, keys, measures))
    return list(filter(None, differences))
