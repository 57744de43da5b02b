"""The synthetic source. Its files are written into the home, then read like anyone else's."""

import shutil
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.machine import worker_count
from cityflow_assets.core.zones.facts import LOOKUP_FILE, SHAPES_FILE
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Fetched, Key
from cityflow_assets.home.settings import Scope, Settings
from cityflow_assets.home.stamps import digest, sha256
from cityflow_assets.sources.disk import keep_raw_file
from cityflow_assets.sources.offers import Offer
from cityflow_assets.sources.zones import given_zone_files
from cityflow_assets.synthetic.schematic import is_schematic, write_schematic
from cityflow_assets.synthetic.truth import (
    GENERATOR_VERSION,
    can_generate,
    file_name,
    read_truth,
    require_month,
)

DEFAULT_SERVICES = ["yellow", "green", "fhvhv"]
DEMO_MONTHS = "2023-11..2025-03"
"""The fewest in a row that show congestion pricing against the year before."""
DEFAULT_MONTHS = "2022-11..2025-04"
"""Long enough for congestion pricing's year before, and for the placebo year before that."""
DEMO_SCALE = 0.004


@dataclass(frozen=True)
class SyntheticSource:
    home: Home
    scale: float
    seed: int

    def _tag(self) -> str:
        shapes = self.home.zones / SHAPES_FILE
        return digest(GENERATOR_VERSION, self.scale, self.seed, shapes.exists() and sha256(shapes))

    def offers(self, scope: Scope, held: Collection[Key]) -> dict[Key, Offer]:
        offer = Offer(tag=self._tag())
        keys = ((service, month) for service in scope.services for month in scope.months)
        return {key: offer for key in keys if can_generate(*key)}

    def fetch(self, service: str, month: str, last: Fetched | None) -> Fetched | None:
        from cityflow_assets.synthetic.month import generate_month

        if not can_generate(service, month):
            return None
        tag = self._tag()
        if last and last.tag == tag and last.files[0].holds(self.home):
            return last
        with self.home.staging(f"generate-{service}-{month}") as staging:
            path = generate_month(service, month, staging, self.home.zones, self.scale, self.seed)
            stamp = keep_raw_file(self.home, path, path.name, last)
        return Fetched(files=[stamp], origin="synthetic", tag=tag)


def write_folder(
    folder: Path,
    keys: list[Key],
    zones: str | None,
    settings: Settings,
    progress: Callable[[int, int, str], None],
) -> tuple[int, int]:
    """Write a folder that works as a source. Returns the files and rows. No real file is replaced."""
    from cityflow_assets.synthetic.month import generate_month

    if not any(can_generate(*key) for key in keys):
        require_month(*keys[0])
    keys = [key for key in keys if can_generate(*key)]
    for service, month in keys:
        if (path := folder / file_name(service, month)).exists():
            try:
                read_truth(path)
            except CityflowError:
                raise CityflowError(
                    f"{path} is not a generated file: choose another folder."
                ) from None
    folder.mkdir(parents=True, exist_ok=True)
    held = [name for name in (LOOKUP_FILE, SHAPES_FILE) if (folder / name).exists()]
    if held and (len(held) == 1 or (zones and is_schematic(folder))):
        raise CityflowError(f"{folder} already has its own {held[0]}: choose another folder.")
    if not held and zones:
        for name, path in given_zone_files(zones).items():
            shutil.copyfile(path, folder / name)
    elif not held:
        write_schematic(folder)

    def write(key: Key) -> int:
        path = generate_month(*key, folder, folder, settings.scale, settings.seed)
        return read_truth(path).rows

    rows = 0
    with ThreadPoolExecutor(worker_count(settings.workers)) as pool:
        for done, count in enumerate(pool.map(write, keys)):
            progress(done + 1, len(keys), " ".join(keys[done]))
            rows += count
    return len(keys), rows
