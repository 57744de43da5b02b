"""Runs a user's SQL over a release, if there is one, and over any files that it names."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from cityflow_assets.bikes.relations import add_unreleased
from cityflow_assets.core.engine import Result, open_database
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import current_release, usable_release
from cityflow_assets.query.files import add_file_views
from cityflow_assets.warehouse.reading import open_release


@contextmanager
def engine_errors(hint: str = "") -> Iterator[None]:
    """A mistake in a query is answered with the engine's own message."""
    try:
        yield
    except duckdb.Error as error:
        raise CityflowError(f"{error}{hint * isinstance(error, duckdb.CatalogException)}") from None


@contextmanager
def run_sql(home: Home, query: str) -> Iterator[Result | None]:
    """Yields the last statement's result, if it has one."""
    release = usable_release(home) if home.release else current_release(home)
    hint = f"\n{home.root} has no release yet: run cityflow build, or give --home."
    with (
        engine_errors("" if release else hint),
        tempfile.TemporaryDirectory(prefix="cityflow-") as scratch,
        open_release(home, release) if release else open_database(None) as db,
    ):
        if not release:
            add_unreleased(db, home)
        if not duckdb.tokenize(query.replace(";", " ")):
            raise CityflowError("The query is empty.")
        add_file_views(db, query, Path(scratch))
        rows = db.sql(query)
        yield None if rows is None else Result(db, rows)
