"""Puts files into the home's raw/, without filling the disk or replacing a file of the user's."""

import shutil
from pathlib import Path

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Fetched
from cityflow_assets.home.stamps import Stamp

LAKE_BYTES_PER_SOURCE_BYTE = 1.2


def require_room(home: Home, sizes: list[int], keep_raw: bool = True) -> None:
    raw = sum(sizes) if keep_raw else 2 * max(sizes)
    needed = raw + LAKE_BYTES_PER_SOURCE_BYTE * sum(sizes)
    if needed > (free := shutil.disk_usage(home.root).free):
        raise CityflowError(
            f"This needs about {needed / 1e9:,.1f} GB, and the disk of {home.root} has "
            f"{free / 1e9:,.1f} GB free: ask for fewer months, or set keep_raw = false."
        )


def keep_raw_file(home: Home, path: Path, name: str, last: Fetched | None) -> Stamp:
    """Another file of that name moves to kept/, unless it is the version that we fetched `last`."""
    target = home.raw / name
    home.raw.mkdir(exist_ok=True)
    if target.exists() and not (last and last.is_ours(home, last.files[0])):
        (kept := home.root / "kept").mkdir(exist_ok=True)
        target.replace(kept / f"{Stamp.of(home, target).sha256[:12]}-{name}")
    return Stamp.of(home, path.replace(target))
