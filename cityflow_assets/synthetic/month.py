"""One service's month, generated a row group at a time."""

import base64
import os
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.synthetic import truth
from cityflow_assets.synthetic.bikes import write_archive
from cityflow_assets.synthetic.city import City, load_city
from cityflow_assets.synthetic.clock import HOUR, at, clock_change
from cityflow_assets.synthetic.defects import plant
from cityflow_assets.synthetic.demand import hourly_rate
from cityflow_assets.synthetic.for_hire import PLACEHOLDER_DROPOFF, fhv_rows, fhvhv_rows
from cityflow_assets.synthetic.layouts import to_table
from cityflow_assets.synthetic.rides import draw_rides
from cityflow_assets.synthetic.taxi import taxi_rows

ROW_GROUP = 1 << 20
_ONE_GROUP_BEFORE = "2023-02"
"""Until then the TLC wrote each month as one row group, which must be held whole to be written."""
# An hour is never split, so a larger scale would outgrow a row group and the memory for it.
MAX_SCALE = 20
# From this size a month has every defect. In a smaller one they would swamp the trips.
_EVERY_DEFECT_FROM = 1000

_RECORDS = {"yellow": taxi_rows, "green": taxi_rows, "fhv": fhv_rows, "fhvhv": fhvhv_rows}

Group = tuple[pa.Table, Counter[str]]


def generate_month(
    service: str, month: str, folder: Path, zones: Path, scale: float = 1.0, seed: int = 0
) -> Path:
    """Write the month into `folder`, whole or not at all. `zones` holds the two zone files."""
    truth.require_month(service, month)
    if not 0 < scale <= MAX_SCALE:
        raise CityflowError(f"The scale must be above 0 and at most {MAX_SCALE}, not {scale}.")
    if seed < 0:
        raise CityflowError(f"The seed must be 0 or more, not {seed}.")

    folder.mkdir(parents=True, exist_ok=True)
    path = folder / truth.file_name(service, month)
    partial = folder / f".{path.name}.{os.getpid()}.{threading.get_ident()}.partial"
    try:
        if service == "citibike":
            write_archive(month, partial, zones, scale, seed)
        else:
            _write_parquet(service, month, partial, load_city(service, zones), scale, seed)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return path


def _write_parquet(
    service: str, month: str, path: Path, city: City, scale: float, seed: int
) -> None:
    groups = _groups(service, month, city, scale, seed)
    table, counts = next(groups)
    waiting = []
    with _writer(path, table.schema) as writer, ThreadPoolExecutor(1) as ahead:
        while True:
            following = ahead.submit(next, groups, None)
            if month >= _ONE_GROUP_BEFORE:
                writer.write_table(table, row_group_size=max(len(table), 1))
            else:
                waiting.append(table)
            if (group := following.result()) is None:
                break
            table = group[0]
            counts += group[1]
        if waiting:
            whole = pa.concat_tables(waiting)
            writer.write_table(whole, row_group_size=max(len(whole), 1))
        record = truth.Truth.of(service, month, scale, seed, counts)
        writer.add_key_value_metadata({truth.MARKER: record.to_json()})


def _writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    # Not Polars' writer: it stores doubles without the dictionaries that the TLC's files have.
    writer = pq.ParquetWriter(
        path,
        schema,
        compression="zstd",
        data_page_version="1.0",
        max_rows_per_page=ROW_GROUP,
        # Bounds on text are slow to find, and every row group has the same ones.
        write_statistics=[field.name for field in schema if not pa.types.is_dictionary(field.type)],
        store_schema=False,
    )
    # Readers must see plain text, as in the TLC's files, and not categories.
    plain = pa.schema(
        (field.name, getattr(field.type, "value_type", field.type)) for field in schema
    )
    writer.add_key_value_metadata({"ARROW:schema": base64.b64encode(plain.serialize())})
    return writer


def _groups(service: str, month: str, city: City, scale: float, seed: int) -> Iterator[Group]:
    rng = np.random.default_rng([seed, list(truth.FIRST_MONTHS).index(service), at(month)])
    trips = rng.poisson(hourly_rate(service, month, seed) * scale)
    hours = at(month) + HOUR * np.arange(len(trips))
    breaks = np.flatnonzero(np.diff((trips.cumsum() - trips) // ROW_GROUP)) + 1
    for start, end in pairwise([0, *breaks, len(trips)]):
        rides = draw_rides(rng, city, hours[start:end], trips[start:end], clock_change(month))
        rows = _RECORDS[service](rng, rides, service)
        across = rides.across_change & (rows["dropoff"] != PLACEHOLDER_DROPOFF)
        at_least = int(start == 0 and len(rides) >= _EVERY_DEFECT_FROM)
        rows, counts = plant(rng, rows, rides.plain, service, month, at_least)
        counts.update(rows=len(rows["pickup"]), clock_change=int(across.sum()))
        yield to_table(rows, service, month), counts
