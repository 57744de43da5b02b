"""What the files in a folder are, as far as their names say."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from cityflow_assets.home.paths import Home

DATA_FILE = re.compile(r"\.(parquet|pq|[ct]sv(\.gz|\.zip)?)$", re.IGNORECASE)
_SERVICE = re.compile(r"(?<![a-z])(yellow|green|fhvhv|fhv)(?![a-z])", re.IGNORECASE)
# An Open Data export's name ends with the day of its download, which is no month.
_MONTH = re.compile(r"(?<!\d)(20\d\d)[-_]?(0[1-9]|1[0-2])(?![-_]?\d\d(?!\d))(?!\d)")


def walk(folder: Path) -> Iterator[Path]:
    """Every file below `folder`, less hidden ones and those of any cityflow home inside it."""
    if folder.is_file():
        yield folder
    for parent, folders, files in os.walk(folder):
        if "FORMAT" in files and "locks" in folders:
            folders[:] = [name for name in folders if name not in Home.OWN_FOLDERS]
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))


def is_reference(path: Path) -> bool:
    """The TLC's zone lookup and monthly report, which often lie beside its trip files."""
    return bool(re.match(r"taxi[\W_]*zone|data_reports_monthly", path.name, re.IGNORECASE))


def named_month(path: Path) -> str | None:
    """The one month in a name such as `green_tripdata_2024-01.parquet`."""
    months = {"-".join(found) for found in _MONTH.findall(path.name)}
    return months.pop() if len(months) == 1 else None


def named_service(path: Path) -> str | None:
    return found[1].lower() if (found := _SERVICE.search(path.name)) else None


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")
