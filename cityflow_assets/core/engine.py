"""DuckDB connections that stay on this machine and within their share of it."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import duckdb

from cityflow_assets.core.machine import THREADS
from cityflow_assets.core.sql_text import literal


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


def connect(scratch: Path, database: str = ":memory:") -> duckdb.DuckDBPyConnection:
    """A connection for a build. What does not fit in memory spills into `scratch`."""
    return configure(duckdb.connect(database), scratch)


_engine = cache(duckdb.connect)


@contextmanager
def borrow(scratch: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """As `connect`, to an empty database in an engine that lasts from month to month.

    Closing an engine hands the whole process's free memory back, to be cleared again at once.
    """
    name = f"work_{uuid.uuid4().hex}"
    with configure(_engine().cursor(), scratch) as db:
        db.execute(f"attach ':memory:' as {name}; use {name}")
        try:
            yield db
        except BaseException:
            _engine.cache_clear()
            raise
        db.execute(f"use memory; detach {name}")
    if (scratch / "spill").exists():  # An engine that has spilled cannot change its folder.
        _engine.cache_clear()


@contextmanager
def open_database(path: Path | None) -> Iterator[duckdb.DuckDBPyConnection]:
    """A read-only connection to `path`, or to an empty database."""
    with (
        tempfile.TemporaryDirectory(prefix="cityflow-") as scratch,
        duckdb.connect(path or ":memory:", read_only=path is not None) as db,
    ):
        yield configure(db, Path(scratch))
