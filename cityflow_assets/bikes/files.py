"""Where the feed's data is in a home. Queries import this, so it stays light."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cityflow_assets.home.paths import Home

LOCK = "bike-feed"
"""Held to change snapshots, departures or the feed's stations."""


@dataclass(frozen=True)
class BikeFiles:
    home: Home

    def _at(self, name: str) -> Path:
        return self.home.root / "bike_feed" / name

    @property
    def stations(self) -> Path:
        return self._at("stations.parquet")

    @property
    def snapshots(self) -> Path:
        """One file for each hour."""
        return self._at("snapshots")

    @property
    def departures(self) -> Path:
        """One file for each day."""
        return self._at("departures")

    @property
    def watched(self) -> Path:
        """The intervals whose departures have been derived. The last one ends at the high-water mark."""
        return self._at("watched.parquet")

    @property
    def sim_trips(self) -> Path:
        return self._at("sim_trips.parquet")

    @property
    def simulation(self) -> Path:
        """What `sim_trips` was made from, and how well it is calibrated."""
        return self._at("simulation.json")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft that then takes the place of `path`, so that no reader finds a part of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
