"""Opens the current release for questions."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from cityflow_assets.core.engine import open_database
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import CATALOG, usable_release
from cityflow_assets.warehouse.metrics.catalogue import FILE, Catalogue, parse_catalogue


@contextmanager
def open_warehouse(home: Home) -> Iterator[tuple[duckdb.DuckDBPyConnection, Catalogue]]:
    """The warehouse, and the metrics as they were defined when it was released."""
    folder = usable_release(home).folder(home)
    with open_database(folder / CATALOG) as db:
        yield db, parse_catalogue((folder / FILE).read_text("utf-8-sig"))
