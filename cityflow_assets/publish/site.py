"""Writes the static site's data: Parquet files of additive components, and what describes them."""

import json
from pathlib import Path

import duckdb

from cityflow_assets.checks import Check
from cityflow_assets.home.stamps import sha256
from cityflow_assets.metrics.catalogue import Catalogue
from cityflow_assets.metrics.rollup_sql import columns_sql, select_sql
from cityflow_assets.sqltext import literal

SIZE = "published_files_fit_a_static_host"
MAX_FILE_BYTES = 95_000_000
"""GitHub refuses a file of 100 MB."""


def _name_by_content(path: Path) -> Path:
    return path.rename(path.with_stem(f"{path.stem}-{sha256(path)[:12]}"))


def write_tables(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, data: Path
) -> dict[str, list[Path]]:
    """Write each published table into `data`, and return its files."""
    data.mkdir(parents=True)
    files = {}
    for table in catalogue.published.values():
        rows = select_sql(
            columns_sql(catalogue, table.source, table.by, table.components), table.source
        )
        path = data / f"{table.name}.parquet"
        db.execute(
            f"copy ({rows} order by {', '.join(table.by)}) to {literal(path)} (compression zstd)"
        )
        files[table.name] = [_name_by_content(path)]
    return files


def write_index(data: Path, files: dict[str, list[Path]], synthetic: bool) -> None:
    tables = {name: [path.name for path in paths] for name, paths in files.items()}
    (data / "manifest.json").write_text(json.dumps({"synthetic": synthetic, "tables": tables}))


def read_index(data: Path) -> dict[str, list[Path]]:
    tables = json.loads((data / "manifest.json").read_text())["tables"]
    return {name: [data / file for file in files] for name, files in tables.items()}


def check_size(site: Path) -> Check:
    sizes = {path: path.stat().st_size for path in site.rglob("*") if path.is_file()}
    largest = max(sizes, key=sizes.__getitem__)
    message = (
        f"The largest file, {largest.name}, has {sizes[largest]:,} bytes of {MAX_FILE_BYTES:,}."
    )
    figures: dict[str, int | float | str] = {"site_bytes": sum(sizes.values())}
    return Check(SIZE, sizes[largest] <= MAX_FILE_BYTES, message, figures)
