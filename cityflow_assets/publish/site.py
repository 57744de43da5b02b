"""Puts the static site together: the page, its tables, its map, and the index of them all."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import duckdb

from cityflow_assets.core.checks import Check
from cityflow_assets.core.engine import count_rows
from cityflow_assets.core.sql_text import literal
from cityflow_assets.core.zones.facts import SHAPES_FILE
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import SYNTHETIC_NOTE
from cityflow_assets.home.stamps import digest, sha256
from cityflow_assets.publish.site_index import Json, Lineage, describe_release, describe_table
from cityflow_assets.publish.site_tables import (
    INDEX,
    DataFile,
    is_intact,
    name_by_content,
    read_files,
    write_file,
)
from cityflow_assets.statistics.tables import TABLES
from cityflow_assets.synthetic.schematic import is_schematic
from cityflow_assets.warehouse.manifest import relation
from cityflow_assets.warehouse.metrics.catalogue import DAYS, Catalogue
from cityflow_assets.warehouse.metrics.query import LOADED_DAYS
from cityflow_assets.warehouse.metrics.rollup_sql import dimensions_sql
from cityflow_assets.warehouse.project import load_project
from cityflow_assets.warehouse.sources import PRIVATE_COLUMNS

SIZE = "published_files_fit_a_static_host"
MAX_FILE_BYTES = 95_000_000
"""GitHub refuses a file of 100 MB."""

_PACKAGE = Path(__file__).parents[1]
PAGE = _PACKAGE / "page"

_CALENDAR = f"""select service, month, date, holiday_name as holiday
    from {LOADED_DAYS} inner join dim_date on date_day = date order by all"""


def _values(columns: dict[str, str], rows: Sequence[Sequence[object]]) -> str:
    listed = literal(json.dumps([dict(zip(columns, row, strict=True)) for row in rows]))
    return (
        f"select unnest(from_json({listed}, {literal(json.dumps([columns]))}), recursive := true)"
    )


def _small_tables(
    home: Home,
    db: duckdb.DuckDBPyConnection,
    catalogue: Catalogue,
    lineage: Lineage,
    checks: list[Check],
    data: Path,
) -> Json:
    """The marts and the statistics whole, and what else the page needs beside the sums."""
    models = load_project(home, "release").manifest.relations("release")
    whole = {
        it["name"]: (relation(it), it["description"])
        for it in models
        if it["name"].startswith("mart_")
    }
    whole |= {it.name: (it.name, it.description) for it in TABLES}
    whole["dim_zone"] = ("dim_zone", "The taxi zones, with their boroughs.")
    whole["dim_hour"] = ("dim_hour", "The hours, with their parts of the day.")
    whole["dim_date"] = ("(from dim_date where is_holiday)", "The federal holidays.")
    queries = {
        name: (f"select * {PRIVATE_COLUMNS.get(name, '')} from {table}", description)
        for name, (table, description) in whole.items()
    }
    queries["calendar"] = (_CALENDAR, "Each day that is loaded, for each service.")
    queries["checks"] = (
        _values(
            {"name": "varchar", "passed": "boolean", "message": "varchar"},
            [(it.name, it.passed, it.message) for it in checks],
        ),
        "The checks that this release ran.",
    )
    queries["lineage"] = (
        _values(
            dict.fromkeys(("asset", "stage", "description", "parent"), "varchar"),
            [
                (it.name, it.group, it.description, of)
                for it in lineage
                for of in it.parents or (None,)
            ],
        ),
        "Each Dagster asset, once for each asset that it reads.",
    )
    tables: Json = {
        name: {
            "description": description,
            "files": [asdict(write_file(db, query, data / f"{name}.parquet"))],
        }
        for name, (query, description) in queries.items()
    }
    tables["calendar"]["dimensions"] = dimensions_sql(catalogue, DAYS)
    return tables


def write_map(home: Home, data: Path) -> str | None:
    """Simplifying the shapes is slow, so the last release's map serves while they are the same."""
    source = home.zones / SHAPES_FILE
    if not source.exists():
        return None
    stem = f"map-{digest(sha256(source), sha256(_PACKAGE / 'core' / 'zones' / 'shapes.py'))}"
    for path in filter(is_intact, (home.current / "site" / "data").glob(f"{stem}-*.json")):
        return shutil.copyfile(path, data / path.name).name

    from cityflow_assets.core.zones.shapes import read_shapes, to_geojson

    path = data / f"{stem}.json"
    path.write_text(json.dumps(to_geojson(read_shapes(source)), separators=(",", ":")))
    return name_by_content(path).name


def write_site(
    home: Home,
    db: duckdb.DuckDBPyConnection,
    catalogue: Catalogue,
    files: dict[str, list[DataFile]],
    lineage: Lineage,
    checks: list[Check],
    map_name: str | None,
    site: Path,
) -> None:
    """Add everything else to the published tables' `files`."""
    # A checkout has no page until `make page`. Its warehouse is released all the same.
    if PAGE.is_dir():
        shutil.copytree(PAGE, site, copy_function=shutil.copyfile, dirs_exist_ok=True)
    data = site / "data"
    tables = {
        name: describe_table(catalogue, table) | {"files": [asdict(it) for it in files[name]]}
        for name, table in catalogue.published.items()
    }
    synthetic = count_rows(db, "(from mart_source_audit where is_synthetic)") > 0
    [(release_id, citation, released)] = db.execute(
        "select id, citation, created_at::date::varchar from release_info"
    ).fetchall()
    index = {
        "synthetic": synthetic,
        "synthetic_note": SYNTHETIC_NOTE if synthetic else None,
        "released": released,
        "release": release_id,
        "citation": citation,
        "map": map_name,
        "is_schematic": is_schematic(home.zones),
        "tables": tables | _small_tables(home, db, catalogue, lineage, checks, data),
        **describe_release(db, catalogue),
    }
    (data / INDEX).write_text(json.dumps(index, separators=(",", ":"), default=float))


def read_index(data: Path) -> dict[str, list[Path]]:
    return {name: [data / it.name for it in files] for name, files in read_files(data).items()}


def check_size(site: Path) -> Check:
    sizes = {path: path.stat().st_size for path in site.rglob("*") if path.is_file()}
    largest = max(sizes, key=sizes.__getitem__)
    message = (
        f"The largest file, {largest.name}, has {sizes[largest]:,} bytes of {MAX_FILE_BYTES:,}."
    )
    figures: dict[str, int | float | str] = {"site_bytes": sum(sizes.values())}
    return Check(SIZE, sizes[largest] <= MAX_FILE_BYTES, message, figures)
