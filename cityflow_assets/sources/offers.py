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
    split: frozenset[str] = frozenset()
    """The hashes of its parts of exports."""
    tag: str | None = None
    download_bytes: int = 0

    def _held(self, home: Home, fetched: Fetched) -> set[str | None]:
        """The hash of each file on offer, or None for one that was not fetched."""
        hashes = {it.sha256 for it in fetched.files}
        found: set[str | None] = {it if it in hashes else None for it in self.split}
        for path in self.paths:
            # Trying another file's stamp on it may mean hashing it, so its own goes first.
            stamps = sorted(fetched.files, key=lambda it: not str(path).endswith(it.path))
            found.add(next((it.sha256 for it in stamps if it.holds(home, path)), None))
        return found

    def matches(self, home: Home, fetched: Fetched) -> bool:
        if self.tag:
            return self.tag == fetched.tag
        return self._held(home, fetched) == {it.sha256 for it in fetched.files}

    def is_part_of(self, home: Home, fetched: Fetched) -> bool:
        """Whether some of these files have gone, and nothing else has changed."""
        hashes = {it.sha256 for it in fetched.files}
        return not self.tag and len(hashes) > 1 and self._held(home, fetched) < hashes


class Source(Protocol):
    def offers(self, scope: Scope, held: Collection[Key]) -> dict[Key, Offer]:
        """What it has in `scope`, given the service-months that the home has receipts of."""

    def fetch(self, service: str, month: str, last: Fetched | None) -> Fetched | None:
        """The files on this machine, reusing `last` if it still holds. None if it has none."""
