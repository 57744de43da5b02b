"""A release as one DuckDB file that needs no home: every view becomes a table."""

from pathlib import Path

import duckdb

from cityflow_assets.core.engine import OLDEST_STORAGE, count_rows, open_database
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.sql_text import comments_sql, identifier, literal
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import SHORT_NAMES, usable_release
from cityflow_assets.query.export import Filters, replacing_file
from cityflow_assets.warehouse.metrics.catalogue import DAYS, TRIPS, Catalogue
from cityflow_assets.warehouse.metrics.query import conditions_sql, matching_trips_sql
from cityflow_assets.warehouse.metrics.rollup_sql import columns_sql, select_sql, services_sql
from cityflow_assets.warehouse.reading import open_copy, read_comments
from cityflow_assets.warehouse.sources import PRIVATE_COLUMNS, SCHEMAS

_INFO = "export_info"
_LEFT_OUT = ("stg_trips", *SHORT_NAMES)
"""Other names for what the file has already."""
_RELATIONS = """select table_schema, table_name from information_schema.tables
    where table_catalog = '{}' order by all"""


def _is_export(path: Path) -> bool:
    """One that somebody has since added a table to, or has open, is theirs."""
    try:
        with open_database(path) as db:
            [(written,)] = db.execute(f"select relations from {_INFO}").fetchall()
            return bool(written == len(db.execute(_RELATIONS.format("warehouse")).fetchall()))
    except duckdb.Error:
        return False


def _narrowed(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, where: Filters
) -> dict[str, str]:
    """The query of each relation that the filters apply to, in the order that they depend on each other."""
    monthly = {
        name: values
        for name, values in where.items()
        if name == "service" or catalogue.dimensions[name].of == ["month"] or name == "month"
    }
    queries = {TRIPS: f"from {matching_trips_sql(catalogue, where)}"}
    for table in catalogue.rollups_in_build_order():
        columns = columns_sql(catalogue, table.source, table.by, table.components)
        queries[table.name] = (
            f"from {table.name} where {conditions_sql(catalogue, DAYS, monthly)}"
            if where == monthly
            else select_sql(columns, table.source, services_sql(table))
        )
    by_month = db.execute(
        """select table_name from duckdb_columns() where database_name = 'warehouse' and schema_name = 'main'
        and column_name in ('service', 'source_month')
        and (table_name ^@ 'mart_' or table_name in ('quarantine', 'flagged'))
        group by all having count(*) = 2"""
    ).fetchall()
    for (name,) in by_month:
        queries[name] = f"from {identifier(name)} where {conditions_sql(catalogue, TRIPS, monthly)}"
    return queries


def _copy(db: duckdb.DuckDBPyConnection, schema: str, name: str, query: str | None) -> None:
    """A view is then pointed at its copy, so that views of it show what the filters kept."""
    own = f"{identifier(schema)}.{identifier(name)}"
    rows = f"select * {PRIVATE_COLUMNS.get(name, '')} from ({query or f'from warehouse.{own}'})"
    db.execute(f"create schema if not exists exported.{identifier(schema)}")
    db.execute(f"create table exported.{own} as {rows}")
    description, columns = read_comments(db, schema, name)
    kept = db.sql(f"from exported.{own}").columns
    columns = {column: text for column, text in columns.items() if column in kept}
    db.execute(comments_sql("table", f"exported.{own}", description, columns))
    is_view = db.execute(
        "from duckdb_views() where database_name = 'warehouse' and schema_name = ? and view_name = ?",
        [schema, name],
    ).fetchall()
    if query and is_view:
        db.execute(f"create or replace view warehouse.{own} as from exported.{own}")


def export_warehouse(home: Home, catalogue: Catalogue, where: Filters, path: Path) -> int:
    """Returns the number of trips in it."""
    release = usable_release(home)
    if Path(f"{path}.wal").exists():
        raise CityflowError(f"{path} is in use, or has unsaved changes: choose another name.")
    with (
        replacing_file(home, path, lambda: _is_export(path)) as draft,
        open_copy(home, release) as db,
    ):
        db.execute(f"attach {literal(draft)} as exported ({OLDEST_STORAGE})")
        queries = _narrowed(db, catalogue, where)
        relations = dict.fromkeys(("main", name) for name in queries)
        relations |= dict.fromkeys(db.execute(_RELATIONS.format("warehouse")).fetchall())
        for schema, name in relations:
            if schema not in SCHEMAS and not (schema == "main" and name in _LEFT_OUT):
                _copy(db, schema, name, queries.get(name) if schema == "main" else None)
            if name == TRIPS and not (trips := count_rows(db, f"exported.{TRIPS}")):
                raise CityflowError("No trips match these filters.")
        db.execute("use exported")
        for short, name in SHORT_NAMES.items():
            db.execute(f"create view {short} as from {name}")
        db.execute(
            f"create table {_INFO} as select ? as release, ? as filters, ? as relations",
            [
                release.id or release.name,
                "; ".join(f"{name}={','.join(values)}" for name, values in where.items()) or None,
                len(db.execute(_RELATIONS.format("exported")).fetchall()) + 1,
            ],
        )
        about = (
            "How this file was exported. The filters narrow the trips, the rollups and views of them. "
            "Only service and month narrow the audits, and other tables are of the whole release."
        )
        db.execute(comments_sql("table", _INFO, about, {}))
        db.execute("checkpoint exported; use memory; detach exported")
    return trips
