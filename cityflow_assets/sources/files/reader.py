"""Opens the source files of a month, or an export, for both engines."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.services import SERVICES
from cityflow_assets.core.text.header import read_header
from cityflow_assets.home.clocks import Clock
from cityflow_assets.sources.bike_files import read_name, unpacked
from cityflow_assets.sources.files.clock import settle_clock
from cityflow_assets.sources.files.columns import MEANINGS
from cityflow_assets.sources.files.delimited import open_delimited
from cityflow_assets.sources.files.opened import Opened
from cityflow_assets.sources.files.parquet import open_parquet, parquet_columns
from cityflow_assets.sources.files.parts import joined, require_no_overlap
from cityflow_assets.sources.files.split import service_of_rows
from cityflow_assets.sources.names import is_parquet, name_files, named_month


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Polars reads lazily, so a file can prove unreadable long after it was opened."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise CityflowError(f"{name} cannot be read: {str(error).splitlines()[0]}") from error


def column_names(path: Path) -> list[str]:
    """From the footer or the header alone."""
    return parquet_columns(path) if is_parquet(path) else read_header(path, MEANINGS).names


def open_file(path: Path, service: str | None, months: Collection[str], scratch: Path) -> Opened:
    """Its times are as it has them. Without `service`, the columns decide it."""
    with reading(path.name):
        return (open_parquet if is_parquet(path) else open_delimited)(
            path, service, months, scratch
        )


def open_alone(path: Path, scratch: Path) -> Opened:
    """For a question about one file. Times whose clock it does not show stay as the file has them."""
    month = named_month(path)
    source = open_file(path, None, [month] if month else [], scratch)
    with suppress(CityflowError):
        [source] = settle_clock([source], month, None, path.name)
    return source


def open_files(
    paths: Sequence[Path],
    service: str | None,
    months: Collection[str],
    only_month: str | None,
    scratch: Path,
    clock: Clock | None = None,
) -> Opened:
    """As one table on New York's clock. `only_month` is the one that they are named for, if any."""
    files: Iterable[Path] = paths
    is_archive = (
        service and SERVICES[service].comes_in_archives and all(read_name(it.name) for it in paths)
    )
    if is_archive and only_month:
        files = unpacked(list(paths), only_month, scratch / "unzipped")
    parts = [open_file(it, service, months, scratch / f"part-{n}") for n, it in enumerate(files)]
    name = name_files(paths)
    if len(found := {part.match.service for part in parts}) > 1:
        raise CityflowError(
            f"{name} are files of {' and '.join(sorted(found))}: give each its own folder."
        )
    parts = settle_clock(parts, only_month, clock, name)
    if len(parts) > 1 and not is_archive:
        require_no_overlap(parts, [f"{path.parent.name}/{path.name}" for path in paths])
    source = joined(parts)
    if service and "colour" in source.match.fields:
        colours = source.rows.select(service_of_rows(source).unique()).collect(engine="streaming")
        if others := {*colours.to_series()} - {service, None}:
            raise CityflowError(
                f"{name} is named {service}, and has rows of {min(others)}: take {service} out of "
                "its name and its folders', and it is split by colour."
            )
    return source
