"""What a release says about itself. Reading it is cheap, as every query does so."""

import json
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home, write_atomically

WAREHOUSE = "warehouse.duckdb"
CATALOG = "catalog.duckdb"
"""A copy of the warehouse for cityflow's own use, since an analyst's client may lock the other."""

KEPT = "KEPT"
"""In a release's folder, a file that says why it is kept though nobody has pinned it."""
PINS = "pins"
"""In a release's folder, an empty file for each name that it is pinned under."""

SHORT_NAMES = {"trips": "fct_trip", "zones": "dim_zone"}

SYNTHETIC_NOTE = "Synthetic data: these trips were generated, and are not New York's."


@dataclass(frozen=True)
class Release:
    name: str
    """Its number in this home."""
    inputs: str
    """A digest of everything that would make another release due."""
    created_at: str
    synthetic: bool
    home: str
    """Where the home was. The warehouse's views name their files in full."""
    warnings: list[str]
    id: str | None = None
    """Follows from its inputs alone, so it is the same in any home. None in format 1."""
    citation: str | None = None

    @property
    def title(self) -> str:
        return f"{self.name} ({self.id})" if self.id else self.name

    def folder(self, home: Home) -> Path:
        return home.releases / self.name

    def write(self, folder: Path) -> None:
        write_atomically(folder / "release.json", json.dumps(asdict(self)))

    def pins(self, home: Home) -> list[str]:
        return sorted(path.name for path in (self.folder(home) / PINS).glob("*"))

    def lacks(self, home: Home) -> list[str]:
        """The entrances to it that someone has deleted."""
        names = (WAREHOUSE, "site", f"current/{CATALOG}")
        return [name for name in names if not (home.root / name).exists()]

    def mark_damaged(self, home: Home) -> None:
        """The next build then replaces it."""
        (self.folder(home) / "DAMAGED").touch()


def read_release(folder: Path) -> Release | None:
    try:
        return Release(**json.loads((folder / "release.json").read_bytes()))
    except (FileNotFoundError, ValueError):
        return None


def current_release(home: Home) -> Release | None:
    """None too if its record is damaged, so that the next build replaces it."""
    return read_release(home.current)


def all_releases(home: Home) -> list[Release]:
    """Oldest first."""
    return list(filter(None, map(read_release, sorted(home.releases.glob("[0-9]*")))))


def is_number_or_id(name: str) -> bool:
    return bool(re.fullmatch(r"[0-9]+|[0-9a-fA-F]{6,12}", name))


def find_release(home: Home, name: str) -> Release | None:
    """By a pin's name, its number, its id or the start of that, `current` or `previous`."""
    current, releases = current_release(home), all_releases(home)
    if name == "current":
        return current
    if name == "previous":
        found = [it for it in releases if current and it.name < current.name]
    elif not is_number_or_id(name):
        found = [it for it in releases if name in it.pins(home)]
    else:
        found = [it for it in releases if it.name == name.zfill(6)] or [
            it for it in releases if len(name) >= 6 and (it.id or "").startswith(name.lower())
        ]
    return found[-1] if found else None


def usable_release(home: Home) -> Release:
    if (release := find_release(home, home.release or "current")) is not None:
        return release
    if home.release and home.releases.exists():
        raise CityflowError(f"{home.root} has no release '{home.release}': see cityflow releases.")
    raise CityflowError(f"{home.root} has no release yet: run cityflow build, or give --home.")


def at_release(home: Home, name: str | None) -> Home:
    """The home with its questions fixed on one release, whatever is released meanwhile."""
    return replace(home, release=usable_release(replace(home, release=name)).name)
