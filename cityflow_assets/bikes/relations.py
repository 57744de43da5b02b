"""Gives a database the simulated rides, and the feed's stations."""

import duckdb

from cityflow_assets.bikes.files import BikeFiles, replacing
from cityflow_assets.core.sql_text import read_parquet
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import WAREHOUSE, current_release


def add_unreleased(db: duckdb.DuckDBPyConnection, home: Home) -> None:
    """A home with no real trips has no release, and dbt has never run: these stand in for it."""
    files = BikeFiles(home)
    if files.sim_trips.exists():
        db.execute(
            f"""create view sim_trips as from {read_parquet([files.sim_trips])};
            create view dim_station as select distinct on (station_id) * exclude (feed_id)
            from {read_parquet([files.stations])} order by station_id, capacity desc"""
        )


def link_warehouse(home: Home) -> None:
    """Until a release takes its place, the home's warehouse holds the simulated rides alone."""
    with home.lock("release"):
        if current_release(home) is None:
            path = BikeFiles(home).sim_trips.with_name(WAREHOUSE)
            with replacing(path) as draft, duckdb.connect(draft) as db:
                add_unreleased(db, home)
            with replacing(home.root / WAREHOUSE) as link:
                link.symlink_to(path.relative_to(home.root))
