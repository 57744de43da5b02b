"""Copies of a release for other tools. Each appears whole, or not at all."""

import glob
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.services import in_totals
from cityflow_assets.core.sql_text import identifier, inert_text, literal
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import SYNTHETIC_NOTE, Release, usable_release
from cityflow_assets.warehouse.metrics.catalogue import (
    DAYS,
    Catalogue,
    Metric,
    with_each_name,
)
from cityflow_assets.warehouse.metrics.query import LOADED_DAYS, conditions_sql, matching_trips_sql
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


def _require_outside(home: Home, path: Path) -> None:
    if any(path.resolve().is_relative_to(it) for it in (home.releases, home.root / "lake")):
        raise CityflowError(f"{path} is part of a release: choose another place.")


@contextmanager
def replacing_file(home: Home, path: Path, is_ours: Callable[[], bool]) -> Iterator[Path]:
    """Gives a draft to write, which then takes the place of `path`."""
    _require_outside(home, path)
    if path.exists() and not (path.is_file() and is_ours()):
        raise CityflowError(f"{path} exists, and is not from an export: choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:
        yield Path(folder, "draft")
        Path(folder, "draft").replace(path)


@contextmanager
def _replacing(home: Home, folder: Path, keeps_last: bool = False) -> Iterator[Path]:
    """With `keeps_last`, the files of the last export that differed stay, for pages that are still open."""
    _require_outside(home, folder)
    record = folder / _RECORD
    newest, _, earlier = (record.read_text() if record.exists() else "").partition("\n\n")
    last, ours = set(newest.splitlines()), {*newest.splitlines(), *earlier.splitlines()}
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
    kept = (ours if last == set(files) else last) - set(files) if keeps_last else set()
    for stale in ours - set(files) - kept:
        if (folder / stale).resolve().is_relative_to(folder.resolve()):
            (folder / stale).unlink(missing_ok=True)
    record.write_text("\n".join([*sorted(files), "", *sorted(kept)]))


def export_site(home: Home, folder: Path) -> None:
    site = usable_release(home).folder(home) / "site"
    with _replacing(home, folder, keeps_last=True) as draft:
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


def _extract_queries(catalogue: Catalogue, where: Filters, release: Release) -> dict[str, str]:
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
        ("release", "id, citation", [(release.id or release.name, release.citation or "")]),
    ):
        values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
        queries[name] = f"from (values {values}) as listed ({columns})"
    return queries | {
        "zones": "select zone_id as pickup_zone, zone, borough from dim_zone",
        "loaded_days": f"""select service, month, count(*) as days
            from {LOADED_DAYS} where {conditions_sql(catalogue, DAYS, where)} group by all""",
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
    if where.keys() - {"service", "month", "quarter", "year"}:
        raise CityflowError("Extracts can be narrowed by service, month, quarter and year only.")
    held = [
        row[0] for row in db.execute("select distinct service from mart_source_audit").fetchall()
    ]
    asked = where.get("service") or in_totals(held)
    where = where | {"service": [name for name in held if name in asked]}
    if not where["service"]:
        raise CityflowError(f"This home holds no {' or '.join(asked)} trips.")
    release = usable_release(home)
    marked = ", true as is_synthetic" * release.synthetic
    with _replacing(home, folder) as draft:
        for name, query in _extract_queries(
            catalogue.for_services(where["service"]), where, release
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

    def is_ours() -> bool:
        found = "from parquet_kv_metadata(?) where key = 'cityflow_export'"
        return bool(db.execute(found, [glob.escape(str(path))]).fetchall())

    release = usable_release(home)
    marked = ", true as is_synthetic" * release.synthetic
    about = {
        "cityflow_export": SYNTHETIC_NOTE if release.synthetic else "Real trips.",
        "cityflow_release": release.id or release.name,
        "cityflow_citation": release.citation or "",
    }
    metadata = ", ".join(f"{key}: {literal(text)}" for key, text in about.items())
    with replacing_file(home, path, is_ours) as draft:
        db.execute("set preserve_insertion_order = false")
        [(count,)] = db.execute(
            f"""copy (select *{marked} from {matching_trips_sql(catalogue, where)}) to {literal(draft)}
            (format parquet, compression zstd, kv_metadata {{{metadata}}})"""
        ).fetchall()
        if not count:
            raise CityflowError("No trips match these filters.")
    return int(count)
