"""Writes a trips file: every column of the lake, encoded but not compressed.

Compression makes a file a twentieth smaller, and every query a third to two thirds slower.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from cityflow_assets.ingest.lake_columns import COLUMNS, OF_ZONES

ROW_GROUP = 245_760
_PAGE = 61_440

_TEXT = pa.dictionary(pa.uint8(), pa.string())
_TYPES = {
    "tinyint": pa.int8(),
    "smallint": pa.int16(),
    "integer": pa.int32(),
    "double": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("ms"),
    "dollars": pa.decimal64(13, 2),
    "miles": pa.decimal64(14, 3),
    "varchar": pa.large_string(),
}
_NEVER_NULL = (
    "source_row",
    "pickup_zone_id",
    "dropoff_zone_id",
    "pickup_at",
    "pickup_date",
    "pickup_hour",
    "operator",
    "payment_type",
    *OF_ZONES,
)
# These have too many values for a dictionary to pay. As differences they are as small, and quicker.
_VARIED = """source_row pickup_at dropoff_at duration_seconds wait_seconds on_scene_seconds distance_miles
    fare_usd total_usd driver_pay_usd sales_tax_usd black_car_fund_usd""".split()  # noqa: SIM905
_TRIP_TYPES = {1: "street_hail", 2: "dispatch"}
# A row for each side of the pickup, and a column for each side of the dropoff: neither, control, zone.
_FLOWS = ["other", "other", "other", "other", "away", "into", "other", "out_of", "within"]


def lake_name(column: str) -> str:
    """What a column that the rules work on is called in the lake."""
    renamed = {"distance_millimiles": "distance_miles", "rate_code": "rate_code_id"}
    return renamed.get(column) or column.replace("_cents", "_usd")


def as_lake_columns(trips: pl.LazyFrame) -> pl.LazyFrame:
    """From the columns that the rules work on. Amounts stay whole numbers of their smallest unit."""
    rate, names = pl.col("rate_code"), trips.collect_schema().names()
    decoded = {
        "rate_code": pl.when(~rate.is_between(1, 6)).then(99).otherwise(rate),
        "trip_type": pl.col("trip_type").replace_strict(
            _TRIP_TYPES, default=None, return_dtype=pl.Enum(_TRIP_TYPES.values())
        ),
    }
    return trips.select(decoded.get(name, pl.col(name)).alias(lake_name(name)) for name in names)


def _zone_columns(zones: pl.DataFrame) -> Callable[[pl.DataFrame], list[pl.Series]]:
    by_id = zones[[0, *range(len(zones))]]  # A zone's id is then its position.
    boroughs = by_id["borough"].cast(pl.Enum(by_id["borough"].unique().sort()))
    sides = 2 * by_id["is_congestion_zone"].cast(pl.UInt32) + by_id["is_congestion_control"].cast(
        pl.UInt32
    )
    flows = pl.Series("congestion_flow", _FLOWS, pl.Enum(sorted({*_FLOWS})))

    def look_up(trips: pl.DataFrame) -> list[pl.Series]:
        start, end = (trips[f"{it}_zone_id"].cast(pl.UInt32) for it in ("pickup", "dropoff"))
        return [
            boroughs.gather(start).alias("pickup_borough"),
            boroughs.gather(end).alias("dropoff_borough"),
            (by_id["is_airport"].gather(start) | by_id["is_airport"].gather(end)).alias(
                "is_airport_trip"
            ),
            flows.gather(3 * sides.gather(start) + sides.gather(end)),
        ]

    return look_up


def _array(column: pl.Series, kind: pa.DataType) -> pa.Array:
    column = column.rechunk()
    if pa.types.is_decimal(kind):
        return column.to_physical().cast(pl.Int64).to_arrow().view(kind)
    return column.to_arrow().cast(kind)


@contextmanager
def trips_writer(
    path: Path, given: pl.Schema, zones: pl.DataFrame
) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Yields a function that adds some trips. A column that is not `given` is written as NULL."""
    look_up, empty = _zone_columns(zones), given.to_frame()
    present = empty.with_columns(look_up(empty)).schema
    # Text that is already coded, or absent, is far quicker to write as a dictionary.
    schema = pa.schema(
        pa.field(
            name,
            _TEXT if kind == "varchar" and present.get(name, pl.Enum) == pl.Enum else _TYPES[kind],
            nullable=name not in _NEVER_NULL,
        )
        for name, kind in COLUMNS.items()
    )
    with pq.ParquetWriter(
        path,
        schema,
        compression="none",
        use_dictionary=[
            name for name, kind in COLUMNS.items() if name not in _VARIED and kind != "boolean"
        ],
        column_encoding=dict.fromkeys(_VARIED, "DELTA_BINARY_PACKED"),
        write_batch_size=_PAGE,
        max_rows_per_page=_PAGE,
        store_decimal_as_integer=True,
        store_schema=False,  # Every reader then sees plain text and decimals.
    ) as writer:
        waiting = empty

        def write_group(trips: pl.DataFrame) -> None:
            trips = trips.with_columns(look_up(trips))
            arrays = [
                _array(trips[it.name], it.type)
                if it.name in present
                else pa.nulls(len(trips), it.type)
                for it in schema
            ]
            writer.write_table(pa.table(arrays, schema=schema))

        def write(trips: pl.DataFrame) -> None:
            nonlocal waiting
            waiting = waiting.vstack(trips)
            while len(waiting) >= ROW_GROUP:
                write_group(waiting[:ROW_GROUP])
                waiting = waiting[ROW_GROUP:]

        yield write
        if len(waiting):  # An empty row group has no statistics, and the audit reads them.
            write_group(waiting)
