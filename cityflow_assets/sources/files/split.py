"""Splits a file of many months or of both taxis into one Parquet file for each service and month."""

from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

import duckdb
import polars as pl
import pyarrow.parquet as pq

from cityflow_assets.core.engine import workspace
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import first_day
from cityflow_assets.core.sql_text import read_parquet
from cityflow_assets.home.receipts import Key, Tally
from cityflow_assets.sources.files.columns import SERVICES_OF
from cityflow_assets.sources.files.opened import FILE_ROW, UNREADABLE, Opened
from cityflow_assets.sources.files.totals import count_source
from cityflow_assets.synthetic.truth import MARKER

_OTHER = ("other", "")


def service_of_rows(source: Opened) -> pl.Expr:
    """What each row's colour says, if the file has one. It is NULL where that is empty."""
    if "colour" not in source.match.fields:
        return pl.lit(source.match.service)
    colour = source.column("colour").cast(pl.String).str.to_lowercase()
    known = colour.str.extract(f"({'|'.join(SERVICES_OF['colour'])})")
    return pl.when(colour != "").then(known.fill_null("another service"))


def split_file(
    source: Opened, name: str, months: Collection[str], only_month: str | None, scratch: Path
) -> tuple[dict[Key, Path], dict[Key, int]]:
    """A file for each service and each of `months` that has rows, and the count of rows in every one.

    Every row of a file that is named for a month is in that `only_month`. Otherwise a row with no
    pickup goes with the row above it, and is quarantined there.
    """
    schema = source.rows.collect_schema()
    columns = [name for name in schema if name in (*source.match.columns, UNREADABLE)]
    pickup = source.column("pickup_at").cast(pl.Date).dt.month_start()
    unreadable = pl.col(UNREADABLE).is_not_null() if UNREADABLE in schema else pl.lit(False)
    rows = source.rows.with_row_index(FILE_ROW).select(
        pl.selectors.by_name(*columns, FILE_ROW),
        _service=service_of_rows(source).fill_null(pl.when(~unreadable).then(pl.lit("no service"))),
        _month=pl.lit(first_day(only_month)) if only_month else pickup,
    )
    counts: Counter[Key] = Counter()
    writers: dict[Key, pq.ParquetWriter] = {}
    keys = pl.col("_service", "_month")
    above = rows.collect_schema().to_frame()
    with ExitStack() as stack:
        for batch in rows.collect_batches(chunk_size=500_000):
            batch = above.vstack(batch).with_columns(keys.forward_fill().backward_fill())[
                len(above) :
            ]
            above = batch.tail(1)
            groups = batch.partition_by("_service", "_month", as_dict=True, include_key=False)
            for (service, start), group in groups.items():
                key = (str(service), start.isoformat()[:7] if start else "no month")
                counts[key] += len(group)
                is_kept = key[1] in months and service in (
                    source.match.service,
                    *SERVICES_OF["colour"],
                )
                key, table = key if is_kept else _OTHER, group.to_arrow()
                if key not in writers:
                    marked = table.schema.with_metadata(
                        {MARKER: "split"} if source.synthetic else {}
                    )
                    path = scratch / f"{'.'.join(key)}.parquet"
                    writers[key] = stack.enter_context(
                        pq.ParquetWriter(path, marked, compression="zstd")
                    )
                writers[key].write_table(table)
    parts = {key: scratch / f"{'.'.join(key)}.parquet" for key in writers}
    with workspace(duckdb.connect, scratch) as db:
        whole = count_source(db, source.sql, source.match)
        split = count_source(db, read_parquet(parts.values()), source.match) if parts else Tally()
    if whole != split:
        raise CityflowError(f"{name} has {whole}, and its months add up to {split}.")
    return {key: part for key, part in parts.items() if key != _OTHER}, dict(counts)
