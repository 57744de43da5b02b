"""Opens a release for questions, wherever its home now is."""

import glob
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb

from cityflow_assets.core.engine import attach_warehouse, open_database
from cityflow_assets.core.sql_text import comments_sql, identifier, literal
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import CATALOG, SHORT_NAMES, Release, usable_release
from cityflow_assets.warehouse.metrics.catalogue import FILE, Catalogue, parse_catalogue

_FOR_FORMAT_1 = {
    "mart_days": """select service, source_month, date_day as date, true as is_covered
        from mart_source_audit inner join dim_date on month_start = source_month""",
    "dim_station_month": """select station_id, last_month as month, station_id as dock_id
        from dim_station""",
    **{short: f"from {name}" for short, name in SHORT_NAMES.items()},
}


def read_comments(
    db: duckdb.DuckDBPyConnection, schema: str, name: str
) -> tuple[str, dict[str, str]]:
    """The description of a table or view of the warehouse, and those of its columns."""
    own = f"""database_name = 'warehouse' and schema_name = {literal(schema)}
        and name = {literal(name)} and comment is not null"""
    whole = db.execute(
        f"""select comment from (select *, table_name as name from duckdb_tables()
        union all by name select *, view_name as name from duckdb_views()) where {own}"""
    ).fetchall()
    columns = db.execute(
        f"select column_name, comment from (select *, table_name as name from duckdb_columns()) where {own}"
    ).fetchall()
    return whole[0][0] if whole else "", dict(columns)


def _relink(db: duckdb.DuckDBPyConnection, was: str, now: str) -> None:
    """Point each view that names files of the home where it was at the home where it is."""
    views = db.execute(
        "select schema_name, view_name, sql from duckdb_views() where database_name = 'warehouse'"
    ).fetchall()
    for schema, name, sql in views:
        moved = sql
        # Our views escape a path's brackets and stars, and a user's need not.
        for spell in (glob.escape, str):
            if moved == sql:
                moved = sql.replace(*(literal(f"{spell(it)}/")[:-1] for it in (was, now)))
        if moved != sql:
            comments = read_comments(db, schema, name)
            db.execute(moved.replace("CREATE VIEW", "CREATE OR REPLACE VIEW", 1))
            db.execute(comments_sql("view", f"{identifier(schema)}.{identifier(name)}", *comments))


@contextmanager
def open_copy(home: Home, release: Release) -> Iterator[duckdb.DuckDBPyConnection]:
    """A scratch copy of a release's warehouse, which can be changed. The release stays meanwhile."""
    path = release.folder(home) / CATALOG
    with tempfile.TemporaryDirectory(prefix="cityflow-") as scratch, open_database(None) as db:
        shutil.copyfile(path, copy := Path(scratch, CATALOG))
        db.execute(f"attach {literal(path)} as _release (read_only)")
        attach_warehouse(db, copy, "read_write")
        _relink(db, release.home, str(home.root))
        yield db


@contextmanager
def open_release(home: Home, release: Release) -> Iterator[duckdb.DuckDBPyConnection]:
    """Read-only. It writes nothing in the home."""
    with ExitStack() as stack:
        if release.home == str(home.root):
            db = stack.enter_context(open_database(release.folder(home) / CATALOG))
        else:
            db = stack.enter_context(open_copy(home, release))
            [(copy,)] = db.execute(
                "select path from duckdb_databases() where database_name = 'warehouse'"
            ).fetchall()
            db.execute("use memory; detach warehouse")
            attach_warehouse(db, Path(copy), "read_only")
        # One question may read the same hundreds of files several times.
        db.execute("set parquet_metadata_cache = true")
        if not db.execute("from duckdb_tables() where table_name = 'mart_days'").fetchall():
            for name, sql in _FOR_FORMAT_1.items():
                db.execute(f"create temp view {name} as {sql}")
        yield db


def release_catalogue(home: Home, release: Release) -> Catalogue:
    """The metrics as they were defined when it was released."""
    return parse_catalogue((release.folder(home) / FILE).read_text("utf-8-sig"))


@contextmanager
def open_warehouse(home: Home) -> Iterator[tuple[duckdb.DuckDBPyConnection, Catalogue]]:
    release = usable_release(home)
    with open_release(home, release) as db:
        yield db, release_catalogue(home, release)
