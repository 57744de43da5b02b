"""Deletes the source files that a home with `keep_raw = false` no longer needs."""

from contextlib import suppress

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Build, read_receipt
from cityflow_assets.ingest.rules import has_current_rules
from cityflow_assets.sources.bike_files import months_in


def discard_raw(home: Home, build: Build) -> None:
    """Delete the home's copies of a committed month's files. A year's zip waits for all its months."""

    def is_built(month: str, sha256: str) -> bool:
        done = read_receipt(home, build.service, month).committed
        return done is not None and sha256 in done.fetched.sha256 and has_current_rules(done)

    for file in build.fetched.files:
        if build.fetched.is_ours(home, file) and (path := file.file(home)).exists():
            with suppress(FileNotFoundError, CityflowError):
                if all(is_built(month, file.sha256) for month in months_in(path)):
                    path.unlink()
