"""What a release says about itself. Reading it is cheap, as every query does so."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from cityflow_assets.errors import CityflowError
from cityflow_assets.home.paths import Home

WAREHOUSE = "warehouse.duckdb"
CATALOG = "catalog.duckdb"
"""A copy of the warehouse for cityflow's own use, since an analyst's client may lock the other."""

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
        (folder / "release.json").write_text(json.dumps(asdict(self)))


def current_release(home: Home) -> Release | None:
    path = home.current / "release.json"
    return Release(**json.loads(path.read_text())) if path.exists() else None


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
