"""Opens a source file for both engines."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.services import SERVICES
from cityflow_assets.core.sql_text import read_parquet
from cityflow_assets.core.text.header import read_header
from cityflow_assets.core.text.times import TIME, choose_reading
from cityflow_assets.sources.bike_files import unpacked
from cityflow_assets.sources.files.delimited import open_delimited
from cityflow_assets.sources.files.layouts import FIELDS, KNOWN_COLUMNS, Match, recognise
from cityflow_assets.sources.files.opened import FILE_ROW, SAMPLE_ROWS, UNREADABLE, Opened
from cityflow_assets.sources.names import is_parquet
from cityflow_assets.synthetic.truth import MARKER

LARGEST_ROW_GROUP = 2_500_000


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Polars reads lazily, so a file can prove unreadable long after it was opened."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise CityflowError(f"{name} cannot be read: {str(error).splitlines()[0]}") from error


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


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def column_names(path: Path) -> list[str]:
    """From the footer or the header alone."""
    if not is_parquet(path):
        return read_header(path, KNOWN_COLUMNS).names
    parquet_metadata(path)
    return [it for it in _scan(path).collect_schema() if it not in (UNREADABLE, FILE_ROW)]


def _in_small_groups(path: Path, scratch: Path) -> Path:
    """Polars decodes a whole row group at once, and an older month of the TLC's is a single one."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(path, pre_buffer=False, buffer_size=2**20)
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
    except (pa.ArrowException, OSError) as error:
        if getattr(
            error, "errno", None
        ):  # Such as a full disk, for which the file is not to blame.
            raise
        raise CityflowError(f"{path.name} cannot be read: {str(error).splitlines()[0]}") from None
    return copy


def _open_parquet(
    path: Path, service: str | None, months: Collection[str], scratch: Path
) -> Opened:
    match = recognise(column_names(path), path.name, service)
    rows = _scan(_in_small_groups(path, scratch))
    schema = rows.collect_schema()
    # Times that are text, or have a time zone, are read into columns beside the file's own.
    odd = {
        field: name
        for field, name in match.fields.items()
        if FIELDS[field] == "time"
        and (schema[name] == pl.String or getattr(schema[name], "time_zone", None))
    }
    if odd:
        step = rows.select(pl.len()).collect().item() // SAMPLE_ROWS + 1
        first = pl.selectors.by_name(odd.get("pickup_at") or next(iter(odd.values())))
        sample = rows.select(first).gather_every(step).collect(engine="streaming").to_series()
        reading = choose_reading(sample, months, path.name)
        read = {field: f"{name} as read" for field, name in odd.items()}
        rows = rows.with_columns(
            pl.selectors.by_name(name)
            .as_expr()
            .map_batches(reading.parse, TIME, is_elementwise=True)
            .alias(read[field])
            for field, name in odd.items()
        )
        match = replace(match, fields=match.fields | read)
    return Opened(rows, read_parquet([path]), match, MARKER in parquet_metadata(path))


def _open_file(path: Path, service: str | None, months: Collection[str], scratch: Path) -> Opened:
    if is_parquet(path):
        return _open_parquet(path, service, months, scratch)
    return open_delimited(path, service, months, scratch)


def _joined(parts: list[Opened]) -> Opened:
    """One month's parts, in order. They may differ in layout: a field keeps its first spelling."""
    if len(parts) == 1:
        return parts[0]
    if len({part.synthetic for part in parts}) > 1:
        raise CityflowError("Some parts of this month are generated, and some real: keep one kind.")
    fields: dict[str, str] = {}
    frames = []
    for part in parts:
        names = {it: fields.setdefault(field, it) for field, it in part.match.fields.items()}
        kept = [*names, *part.match.unknown, UNREADABLE]
        frames.append(part.rows.select(pl.selectors.by_name(kept, require_all=False)).rename(names))
    unknown = [*dict.fromkeys(name for part in parts for name in part.match.unknown)]
    layouts = "+".join(dict.fromkeys(part.match.layout.name for part in parts))
    layout = replace(parts[0].match.layout, name=layouts)
    return Opened(
        pl.concat(frames, how="diagonal_relaxed", parallel=False),
        f"({' union all '.join(f'select null from {part.sql}' for part in parts)})",
        Match(layout, fields, unknown, [*dict.fromkeys([*fields.values(), *unknown])]),
        parts[0].synthetic,
    )


def open_source(
    paths: list[Path], service: str | None, months: Collection[str], scratch: Path
) -> Opened:
    """`months` are those that the trips should be in. Without `service`, the columns decide it."""
    if not (service and SERVICES[service].comes_in_archives):
        [path] = paths
        return _open_file(path, service, months, scratch / "text")
    [month] = months
    parts = enumerate(unpacked(paths, month, scratch / "unzipped"))
    return _joined([_open_file(it, service, months, scratch / f"text-{n}") for n, it in parts])
