"""Gets the zone lookup and shapes into the home, and keeps real and generated data apart."""

import filecmp
import re
import shutil
from pathlib import Path

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.zones.facts import LOOKUP_FILE, SHAPES_FILE
from cityflow_assets.home.paths import Home, write_atomically
from cityflow_assets.home.settings import TLC, Settings
from cityflow_assets.sources.names import walk
from cityflow_assets.synthetic.schematic import is_schematic, write_schematic

_NAMES = {
    LOOKUP_FILE: re.compile(r"taxi[\W_]*zones?[\W_]*lookup.*\.[ct]sv", re.IGNORECASE),
    SHAPES_FILE: re.compile(r"taxi[\W_]*zones.*\.zip", re.IGNORECASE),
}


def find_zone_files(folder: Path) -> dict[str, Path]:
    """The zone files below `folder`, by their standard names. The nearest of each is taken."""
    paths = sorted(walk(folder), key=lambda path: (len(path.parts), len(path.name)))
    return {
        name: path
        for name, pattern in _NAMES.items()
        if (path := next((it for it in paths if pattern.fullmatch(it.name)), None))
    }


def given_zone_files(folder: str) -> dict[str, Path]:
    found = find_zone_files(Path(folder))
    if lacking := [name for name in _NAMES if name not in found]:
        raise CityflowError(f"The zones folder {folder} has no {lacking[0]}.")
    return found


def _check(name: str, path: Path) -> None:
    if name == LOOKUP_FILE:
        from cityflow_assets.core.zones.lookup import read_lookup

        read_lookup(path)
    else:
        from cityflow_assets.core.zones.shapes import read_shapes

        read_shapes(path)


def sync_zones(home: Home, settings: Settings | None = None) -> None:
    """Copy the zone files from `zones`, else the source folder. Download those still lacking."""
    settings = settings or Settings.load(home)
    found: dict[str, Path] = {}
    if settings.zones:
        # A home that has its own copy does not need the folder any more.
        has_own = all((home.zones / name).exists() for name in _NAMES)
        found = (
            find_zone_files(Path(settings.zones)) if has_own else given_zone_files(settings.zones)
        )
    elif settings.folder:
        found = find_zone_files(
            settings.folder.parent if settings.folder.is_file() else settings.folder
        )
    held = {name: home.zones / name for name in _NAMES if (home.zones / name).exists()}
    if settings.base_url and held and is_schematic(home.zones):
        held = {}
    changed = {
        name: path
        for name, path in found.items()
        if name not in held or not filecmp.cmp(path, held[name], shallow=False)
    }
    lacking = [name for name in _NAMES if name not in found | held]
    if not changed and not lacking:
        return
    with home.staging("zones") as staging:
        if lacking and settings.source is None:
            raise CityflowError("This home has no source yet: run cityflow build --source first.")
        if lacking and settings.source == "synthetic":
            write_schematic(staging)
            lacking = []
        for name in lacking:
            from cityflow_assets.sources.download import download_zone_file

            download_zone_file(f"{settings.base_url or TLC}/misc/{name}", staging / name, settings)
        for name in lacking:
            _check(name, staging / name)
        for name, path in changed.items():
            _check(name, path)
            shutil.copyfile(path, staging / name)
        if (staging / LOOKUP_FILE).exists() and is_schematic(staging) and kind(home) == "real":
            raise CityflowError("This home holds real trips, so it cannot take the schematic map.")
        home.zones.mkdir(exist_ok=True)
        for path in staging.iterdir():
            path.replace(home.zones / path.name)


def ensure_zones(home: Home) -> None:
    if not all((home.zones / name).exists() for name in _NAMES):
        sync_zones(home)


def kind(home: Home) -> str | None:
    """`real` or `synthetic`, once the home has ingested anything."""
    path = home.root / "receipts" / "KIND"
    return path.read_text() if path.exists() else None


def claim_kind(home: Home, synthetic: bool, file: str) -> None:
    """A home takes its kind from its first trips, and refuses the other kind from then on."""
    offered = "synthetic" if synthetic else "real"
    if not synthetic and is_schematic(home.zones):
        raise CityflowError(
            f"{file} has real trips, and the zones are the schematic map: "
            "give the TLC's zone files with --zones."
        )
    with home.lock("kind"):
        if kind(home) is None:
            write_atomically(home.root / "receipts" / "KIND", offered)
    if kind(home) != offered:
        raise CityflowError(
            f"{file} has {offered} trips, and this home holds {kind(home)} ones: use another --home."
        )
