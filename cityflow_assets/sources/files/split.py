"""Splits a file of many months, such as an Open Data export, into one Parquet file for each."""

from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

import duckdb
import polars as pl
import pyarrow.parquet as pq

from cityflow_assets.core.engine import workspace
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.sql_text import read_parquet
from cityflow_assets.sources.files.opened import FILE_ROW, UNREADABLE
from cityflow_assets.sources.files.reader import open_source
from cityflow_assets.sources.files.totals import count_source
from cityflow_assets.synthetic.truth import MARKER

_OTHER = "other"


def split_by_month(
    path: Path, months: Collection[str], scratch: Path
) -> tuple[dict[str, Path], dict[str, int]]:
    """A file for each of `months` that has rows, and the count of rows in every month.

    A row with no pickup goes with the row above it, and is quarantined in that month.
    """
    source = open_source([path], None, months, scratch)
    schema = source.rows.collect_schema()
    columns = [name for name in schema if name in (*source.match.columns, UNREADABLE)]
    pickup = pl.selectors.by_name(source.match.fields["pickup_at"]).as_expr()
    rows = source.rows.with_row_index(FILE_ROW).select(
        pl.selectors.by_name(*columns, FILE_ROW),
        pickup.cast(pl.Date).dt.month_start().alias("_month"),
    )
    counts: Counter[str] = Counter()
    writers: dict[str, pq.ParquetWriter] = {}
    above = None
    with ExitStack() as stack:
        for batch in rows.collect_batches(chunk_size=500_000):
            filled = batch["_month"].forward_fill()
            filled = filled.fill_null(above) if above else filled.backward_fill()
            above = filled[-1] if len(filled) else above
            groups = batch.with_columns(filled).partition_by(
                "_month", as_dict=True, include_key=False
            )
            for (start,), group in groups.items():
                month = start.isoformat()[:7] if start else "no month"
                counts[month] += len(group)
                name, table = month if month in months else _OTHER, group.to_arrow()
                if name not in writers:
                    marked = table.schema.with_metadata(
                        {MARKER: "split"} if source.synthetic else {}
                    )
                    writer = pq.ParquetWriter(
                        scratch / f"{name}.parquet", marked, compression="zstd"
                    )
                    writers[name] = stack.enter_context(writer)
                writers[name].write_table(table)
    parts = {name: scratch / f"{name}.parquet" for name in writers}
    if not parts:
        raise CityflowError(f"{path.name} has no rows.")
    with workspace(duckdb.connect, scratch) as db:
        whole = count_source(db, source.sql, source.match)
        split = count_source(db, read_parquet(parts.values()), source.match)
    if whole != split:
        raise CityflowError(f"{path.name} has {whole}, and its months add up to {split}.")
    return {name: part for name, part in parts.items() if name != _OTHER}, dict(counts)
