"""Keeps releases from clean-up, and lets them go."""

import os
import re
import shutil
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import (
    KEPT,
    PINS,
    Release,
    find_release,
    is_number_or_id,
    usable_release,
)

_LABEL = re.compile(r"\w[\w.-]{0,63}")


def pins_lock(home: Home) -> AbstractContextManager[bool]:
    """Clean-up holds it from when it looks for pins until the other releases are out of sight."""
    return home.lock("pins")


def is_held(folder: Path) -> bool:
    return (folder / KEPT).exists() or any((folder / PINS).glob("*"))


def pin(home: Home, name: str) -> Release:
    """`name` is a release's own, or else a new name for the release that `home` asks for."""
    usable_release(home)
    with pins_lock(home):
        named = find_release(home, name)
        is_own = is_number_or_id(name) or name in ("current", "previous")
        release = usable_release(replace(home, release=name) if is_own else home)
        if named and ((is_own and home.release) or named != release):
            raise CityflowError(
                f"'{name}' already names release {named.title}: choose another name."
            )
        if not _LABEL.fullmatch(name):
            raise CityflowError("A pin's name has up to 64 letters, digits, dots and dashes.")
        (folder := release.folder(home) / PINS).mkdir(exist_ok=True)
        (folder / (release.name if is_own else name)).touch()
        for path in (folder, folder.parent):
            os.fsync(descriptor := os.open(path, os.O_RDONLY))
            os.close(descriptor)
    return release


def unpin(home: Home, name: str) -> Release:
    """A pin's name takes off that pin. A release's own name takes off all that keeps it."""
    usable_release(home)
    with pins_lock(home):
        release = usable_release(replace(home, release=name))
        folder = release.folder(home)
        if not is_held(folder):
            raise CityflowError(f"Release {release.title} is not pinned or kept.")
        if name in release.pins(home) and name != release.name:
            (folder / PINS / name).unlink()
        else:
            shutil.rmtree(folder / PINS, ignore_errors=True)
            (folder / KEPT).unlink(missing_ok=True)
    return release
