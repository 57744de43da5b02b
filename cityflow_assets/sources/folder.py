"""A folder of files that the user already has. They are read in place, and never changed."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from cityflow_assets.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Fetched, Key
from cityflow_assets.home.settings import Scope
from cityflow_assets.home.stamps import Stamp
from cityflow_assets.sources.offers import Offer

DATA_FILE = re.compile(r"\.(parquet|pq|csv|tsv|csv\.gz|tsv\.gz)$", re.IGNORECASE)
_NAMED = re.compile(
    r"(?<![a-z])(yellow|green|fhvhv|fhv)(?![a-z]).*?(?<!\d)(20\d\d)[-_]?(0[1-9]|1[0-2])(?![-_]?\d\d)",
    re.IGNORECASE,
)


def walk(folder: Path) -> Iterator[Path]:
    """Every file below `folder`, less hidden ones and those of any cityflow home inside it."""
    if folder.is_file():
        yield folder
    for parent, folders, files in os.walk(folder):
        if "FORMAT" in files and "locks" in folders:
            folders[:] = [name for name in folders if name not in Home.OWN_FOLDERS]
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))


def named_key(path: Path) -> Key | None:
    """The service and month in a name such as `green_tripdata_2024-01.parquet`."""
    found = DATA_FILE.search(path.name) and _NAMED.search(path.name)
    return (found[1].lower(), f"{found[2]}-{found[3]}") if found else None


@dataclass(frozen=True)
class FolderSource:
    home: Home
    folder: Path

    def _files(self) -> dict[Key, list[Path]]:
        if not self.folder.exists():
            raise CityflowError(f"The source {self.folder} does not exist.")
        files: dict[Key, list[Path]] = {}
        for path in walk(self.folder):
            if key := named_key(path):
                files.setdefault(key, []).append(path)
        return files

    def offers(self, scope: Scope, held: Collection[Key]) -> dict[Key, Offer]:
        return {
            key: Offer(tuple(paths))
            for key, paths in self._files().items()
            if scope.includes(*key) or (key in held and scope.rechecks(*key))
        }

    def fetch(self, service: str, month: str, last: Fetched | None) -> Fetched | None:
        paths = self._files().get((service, month))
        if not paths:
            return None
        known = {file.file(self.home): file for file in last.files} if last else {}
        stamps = [
            known[path]
            if path in known and known[path].holds(self.home)
            else Stamp.of(self.home, path)
            for path in paths
        ]
        if len({stamp.sha256 for stamp in stamps}) > 1:
            names = " and ".join(str(path.relative_to(self.folder)) for path in paths)
            raise CityflowError(f"{names} are different files for {service} {month}: keep one.")
        return Fetched(files=stamps[:1], origin=str(paths[0]))
