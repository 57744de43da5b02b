"""Runs a user's SQL over the current release, if there is one, and over any files that it names."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from cityflow_assets.bikes.relations import add_unreleased
from cityflow_assets.core.engine import Result, open_database
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import CATALOG, SHORT_NAMES, current_release, usable_release
from cityflow_assets.query.files import add_file_views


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
    release = usable_release(home) if current_release(home) else None
    hint = f"\n{home.root} has no release yet: run cityflow build, or give --home."
    with (
        engine_errors("" if release else hint),
        tempfile.TemporaryDirectory(prefix="cityflow-") as scratch,
        open_database(release.folder(home) / CATALOG if release else None) as db,
    ):
        if not release:
            add_unreleased(db, home)
        elif not db.execute(
            "from duckdb_views() where schema_name = 'main' and view_name = 'trips'"
        ).fetchall():
            for short, name in SHORT_NAMES.items():  # A release of format 1 lacks them.
                db.execute(f"create temp view {short} as from {name}")
        if not duckdb.tokenize(query.replace(";", " ")):
            raise CityflowError("The query is empty.")
        add_file_views(db, query, Path(scratch))
        rows = db.sql(query)
        yield None if rows is None else Result(db, rows)
