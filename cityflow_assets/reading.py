"""Opens the current release for questions."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from cityflow_assets.engine import configure
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import CATALOG, usable_release
from cityflow_assets.metrics.catalogue import FILE, Catalogue, parse_catalogue


@contextmanager
def open_database(path: Path | None) -> Iterator[duckdb.DuckDBPyConnection]:
    """A read-only connection to `path`, or to an empty database."""
    with (
        tempfile.TemporaryDirectory(prefix="cityflow-") as scratch,
        duckdb.connect(path or ":memory:", read_only=path is not None) as db,
    ):
        yield configure(db, Path(scratch))


@contextmanager
def open_warehouse(home: Home) -> Iterator[tuple[duckdb.DuckDBPyConnection, Catalogue]]:
    """The warehouse, and the metrics as they were defined when it was released."""
    folder = usable_release(home).folder(home)
    with open_database(folder / CATALOG) as db:
        yield db, parse_catalogue((folder / FILE).read_text("utf-8-sig"))
