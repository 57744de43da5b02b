"""Lists a home's releases, with why each is there and the room that it takes."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from cityflow_assets.home.inventory import Inventory
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Build
from cityflow_assets.home.release import KEPT, Release, all_releases, usable_release


def _builds(folder: Path) -> list[Build]:
    with suppress(FileNotFoundError, ValueError):
        return Inventory.read(folder).builds
    return []


def _sizes(home: Home, folder: Path, builds: list[Build]) -> dict[int, int]:
    """By inode, since releases share files both by name and by hard link."""
    sizes = {}
    for path in (
        *folder.rglob("*"),
        *(it.file(home) for build in builds for it in build.files.values()),
    ):
        with suppress(FileNotFoundError):
            stat = path.lstat()
            sizes[stat.st_ino] = stat.st_size
    return sizes


def _reasons(home: Home, release: Release, current: Release) -> str:
    reasons = ["current"] * (release == current)
    reasons += ["pinned" if it == release.name else f"pinned as {it}" for it in release.pins(home)]
    with suppress(FileNotFoundError):
        reasons.append((release.folder(home) / KEPT).read_text())
    return "; ".join(reasons) or "until a later release"


def list_releases(home: Home) -> list[dict[str, Any]]:
    current, releases = usable_release(home), all_releases(home)
    builds = [_builds(it.folder(home)) for it in releases]
    sizes = [_sizes(home, it.folder(home), own) for it, own in zip(releases, builds, strict=True)]
    users = Counter(inode for it in sizes for inode in it)
    return [
        {
            "release": release.name,
            "id": release.id,
            "created_at": release.created_at[:16].replace("T", " "),
            "service_months": len(own),
            "trips": sum(it.audit.clean.rows for it in own),
            "total_mb": round(sum(size.values()) / 1e6, 1),
            "unshared_mb": round(sum(size[it] for it in size if users[it] == 1) / 1e6, 1),
            "kept": _reasons(home, release, current),
        }
        for release, own, size in zip(releases, builds, sizes, strict=True)
    ]
