"""DuckDB connections that stay on this machine and within their share of it."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from cityflow_assets.core.machine import THREADS
from cityflow_assets.core.sql_text import literal

OLDEST_STORAGE = "storage_version 'v1.2.0'"
"""DuckDB 1.2 and later can open a file made so."""


@dataclass(frozen=True)
class Result:
    """Rows that have yet to be fetched, and the connection that they belong to."""

    db: duckdb.DuckDBPyConnection
    rows: duckdb.DuckDBPyRelation


def configure(db: duckdb.DuckDBPyConnection, scratch: Path) -> duckdb.DuckDBPyConnection:
    db.execute(
        f"""set global temp_directory = {literal(scratch / "spill")};
        set global autoinstall_known_extensions = false;
        set enable_progress_bar = false"""
    )
    if threads := os.environ.get(THREADS):
        db.execute(f"set global threads = {int(threads)}")
    return db


Connect = Callable[[], AbstractContextManager[duckdb.DuckDBPyConnection]]
"""Opens an empty database in memory. In Dagster it is the `DuckDBResource`'s."""


@contextmanager
def workspace(connect: Connect, scratch: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection for a stage. What does not fit in memory spills into `scratch`."""
    with connect() as db, closing(db):
        yield configure(db, scratch)


def attach_warehouse(db: duckdb.DuckDBPyConnection, path: Path, options: str) -> None:
    """Under the name that dbt built it as, which the views of a user's models refer to."""
    db.execute(f"attach {literal(path)} as warehouse ({options}); use warehouse")


def count_rows(db: duckdb.DuckDBPyConnection, relation: str) -> int:
    return int(db.execute(f"select count(*) from {relation}").fetchall()[0][0])


@contextmanager
def open_database(path: Path | None) -> Iterator[duckdb.DuckDBPyConnection]:
    """A read-only connection to `path`, or to an empty database."""
    with (
        tempfile.TemporaryDirectory(prefix="cityflow-") as scratch,
        workspace(duckdb.connect, Path(scratch)) as db,
    ):
        if path:
            attach_warehouse(db, path, "read_only")
        yield db
