"""What the files in a folder are, as far as their names and their folders' names say."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from cityflow_assets.home.paths import Home

DATA_FILE = re.compile(r"\.(parquet|pq|[ct]sv(\.(gz|bz2|xz|zst|zip))?)$", re.IGNORECASE)
_SERVICE = re.compile(r"(?<![a-z])(yellow|green|fhvhv|fhv)(?![a-z])", re.IGNORECASE)
# An Open Data export's name ends with the day of its download, which is no month.
_MONTH = re.compile(r"(?<!\d)(20\d\d)[-_]?(0[1-9]|1[0-2])(?![-_]?\d\d(?!\d))(?!\d)")
_MONTH_OF_FOLDERS = re.compile(r"(?<!\d)(20\d\d)(?:[-_]?(?=\d\d)|/(?:\w+=)?)(0?[1-9]|1[0-2])(?!\d)")
# As Spark, Hive, Dask, DuckDB, pyarrow and BigQuery number the files of one table.
_PART = re.compile(
    r"(part|chunk)[-_.]?\d|data_\d{1,4}\.|0\d*[._]|\d{1,3}\.|[0-9a-f-]{32}", re.IGNORECASE
)
_OF_TOOLS = re.compile(
    r"\.|__MACOSX|_(SUCCESS|started|committed|temporary|delta_log|(common_|spark_)?metadata)"
    r"|split-[0-9a-f]{12}$"
)


def walk(folder: Path, links: list[Path] | None = None) -> Iterator[Path]:
    """Every file below `folder`, less hidden ones, tools' own, and those of any cityflow home inside it.

    A folder that is a link, or cannot be read, is not entered, and is added to `links`.
    """
    if folder.is_file():
        yield folder
        return
    links = [] if links is None else links
    for parent, folders, files in os.walk(
        folder, onerror=lambda it: links.append(Path(it.filename))
    ):
        if "FORMAT" in files and "locks" in folders:
            folders[:] = [
                it
                for it in folders
                if it not in (*Home.OWN_FOLDERS, "current", "site", "dbt", "locks", "kept")
            ]
            files[:] = filter(DATA_FILE.search, files)
        folders[:] = sorted(name for name in folders if not _OF_TOOLS.match(name))
        links.extend(filter(Path.is_symlink, (Path(parent, name) for name in folders)))
        yield from (Path(parent, name) for name in sorted(files) if not _OF_TOOLS.match(name))


def is_reference(path: Path) -> bool:
    """The TLC's zone lookup and monthly report, which often lie beside its trip files."""
    return bool(re.match(r"taxi[\W_]*zone|data_reports_monthly", path.name, re.IGNORECASE))


def is_part(path: Path) -> bool:
    """Whether it is one of the files of a table, so that its folders say more than its name."""
    return bool(_PART.match(path.name)) or "=" in path.parent.name


def named_month(path: Path) -> str | None:
    """The one month in `green_tripdata_2024-01.parquet`, or in `year=2024/month=1/part-0.parquet`."""
    found = [] if _PART.match(path.name) else _MONTH.findall(path.name)
    if not found and is_part(path):
        found = _MONTH_OF_FOLDERS.findall(path.parent.as_posix())[-1:]
    months = {f"{year}-{int(month):02}" for year, month in found}
    return months.pop() if len(months) == 1 else None


def named_service(path: Path) -> str | None:
    """From the file's name, or else the nearest of its folders' that has one."""
    for name in reversed(path.parts):
        if found := {it.lower() for it in _SERVICE.findall(name)}:
            return found.pop() if len(found) == 1 else None
    return None


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def name_files(paths: Sequence[Path], most: int = 3) -> str:
    more = f" and {len(paths) - most:,} more" * (len(paths) > most)
    return ", ".join(path.name for path in paths[:most]) + more
