"""DuckDB connections that stay on this machine and within their share of it."""

import os
from pathlib import Path

import duckdb

from cityflow_assets.machine import THREADS
from cityflow_assets.sqltext import literal


def configure(db: duckdb.DuckDBPyConnection, scratch: Path) -> duckdb.DuckDBPyConnection:
    db.execute(
        f"""set global temp_directory = {literal(scratch / "spill")};
        set global autoinstall_known_extensions = false;
        set global parquet_metadata_cache = true;
        set enable_progress_bar = false"""
    )
    if threads := os.environ.get(THREADS):
        db.execute(f"set global threads = {int(threads)}")
    return db


def connect(scratch: Path, database: str = ":memory:") -> duckdb.DuckDBPyConnection:
    """A connection for a build. What does not fit in memory spills into `scratch`."""
    return configure(duckdb.connect(database), scratch)
