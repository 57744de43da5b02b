"""Compares the warehouse that analysts open with the release's own copy. What they add is theirs."""

import filecmp
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from cityflow_assets.core.sql_text import identifier
from cityflow_assets.home.release import CATALOG, WAREHOUSE

_RELATIONS = """select schema_name, name, sql from (
    select database_name, schema_name, table_name as name, null as sql from duckdb_tables()
    union all select database_name, schema_name, view_name, sql from duckdb_views())
    where database_name = 'warehouse'"""


def _contents(path: Path, only: set[str] | None = None) -> dict[str, object]:
    """Each view's SQL, and a checksum of each table."""
    from cityflow_assets.core.engine import open_database

    with open_database(path) as db:
        found: dict[str, object] = {}
        for schema, table, sql in db.execute(_RELATIONS).fetchall():
            name = f"{schema}.{table}".removeprefix("main.")
            if only is None or name in only:
                rows = f"{identifier(schema)}.{identifier(table)}"
                found[name] = (
                    sql
                    or db.execute(f"select count(*), sum(hash(*columns(*))) from {rows}").fetchall()
                )
        return found


def _is_same(ours: object, theirs: object) -> bool:
    """Each time DuckDB saves a view, it may list the columns of `* exclude (a, b)` in another order."""
    if ours == theirs or not (isinstance(ours, str) and isinstance(theirs, str)):
        return ours == theirs
    import sqlglot

    trees = [
        sqlglot.parse_one(it, "duckdb", error_level=sqlglot.ErrorLevel.IGNORE)
        for it in (ours, theirs)
    ]
    for star in (star for tree in trees for star in tree.find_all(sqlglot.exp.Star)):
        for listed in filter(None, star.args.values()):
            listed.sort(key=str)
    return trees[0] == trees[1]


def warehouse_changes(folder: Path) -> list[str]:
    """For a release's folder."""
    theirs, log, ours = folder / WAREHOUSE, folder / f"{WAREHOUSE}.wal", folder / CATALOG
    if not (theirs.exists() and ours.exists()):
        return []
    if not log.exists() and filecmp.cmp(theirs, ours, shallow=False):
        return []
    import duckdb

    try:
        expected = _contents(ours)
        try:
            found = _contents(theirs, {*expected})
        except duckdb.IOException:  # Perhaps a client that writes has it locked.
            with tempfile.TemporaryDirectory(prefix="cityflow-") as scratch:
                shutil.copy(theirs, scratch)
                with suppress(FileNotFoundError):
                    shutil.copy(log, scratch)
                found = _contents(Path(scratch, WAREHOUSE), {*expected})
    except duckdb.Error:
        return [f"{WAREHOUSE} is damaged."]
    return [
        f"{name} in {WAREHOUSE} was {'changed' if name in found else 'dropped'}."
        for name, content in expected.items()
        if not _is_same(content, found.get(name))
    ]
