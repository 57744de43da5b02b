"""What a release says about itself. Reading it is cheap, as every query does so."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home, write_atomically

WAREHOUSE = "warehouse.duckdb"
CATALOG = "catalog.duckdb"
"""A copy of the warehouse for cityflow's own use, since an analyst's client may lock the other."""

SHORT_NAMES = {"trips": "fct_trip", "zones": "dim_zone"}

SYNTHETIC_NOTE = "Synthetic data: these trips were generated, and are not New York's."


@dataclass(frozen=True)
class Release:
    name: str
    inputs: str
    """A digest of everything that it was built from."""
    created_at: str
    synthetic: bool
    home: str
    """Where the home was. The warehouse's views name their files in full."""
    warnings: list[str]

    def folder(self, home: Home) -> Path:
        return home.releases / self.name

    def write(self, folder: Path) -> None:
        write_atomically(folder / "release.json", json.dumps(asdict(self)))

    def lacks(self, home: Home) -> list[str]:
        """The entrances to it that someone has deleted."""
        names = (WAREHOUSE, "site", f"current/{CATALOG}")
        return [name for name in names if not (home.root / name).exists()]

    def mark_damaged(self, home: Home) -> None:
        """The next build then replaces it."""
        (self.folder(home) / "DAMAGED").touch()


def current_release(home: Home) -> Release | None:
    """None too if its record is damaged, so that the next build replaces it."""
    try:
        return Release(**json.loads((home.current / "release.json").read_bytes()))
    except (FileNotFoundError, ValueError):
        return None


def usable_release(home: Home) -> Release:
    release = current_release(home)
    if release is None:
        raise CityflowError(f"{home.root} has no release yet: run cityflow build, or give --home.")
    if release.home != str(home.root):
        raise CityflowError(
            f"This home has moved from {release.home}: run cityflow build, which relinks it "
            "without ingesting again."
        )
    return release
