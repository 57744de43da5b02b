"""What every source provides: the files that it offers, and a way to fetch one."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Fetched, Key
from cityflow_assets.home.settings import Scope


@dataclass(frozen=True)
class Offer:
    """A source has this service-month. Files on this machine have `paths`, and others a `tag`."""

    paths: tuple[Path, ...] = ()
    tag: str | None = None
    download_bytes: int = 0

    def matches(self, home: Home, fetched: Fetched) -> bool:
        if self.tag:
            return self.tag == fetched.tag
        return all(
            any(it.holds(home, path) for it in fetched.files) for path in self.paths
        ) and all(any(it.holds(home, path) for path in self.paths) for it in fetched.files)


class Source(Protocol):
    def offers(self, scope: Scope, held: Collection[Key]) -> dict[Key, Offer]:
        """What it has in `scope`, given the service-months that the home has receipts of."""

    def fetch(self, service: str, month: str, last: Fetched | None) -> Fetched | None:
        """The files on this machine, reusing `last` if it still holds. None if it has none."""
