"""Refuses a download that would fill the disk."""

import shutil

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home

LAKE_BYTES_PER_SOURCE_BYTE = 1.2


def require_room(home: Home, sizes: list[int], keep_raw: bool = True) -> None:
    raw = sum(sizes) if keep_raw else 2 * max(sizes)
    needed = raw + LAKE_BYTES_PER_SOURCE_BYTE * sum(sizes)
    if needed > (free := shutil.disk_usage(home.root).free):
        raise CityflowError(
            f"This needs about {needed / 1e9:,.1f} GB, and the disk of {home.root} has "
            f"{free / 1e9:,.1f} GB free: ask for fewer months, or set keep_raw = false."
        )
