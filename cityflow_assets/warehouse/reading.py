"""Opens the current release for questions."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from cityflow_assets.core.engine import open_database
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import CATALOG, usable_release
from cityflow_assets.warehouse.metrics.catalogue import FILE, Catalogue, parse_catalogue

_FOR_FORMAT_1 = """create temp view mart_days as select service, source_month, date_day as date,
        true as is_covered from mart_source_audit inner join dim_date on month_start = source_month;
    create temp view dim_station_month as select station_id, last_month as month, station_id as dock_id
        from dim_station"""


@contextmanager
def open_warehouse(home: Home) -> Iterator[tuple[duckdb.DuckDBPyConnection, Catalogue]]:
    """The warehouse, and the metrics as they were defined when it was released."""
    folder = usable_release(home).folder(home)
    with open_database(folder / CATALOG) as db:
        if not db.execute("from duckdb_tables() where table_name = 'mart_days'").fetchall():
            db.execute(_FOR_FORMAT_1)
        yield db, parse_catalogue((folder / FILE).read_text("utf-8-sig"))
