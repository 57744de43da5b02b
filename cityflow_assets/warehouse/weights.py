"""An odd 64-bit weight for each component, and for each value of each dimension."""

import random
import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
import numpy.typing as npt
import polars as pl

from cityflow_assets.warehouse.lake_trips import Lake, lake_columns

Array = npt.NDArray[Any]

# Lake columns whose values are whole numbers from 0 to less than this.
_RANGES = {
    "pickup_date": 2**15,
    "pickup_hour": 24,
    "pickup_zone_id": 266,
    "dropoff_zone_id": 266,
    "duration_seconds": 2**15,
    "wait_seconds": 2**13,
    "distance_millimiles": 2**19,
    "fare_cents": 2**19,
}
_LARGEST_TABLE = 2**20


@cache
def weight(name: str) -> int:
    return random.Random(name).getrandbits(64) | 1


def hashed(value: pl.Expr, dimension: str) -> pl.Expr:
    return value.to_physical().hash(weight(dimension)) | 1


@dataclass(frozen=True)
class Weights:
    """One dimension's weight for each trip: `read` itself, or the entry of `table` that it names."""

    value_type: pl.DataType
    read: pl.Expr
    table: Array | None = None


@lru_cache(64)
def _tabulated(lake: Lake, name: str, sql: str) -> Weights | None:
    """Working out a dimension once for each possible value is far quicker than for each trip."""
    used = {it for word in re.findall(r"\w+", sql.lower()) for it in lake_columns(word)}
    columns = sorted(used.intersection(lake.columns))
    if not columns or not _RANGES.keys() >= {*columns}:
        return None
    sizes = [_RANGES[it] + 1 for it in columns]
    if np.prod(sizes, dtype=float) > _LARGEST_TABLE:
        return None
    # Place 0 is NULL's.
    places = dict(zip(columns, map(np.ravel, np.indices(sizes, np.int32)), strict=True))
    rows = pl.LazyFrame(places).select(
        pl.when(pl.col(it) > 0).then(pl.col(it) - 1) for it in columns
    )
    rows = lake.as_trips(rows.cast({pl.selectors.matches("_date$"): pl.Date}))
    trips = rows.select(pl.selectors.by_name(re.findall(r"\w+", sql.lower()), require_all=False))
    values = lake.db.from_arrow(trips.collect().to_arrow()).select(f"{sql} as value").pl()
    place = pl.lit(0, pl.Int32)
    for column, size in zip(columns, sizes, strict=True):
        place = place * size + (pl.col(column).cast(pl.Int32) + 1).fill_null(0)
    table = values.select(hashed(pl.col("value"), name)).to_series().to_numpy()
    return Weights(values["value"].dtype, place.alias(" ".join(columns)), table)


def dimension_weights(lake: Lake, trips: pl.LazyFrame, name: str, sql: str) -> Weights:
    if tabulated := _tabulated(lake, name, sql):
        return tabulated
    value = pl.sql_expr(sql)
    return Weights(
        trips.select(value).collect_schema().dtypes()[0], hashed(value, name).alias(name)
    )
