"""Copies of the current release for other tools. Each appears whole, or not at all."""

import glob
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.services import in_totals
from cityflow_assets.core.sql_text import identifier, inert_text, literal
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import SYNTHETIC_NOTE, usable_release
from cityflow_assets.warehouse.metrics.catalogue import TRIPS, Catalogue, Metric, with_each_name
from cityflow_assets.warehouse.metrics.query import conditions_sql
from cityflow_assets.warehouse.metrics.rollup_sql import columns_sql, select_sql

Filters = dict[str, list[str]]

_RECORD = ".cityflow-export"
"""Lists what an export wrote, so that the next one replaces those files and no others."""

EXTRACTS = {
    "by_day": ("rollup_day", ["service", "operator", "date", "borough"]),
    "by_zone": ("rollup_zone", ["service", "operator", "month", "pickup_zone"]),
    "by_hour": ("rollup_hour", ["service", "operator", "month", "day_type", "hour"]),
    "by_duration": ("rollup_duration", ["service", "operator", "month", "duration_bin"]),
    "by_wait": ("rollup_wait", ["service", "operator", "month", "wait_bin"]),
    "by_rider": ("rollup_bike_rider", ["service", "date", "rider_type", "bike_type"]),
}
"""Each is summed from a rollup, to a grain that fits a spreadsheet."""


@contextmanager
def _replacing(home: Home, folder: Path) -> Iterator[Path]:
    if folder.resolve().is_relative_to(home.releases):
        raise CityflowError(f"{folder} is part of a release: choose another folder.")
    record = folder / _RECORD
    ours = set(record.read_text().splitlines()) if record.exists() else set()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as name:
        draft = Path(name)
        yield draft
        # Whatever names other files goes last, so that a site works at every moment.
        files = [str(it.relative_to(draft)) for it in draft.rglob("*") if it.is_file()]
        files.sort(key=lambda it: (it.endswith((".html", "manifest.json")), it))
        if taken := [it for it in files if it not in ours and (folder / it).exists()]:
            raise CityflowError(
                f"{folder / taken[0]} is not from an export: choose another folder."
            )
        record.write_text("\n".join(sorted({*ours, *files})))
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (draft / file).replace(folder / file)
    for stale in ours - set(files):
        if (folder / stale).resolve().is_relative_to(folder.resolve()):
            (folder / stale).unlink(missing_ok=True)
    record.write_text("\n".join(sorted(files)))


def export_site(home: Home, folder: Path) -> None:
    site = usable_release(home).folder(home) / "site"
    with _replacing(home, folder) as draft:
        shutil.copytree(site, draft, copy_function=shutil.copyfile, dirs_exist_ok=True)
        if not (folder / ".nojekyll").exists() or (folder / _RECORD).exists():
            (draft / ".nojekyll").touch()


def spreadsheet_formula(metric: Metric) -> str:
    """As Tableau writes it. DAX and pivot tables differ only in how they name a column."""
    if metric.quantile:
        binned, quantile = metric.quantile
        return f"Quantile {quantile} of [{binned}], weighted by [trips], over {metric.denominator or 1}"
    # A sum of no values is NULL, which would make NULL of whatever it is added to.
    total = "ZN(SUM([{}]))" if "+" in metric.formula else "SUM([{}])"
    formula = with_each_name(metric.formula, total)
    return formula.replace("SUM([days])", "SUM([loaded_days].[days]), for each service")


def _extract_queries(catalogue: Catalogue, where: Filters) -> dict[str, str]:
    queries = {}
    for name, (source, by) in EXTRACTS.items():
        if source not in catalogue.rollups:
            continue
        summed = [it for it in catalogue.components if catalogue.has_component(source, it)]
        queries[name] = select_sql(
            columns_sql(catalogue, source, by, summed),
            source,
            conditions_sql(catalogue, source, where),
        )
    metrics = [
        (it.name, it.label, spreadsheet_formula(it), it.unit, it.description)
        for it in catalogue.metrics.values()
    ]
    components = [(it.name, it.description) for it in catalogue.components.values()]
    for name, columns, rows in (
        ("metrics", "metric, label, formula, unit, description", metrics),
        ("components", "component, description", components),
    ):
        values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
        queries[name] = f"from (values {values}) as listed ({columns})"
    return queries | {
        "zones": "select zone_id as pickup_zone, zone, borough from dim_zone",
        "loaded_days": f"""select service, source_month as month, day(last_day(month)) as days
            from mart_source_audit where {conditions_sql(catalogue, TRIPS, where)}""",
    }


def _as_text(rows: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    columns = (
        f"{inert_text(name)} as {name}" if kind.id == "varchar" else name
        for name, kind in zip(map(identifier, rows.columns), rows.types, strict=True)
    )
    return rows.project(", ".join(columns))


def export_extracts(
    home: Home,
    db: duckdb.DuckDBPyConnection,
    catalogue: Catalogue,
    where: Filters,
    folder: Path,
    style: str,
) -> None:
    """Bikes would swell every total of trips, so they are left out unless they are named."""
    if where.keys() - {"service", "month", "year"}:
        raise CityflowError("Extracts can be narrowed by service, month and year only.")
    held = [
        row[0] for row in db.execute("select distinct service from mart_source_audit").fetchall()
    ]
    asked = where.get("service") or in_totals(held)
    where = where | {"service": [name for name in held if name in asked]}
    if not where["service"]:
        raise CityflowError(f"This home holds no {' or '.join(asked)} trips.")
    marked = ", true as is_synthetic" * usable_release(home).synthetic
    with _replacing(home, folder) as draft:
        for name, query in _extract_queries(
            catalogue.for_services(where["service"]), where
        ).items():
            rows, path = db.sql(f"select *{marked} from ({query}) order by all"), draft / name
            if style == "csv":
                _as_text(rows).to_csv(f"{path}.csv")
            else:
                rows.to_parquet(f"{path}.parquet")


def export_trips(
    home: Home, db: duckdb.DuckDBPyConnection, catalogue: Catalogue, where: Filters, path: Path
) -> int:
    """Returns the number of trips written. With none, no file is."""
    if (
        path.exists()
        and not db.execute(
            "from parquet_kv_metadata(?) where key = 'cityflow_export'", [glob.escape(str(path))]
        ).fetchall()
    ):
        raise CityflowError(f"{path} exists, and is not from an export: choose another name.")
    synthetic = usable_release(home).synthetic
    marked = ", true as is_synthetic" * synthetic
    rows = f"select *{marked} from {TRIPS} where {conditions_sql(catalogue, TRIPS, where)}"
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent) as draft:
        about = literal(SYNTHETIC_NOTE if synthetic else "Real trips.")
        db.execute("set preserve_insertion_order = false")
        [(count,)] = db.execute(
            f"""copy ({rows}) to {literal(Path(draft, "trips"))}
            (format parquet, compression zstd, kv_metadata {{cityflow_export: {about}}})"""
        ).fetchall()
        if not count:
            raise CityflowError("No trips match these filters.")
        Path(draft, "trips").replace(path)
    return int(count)
