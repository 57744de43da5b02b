"""How a trips file is encoded. Polars would give a dictionary even to times, at twice the size."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

ROW_GROUP = 122_880

_NEVER_NULL = [
    "service",
    "source_month",
    "source_row",
    "operator",
    "payment_type",
    "pickup_zone_id",
    "dropoff_zone_id",
    "pickup_at",
    "pickup_date",
    "pickup_hour",
]
# These are packed as differences, which leaves nothing for zstd to find.
_VARIED = [
    "source_row",
    "pickup_at",
    "distance_millimiles",
    "duration_seconds",
    "wait_seconds",
    "on_scene_seconds",
    "fare_cents",
    "total_cents",
    "driver_pay_cents",
    "sales_tax_cents",
    "black_car_fund_cents",
]


@contextmanager
def trips_writer(path: Path, columns: pl.Schema) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Yields a function that adds some trips. Row groups are cut from them without a copy."""
    fields = columns.to_frame().to_arrow().schema
    schema = pa.schema(it.with_nullable(it.name not in _NEVER_NULL) for it in fields)
    alike = [name for name in columns if name not in _VARIED]
    flags = {name: "PLAIN" for name, kind in columns.items() if kind == pl.Boolean}
    with pq.ParquetWriter(
        path,
        schema,
        use_dictionary=[name for name in alike if name not in flags],
        compression=dict.fromkeys(alike, "zstd"),
        column_encoding=dict.fromkeys(_VARIED, "DELTA_BINARY_PACKED") | flags,
        write_batch_size=ROW_GROUP,
        max_rows_per_page=ROW_GROUP,
    ) as writer:
        held = schema.empty_table()

        def write(trips: pl.DataFrame) -> None:
            nonlocal held
            held = pa.concat_tables([held, pa.table(trips.to_arrow().columns, schema=schema)])
            while len(held) >= ROW_GROUP:
                writer.write_table(held[:ROW_GROUP])
                held = held[ROW_GROUP:]

        yield write
        if len(held):  # An empty row group has no statistics, and the audit reads them.
            writer.write_table(held)
