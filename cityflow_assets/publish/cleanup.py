"""Deletes what no receipt and no retained release needs."""

import fcntl
import filecmp
import os
import shutil
import tempfile
from pathlib import Path

from cityflow_assets.home.inventory import Inventory
from cityflow_assets.home.paths import Home
from cityflow_assets.home.pins import is_held, pins_lock
from cityflow_assets.home.receipts import Dimensions, read_receipts
from cityflow_assets.home.release import CATALOG, WAREHOUSE, current_release
from cityflow_assets.publish.tampering import warehouse_changes


def _is_open(database: Path) -> bool:
    """DuckDB holds a lock on a file for as long as any process has it open."""
    with database.open("r+b") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return True
    return False


def _analysts_files(folder: Path) -> list[Path]:
    return [path for end in ("", ".wal") if (path := folder / f"{WAREHOUSE}{end}").exists()]


def _is_untouched(folder: Path, release: Path) -> bool:
    ours = release / CATALOG
    return ours.exists() and all(
        filecmp.cmp(it, ours, shallow=False) for it in _analysts_files(folder)
    )


def _keep_analysts_work(home: Home, folder: Path, release: Path) -> None:
    """Someone may have created tables in the warehouse. That copy is theirs, so it is set aside."""
    if (folder / WAREHOUSE).is_symlink():
        return
    theirs = _analysts_files(folder)
    if _is_untouched(folder, release):
        # Deleting these first lets a clean-up that is killed midway be finished later.
        for path in theirs:
            path.unlink()
        return
    name = f"warehouse_{release.name}{'_copy' if folder != release else ''}"
    for path in theirs:
        (home.root / "kept").mkdir(exist_ok=True)
        path.rename(home.root / "kept" / path.name.replace("warehouse", name))


def _retire_releases(home: Home) -> list[Path]:
    """Keep the current release, the one before for readers in mid-query, and any that is held or open."""
    with pins_lock(home):
        releases = sorted(home.releases.glob("[0-9]*"))
        kept = [path for path in releases if path.name <= home.current.resolve().name][-2:]
        for release in releases:
            if release in kept:
                continue
            if any(_is_open(path) for path in release.glob("*.duckdb")):
                kept.append(release)
            elif is_held(release):
                kept.append(release)
                if not _is_untouched(release, release):
                    _keep_analysts_work(home, release, release)
            else:
                _keep_analysts_work(home, release, release)
                # It goes in one rename, so that no half-deleted release can be asked for or pinned.
                retired = home.root / "staging" / "retired"
                retired.mkdir(parents=True, exist_ok=True)
                release.rename(tempfile.mkdtemp(dir=retired))
    return kept


def _named_by_receipts(home: Home, folder: str) -> set[str]:
    if folder == "dimensions":
        return {file.path for file in Dimensions.read(home).files.values()}
    return {file.path for it in read_receipts(home, folder).values() for file in it.stamps()}


def _named_by_releases(releases: list[Path]) -> set[str] | None:
    """None if there is no telling what a pinned or kept release needs."""
    paths: set[str] = set()
    for release in releases:
        try:
            builds = Inventory.read(release).builds
        except (FileNotFoundError, ValueError):
            if is_held(release):
                return None
        else:
            paths |= {file.path for build in builds for file in build.files.values()}
    return paths


def _sweep_lake(home: Home, released: set[str]) -> None:
    for folder in (home.root / "lake").glob("[!.]*/"):
        spare = {
            f"lake/{folder.name}{parent.removeprefix(str(folder))}/{name}"
            for parent, _, names in os.walk(folder)
            for name in names
        } - released
        if spare:
            # A stage at work holds this lock, and may have files that its receipt will soon name.
            with home.lock(folder.name, wait=False) as held:
                for path in spare - _named_by_receipts(home, folder.name) if held else ():
                    (home.root / path).unlink(missing_ok=True)


def clean_up(home: Home) -> None:
    """The caller holds the release lock."""
    if (released := _named_by_releases(_retire_releases(home))) is not None:
        _sweep_lake(home, released)
    for folder in (home.root / "staging").glob("[!.]*/"):
        with home.lock(folder.name, wait=False) as held:
            if held:
                shutil.rmtree(folder, ignore_errors=True)


def clean_up_if_idle(home: Home) -> None:
    """A release that is under way ends with a clean-up of its own."""
    with home.lock("release", wait=False) as held:
        if held and (release := current_release(home)):
            _undo_copied_links(home, release.folder(home))
            clean_up(home)


def _undo_copied_links(home: Home, release: Path) -> None:
    """A zip file or `scp -r` turns the links to the release into copies, which no swap replaces."""
    _keep_analysts_work(home, home.root, release)
    if not home.current.is_symlink():
        _keep_analysts_work(home, home.current, release)
    for path in (home.root / "site", home.current):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
    if not home.current.exists():
        home.current.symlink_to(release.relative_to(home.root))


def tidy(home: Home) -> None:
    """Before a build: clear what a killed one left, and notice a release that lost its links or was edited."""
    with home.lock("release", wait=False) as held:
        if not held or (release := current_release(home)) is None:
            return
        _undo_copied_links(home, release.folder(home))
        if release.lacks(home) or warehouse_changes(release.folder(home)):
            release.mark_damaged(home)
        if any((home.root / "staging").glob("[!.]*/")):
            clean_up(home)
            shutil.rmtree(home.root / "staging" / "release", ignore_errors=True)
