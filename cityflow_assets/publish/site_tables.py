"""Writes the site's Parquet files, and says where in each the page finds a column or a zone."""

import json
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

import duckdb

from cityflow_assets.core.sql_text import file_literal, literal, read_parquet
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Build
from cityflow_assets.home.stamps import digest, sha256
from cityflow_assets.warehouse.metrics.catalogue import Catalogue, Table
from cityflow_assets.warehouse.metrics.rollup_sql import columns_sql, select_sql

INDEX = "manifest.json"

_ZONE_GROUP_ROWS = 6144
_ONE_GROUP_ROWS = 50_000_000
"""With one row group, a column is one range of bytes, and so one request."""


@dataclass(frozen=True)
class DataFile:
    name: str
    size: int
    rows: int
    footer: int
    """Where the data ends."""
    columns: dict[str, list[int]] = field(default_factory=dict)
    """Each column's first byte, and the one after its last."""
    zones: list[list[int]] = field(default_factory=list)
    """Instead, for a file that is read by zone: each row group's bytes and its zones."""
    inputs: str = ""
    """A digest of everything that it was summed from."""


def zone_key(table: Table) -> str | None:
    """The column by which the page reads a table one zone at a time, if it does."""
    is_by_zone = table.by[:2] in (["year", "pickup_zone"], ["year", "dropoff_zone"])
    return table.by[1] if is_by_zone else None


def _hashed_stem(path: Path, stem: str) -> str:
    return f"{stem}-{sha256(path)[:12]}"


def name_by_content(path: Path) -> Path:
    return path.rename(path.with_stem(_hashed_stem(path, path.stem)))


def is_named_by_content(path: str) -> bool:
    """For a path within the site. Such a file never changes."""
    return path.startswith(("assets/", "data/")) and path != f"data/{INDEX}"


def is_intact(path: Path) -> bool:
    return path.is_file() and path.stem == _hashed_stem(path, path.stem.rpartition("-")[0])


def write_file(
    db: duckdb.DuckDBPyConnection, rows: str, path: Path, by_zone: str | None = None
) -> DataFile:
    [(count,)] = db.execute(
        f"""copy ({rows}) to {literal(path)} (compression zstd, write_bloom_filter false,
        row_group_size {_ZONE_GROUP_ROWS if by_zone else _ONE_GROUP_ROWS})"""
    ).fetchall()
    path = name_by_content(path)
    zone = f"case when path_in_schema = '{by_zone}' then stats_{{}}_value::int end"
    spans = db.execute(
        f"""select {"row_group_id" if by_zone else "split_part(path_in_schema, ', ', 1)"},
            min(start), max(start + total_compressed_size),
            min({zone.format("min")}), max({zone.format("max")})
        from (select *, coalesce(dictionary_page_offset, data_page_offset) as start
            from parquet_metadata({file_literal(path)}))
        group by 1 order by 2"""
    ).fetchall()
    return DataFile(
        path.name,
        path.stat().st_size,
        count,
        footer=spans[-1][2] if spans else 0,
        columns={} if by_zone else {name: [start, end] for name, start, end, *_ in spans},
        zones=[list(span[1:]) for span in spans] if by_zone else [],
    )


def read_files(data: Path) -> dict[str, list[DataFile]]:
    tables = json.loads((data / INDEX).read_text())["tables"]
    return {name: [DataFile(**it) for it in table["files"]] for name, table in tables.items()}


def _earlier_files(data: Path) -> dict[str, DataFile]:
    """The last release's files by their inputs. None, if its index is absent or damaged."""
    try:
        return {it.inputs: it for files in read_files(data).values() for it in files}
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def write_tables(
    home: Home, db: duckdb.DuckDBPyConnection, catalogue: Catalogue, builds: list[Build], data: Path
) -> tuple[dict[str, list[DataFile]], dict[str, list[int]]]:
    """Write each published table. Returns its files, and the years kept from the last release."""
    last = home.current / "site" / "data"
    earlier = _earlier_files(last)
    writer = sha256(Path(__file__))
    files: dict[str, list[DataFile]] = {name: [] for name in catalogue.published}
    kept_years: dict[str, list[int]] = {name: [] for name in catalogue.published}
    for table in catalogue.published.values():
        columns = columns_sql(catalogue, table.source, table.by, table.components)
        yearly = table.by[0] == "year"
        held = [build for build in builds if table.holds(build.service)]
        for year in sorted({build.month[:4] for build in held}) if yearly else [""]:
            rollups = [it.files[table.source] for it in held if it.month.startswith(year)]
            inputs = digest(writer, table.name, columns, [it.sha256 for it in rollups])
            file = earlier.get(inputs)
            if yearly and file and is_intact(last / file.name):
                shutil.copyfile(last / file.name, data / file.name)
                kept_years[table.name].append(int(year))
            else:
                rows = select_sql(columns, read_parquet(it.file(home) for it in rollups))
                path = data / f"{table.name}{year and '-'}{year}.parquet"
                ordered = f"{rows} order by {', '.join(table.by)}"
                file = write_file(db, ordered, path, zone_key(table))
            files[table.name].append(replace(file, inputs=inputs))
    return files, kept_years
