"""Opens a Parquet file, whose rows may also take values from the names of its folders."""

from collections.abc import Collection
from pathlib import Path
from urllib.parse import unquote

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.sql_text import read_parquet
from cityflow_assets.core.text.header import plain
from cityflow_assets.sources.files.columns import FIELDS, MEANINGS
from cityflow_assets.sources.files.layouts import recognise
from cityflow_assets.sources.files.opened import FILE_ROW, SAMPLE_ROWS, UNREADABLE, Opened, scan
from cityflow_assets.sources.files.values import with_values
from cityflow_assets.synthetic.truth import MARKER

LARGEST_ROW_GROUP = 2_500_000


def parquet_metadata(path: Path, name: str | None = None) -> dict[str, str]:
    """A Parquet file's key-value metadata, or the reason why it is not a whole Parquet file."""
    try:
        return pl.read_parquet_metadata(path.open("rb"))
    except (pl.exceptions.PolarsError, OSError):
        with path.open("rb") as file:
            start = file.read(256).lstrip()
        if not start:
            cause = "is empty"
        elif start.startswith(b"<"):
            cause = "is a web page, not Parquet"
        elif start.startswith(b"PAR1"):
            cause = "is cut short or damaged: its Parquet footer cannot be read"
        else:
            cause = "is not a Parquet file"
        raise CityflowError(f"{name or path.name} {cause}.") from None


def _in_folders(path: Path, columns: Collection[str]) -> dict[str, str | None]:
    """Hive takes a column out of the files, and puts it in a folder such as `payment_type=1`."""
    held = {MEANINGS.get(plain(name)) for name in columns}
    return {
        name: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, is_pair, value in (it.partition("=") for it in path.parent.parts)
        if is_pair and (field := MEANINGS.get(plain(name))) and field not in held
        if FIELDS[field] not in ("time", "money")
    }


def parquet_columns(path: Path) -> list[str]:
    parquet_metadata(path)
    names = [it for it in scan(path).collect_schema() if it not in (UNREADABLE, FILE_ROW)]
    return [*names, *_in_folders(path, names)]


def _in_small_groups(path: Path, file: pq.ParquetFile, scratch: Path) -> Path:
    """Polars decodes a whole row group at once, and an older month of the TLC's is a single one."""
    groups = (file.metadata.row_group(it).num_rows for it in range(file.num_row_groups))
    if max(groups, default=0) <= LARGEST_ROW_GROUP:
        return path
    scratch.mkdir(parents=True, exist_ok=True)
    copy = scratch / "regrouped.parquet"
    with pq.ParquetWriter(
        copy, file.schema_arrow, compression="lz4", use_dictionary=False, write_statistics=False
    ) as writer:
        for batch in file.iter_batches(SAMPLE_ROWS, use_threads=False):
            writer.write_batch(batch)
    return copy


def open_parquet(path: Path, service: str | None, months: Collection[str], scratch: Path) -> Opened:
    match = recognise(parquet_columns(path), path.name, service)
    try:
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=2**20) as file:
            rows, count = scan(_in_small_groups(path, file, scratch)), file.metadata.num_rows
            # Spark's older type for times is meant for UTC's, though it carries no label.
            instants = [it.name for it in file.schema if it.physical_type == "INT96"]
    except (pa.ArrowException, OSError) as error:
        if getattr(
            error, "errno", None
        ):  # Such as a full disk, for which the file is not to blame.
            raise
        raise CityflowError(f"{path.name} cannot be read: {str(error).splitlines()[0]}") from None
    added = _in_folders(path, rows.collect_schema())
    rows = rows.with_columns(pl.lit(it, pl.String).alias(name) for name, it in added.items())
    synthetic, is_labelled = MARKER in parquet_metadata(path), match.fields["pickup_at"] in instants
    source = Opened(rows, read_parquet([path]), match, synthetic, is_labelled)
    return with_values(source, count, months, path.name, scratch)
