"""Opens a source file for both engines."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from cityflow_assets.errors import CityflowError
from cityflow_assets.ingest.layouts import Match, recognise
from cityflow_assets.sqltext import read_parquet
from cityflow_assets.synthetic.truth import MARKER


@dataclass(frozen=True)
class Opened:
    rows: pl.LazyFrame
    sql: str
    """The same rows for DuckDB, read from the source file without Polars."""
    match: Match
    synthetic: bool


def parquet_metadata(path: Path, name: str | None = None) -> dict[str, str]:
    """A Parquet file's key-value metadata, or the reason why it is not a whole Parquet file."""
    try:
        return pl.read_parquet_metadata(path.open("rb"))
    except (pl.exceptions.PolarsError, OSError):
        with path.open("rb") as file:
            start = file.read(256).lstrip()
        if not start:
            cause = "is empty"
        elif start.startswith(b"<"):
            cause = "is a web page, not Parquet"
        elif start.startswith(b"PAR1"):
            cause = "is cut short or damaged: its Parquet footer cannot be read"
        else:
            cause = "is not a Parquet file"
        raise CityflowError(f"{name or path.name} {cause}.") from None


def open_source(paths: list[Path], service: str, month: str, scratch: Path) -> Opened:
    [path] = paths
    synthetic = MARKER in parquet_metadata(path)
    rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    match = recognise(rows.collect_schema().names(), path.name, service)
    return Opened(rows, read_parquet([path]), match, synthetic)
