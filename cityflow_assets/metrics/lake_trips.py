"""A lake file as `fct_trip` shows it, worked out again in Polars for reconcile to check dbt against."""

from pathlib import Path

import duckdb
import polars as pl

# By the side of each end: neither, the control area, or the congestion zone.
_FLOWS = ["other"] * 4 + ["away", "into", "other", "out_of", "within"]


def look_up(values: pl.Series, index: pl.Expr) -> pl.Expr:
    return index.map_batches(values.gather, values.dtype, is_elementwise=True)


def in_lake_units(sql: str) -> str:
    """A sum or difference of amounts, in cents and thousandths of a mile."""
    return sql.replace("_usd", "_cents").replace("distance_miles", "distance_millimiles")


def scan_trips(db: duckdb.DuckDBPyConnection, path: Path) -> pl.LazyFrame:
    """`db` gives the zones and the lake's columns. Dollars and miles are floats here."""
    zones = db.sql("from dim_zone order by zone_id").pl()
    columns = """select column_name from duckdb_columns()
        where database_name = current_database() and schema_name = 'lake' and table_name = 'trips'"""
    lake = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    absent = {name for (name,) in db.execute(columns).fetchall()} - set(lake.collect_schema())
    lake = lake.with_columns(
        pl.lit(None, pl.Boolean if name.startswith("is_") else pl.Int32).alias(name)
        for name in sorted(absent)
    )
    zones = zones.select(
        pl.col("borough").cast(pl.Enum(zones["borough"].unique())),
        "is_airport",
        side=2 * pl.col("is_congestion_zone").cast(pl.UInt8) + pl.col("is_congestion_control"),
    )
    pairs = zones.join(zones, how="cross", suffix="_2", maintain_order="left_right")
    flows = pl.Series(_FLOWS, dtype=pl.Enum(sorted(set(_FLOWS))))
    pickup, dropoff = (
        pl.col(f"{end}_zone_id").cast(pl.UInt32) - 1 for end in ("pickup", "dropoff")
    )
    pair, rate = pickup * len(zones) + dropoff, pl.col("rate_code")
    return lake.with_columns(
        (pl.selectors.ends_with("_cents") * 0.01).name.replace("_cents$", "_usd"),
        distance_miles=pl.col("distance_millimiles") * 0.001,
        rate_code_id=pl.when(~rate.is_between(1, 6)).then(99).otherwise(rate),
        pickup_borough=look_up(zones["borough"], pickup),
        dropoff_borough=look_up(zones["borough"], dropoff),
        is_airport_trip=look_up(pairs["is_airport"] | pairs["is_airport_2"], pair),
        congestion_flow=look_up(flows.gather(3 * pairs["side"] + pairs["side_2"]), pair),
    )
