"""Refuses a download that would fill the disk, and deletes one that is no longer needed."""

import shutil
from contextlib import suppress

from cityflow_assets.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Build, read_receipt
from cityflow_assets.ingest.rules import rules_version
from cityflow_assets.sources.bike_files import months_in

LAKE_BYTES_PER_SOURCE_BYTE = 1.2


def require_room(home: Home, sizes: list[int], keep_raw: bool = True) -> None:
    raw = sum(sizes) if keep_raw else 2 * max(sizes)
    needed = raw + LAKE_BYTES_PER_SOURCE_BYTE * sum(sizes)
    if needed > (free := shutil.disk_usage(home.root).free):
        raise CityflowError(
            f"This needs about {needed / 1e9:,.1f} GB, and the disk of {home.root} has "
            f"{free / 1e9:,.1f} GB free: ask for fewer months, or set keep_raw = false."
        )


def discard_raw(home: Home, build: Build) -> None:
    """Delete the home's copies of a committed month's files. A year's zip waits for all its months."""

    def is_built(month: str, sha256: str) -> bool:
        done = read_receipt(home, build.service, month).committed
        rules = rules_version(build.service)
        return done is not None and sha256 in done.fetched.sha256 and done.rules_version == rules

    for file in build.fetched.files:
        if (path := file.file(home)).is_relative_to(home.raw):
            with suppress(FileNotFoundError):
                if all(is_built(month, file.sha256) for month in months_in(path)):
                    path.unlink()
