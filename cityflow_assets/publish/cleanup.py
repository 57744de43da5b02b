"""Deletes what no receipt and no retained release needs. The caller holds the release lock."""

import fcntl
import filecmp
import os
import shutil
from pathlib import Path

from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Dimensions, read_receipts
from cityflow_assets.publish.contents import Manifest
from cityflow_assets.publish.record import CATALOG, WAREHOUSE


def _is_open(database: Path) -> bool:
    """DuckDB holds a lock on a file for as long as any process has it open."""
    with database.open("r+b") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return True
    return False


def _keep_analysts_work(home: Home, release: Path) -> None:
    """Someone may have created tables in the warehouse. That copy is theirs, so it is set aside."""
    theirs = list(release.glob(f"{WAREHOUSE}*"))
    ours = release / CATALOG
    if not ours.exists() or all(filecmp.cmp(path, ours, shallow=False) for path in theirs):
        return
    (home.root / "kept").mkdir(exist_ok=True)
    for path in theirs:
        path.rename(
            home.root / "kept" / path.name.replace("warehouse", f"warehouse_{release.name}")
        )


def _retire_releases(home: Home) -> list[Path]:
    """Keep the current release, the one before for readers in mid-query, and any that is open."""
    releases = sorted(home.releases.glob("[0-9]*"))
    kept = [path for path in releases if path.name <= home.current.resolve().name][-2:]
    for release in releases:
        if release in kept:
            continue
        if any(_is_open(path) for path in release.glob("*.duckdb")):
            kept.append(release)
        else:
            _keep_analysts_work(home, release)
            shutil.rmtree(release)
    return kept


def _named_by_receipts(home: Home, folder: str) -> set[str]:
    if folder == "dimensions":
        return {file.path for file in Dimensions.read(home).files.values()}
    return {file.path for it in read_receipts(home, folder).values() for file in it.stamps()}


def clean_up(home: Home) -> None:
    released = {
        file.path
        for release in _retire_releases(home)
        for build in Manifest.read(release).builds
        for file in build.files.values()
    }
    for folder in (home.root / "lake").iterdir():
        spare = {f"lake/{folder.name}/{name}" for name in os.listdir(folder)} - released  # noqa: PTH208
        if spare:
            # A stage at work holds this lock, and may have files that its receipt will soon name.
            with home.lock(folder.name, wait=False) as held:
                for path in spare - _named_by_receipts(home, folder.name) if held else ():
                    (home.root / path).unlink(missing_ok=True)
    for folder in (home.root / "staging").iterdir():
        with home.lock(folder.name, wait=False) as held:
            if held:
                shutil.rmtree(folder, ignore_errors=True)
