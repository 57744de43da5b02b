"""A lake file as `fct_trip` shows it, worked out again in Polars for reconcile to check dbt against."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import duckdb
import polars as pl

Zone = tuple[int, str, bool, int]
"""Its id, its borough, whether it is an airport, and its side of the congestion zone."""

# By the side of each end: neither, the control area, or the congestion zone.
_FLOWS = ["other"] * 4 + ["away", "into", "other", "out_of", "within"]
_ENDS = ("pickup_zone_id", "dropoff_zone_id")
_DERIVED_FROM = {
    "pickup_borough": _ENDS[:1],
    "dropoff_borough": _ENDS[1:],
    "is_airport_trip": _ENDS,
    "congestion_flow": _ENDS,
    "rate_code_id": ("rate_code",),
}


def in_lake_units(sql: str) -> str:
    """A sum or difference of amounts, in cents and thousandths of a mile."""
    return sql.replace("_usd", "_cents").replace("distance_miles", "distance_millimiles")


def lake_columns(column: str) -> tuple[str, ...]:
    """Those that a column of `fct_trip` follows from."""
    return _DERIVED_FROM.get(column, (in_lake_units(column),))


@cache
def _absent(name: str) -> pl.Expr:
    return pl.lit(None, pl.Boolean if name.startswith("is_") else pl.Int32).alias(name)


@cache
def _derived(zones: tuple[Zone, ...]) -> list[pl.Expr]:
    ids, boroughs, is_airport, sides = map(pl.Series, zip(*zones, strict=True))
    pickup, dropoff = map(pl.col, _ENDS)
    start, end = (it.replace_strict(ids, sides, default=None) for it in (pickup, dropoff))
    rate = pl.col("rate_code")
    named = {
        "distance_miles": pl.col("distance_millimiles") * 0.001,
        "rate_code_id": pl.when(~rate.is_between(1, 6)).then(99).otherwise(rate),
        "pickup_borough": pickup.replace_strict(ids, boroughs, default=None),
        "dropoff_borough": dropoff.replace_strict(ids, boroughs, default=None),
        "is_airport_trip": pl.any_horizontal(
            False, *(it == zone for it in (pickup, dropoff) for zone in ids.filter(is_airport))
        ),
        "congestion_flow": (3 * start + end).replace_strict(dict(enumerate(_FLOWS)), default=None),
    }
    dollars = (pl.selectors.ends_with("_cents") * 0.01).name.replace("_cents$", "_usd")
    return [dollars, *(value.alias(name) for name, value in named.items())]


@dataclass(frozen=True)
class Lake:
    """What a database knows of every lake file: the columns that one may have, and the zones."""

    db: duckdb.DuckDBPyConnection = field(compare=False)
    columns: tuple[str, ...]
    zones: tuple[Zone, ...]

    @classmethod
    def of(cls, db: duckdb.DuckDBPyConnection) -> "Lake":
        zones = """select zone_id, borough, is_airport,
            2 * is_congestion_zone::int + is_congestion_control::int from dim_zone order by 1"""
        columns = """select column_name from duckdb_columns() where database_name = current_database()
            and schema_name = 'lake' and table_name = 'trips' order by 1"""
        names = tuple(name for (name,) in db.execute(columns).fetchall())
        return cls(db, names, tuple(db.execute(zones).fetchall()))

    def scan(self, path: Path) -> pl.LazyFrame:
        return self.as_trips(pl.scan_parquet(path, glob=False, hive_partitioning=False))

    def as_trips(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Dollars and miles are floats here."""
        present = set(rows.collect_schema())
        rows = rows.with_columns(_absent(name) for name in self.columns if name not in present)
        return rows.with_columns(_derived(self.zones))
