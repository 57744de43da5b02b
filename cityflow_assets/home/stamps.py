"""A file's identity: its hash, and enough of its metadata to avoid hashing it again."""

import hashlib
import os
from collections.abc import Container, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from stat import S_ISREG

from pydantic import BaseModel

from cityflow_assets.home.paths import Home


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    """A short name for a combination of plain values."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _times(stat: os.stat_result) -> str:
    return f"{stat.st_mtime_ns}:{stat.st_ctime_ns}"


class Stamp(BaseModel):
    path: str
    """Relative to the home for a file inside it, so that a home can move."""
    size: int
    sha256: str
    times: str

    @classmethod
    def of(cls, home: Home, path: Path, known_sha256: str | None = None) -> "Stamp":
        stat = path.stat()
        name = path.relative_to(home.root) if path.is_relative_to(home.root) else path
        hashed = known_sha256 or sha256(path)
        return cls(path=str(name), size=stat.st_size, sha256=hashed, times=_times(stat))

    def file(self, home: Home) -> Path:
        return home.root / self.path

    def holds(self, home: Home, path: Path | None = None, *, rehash: bool = False) -> bool:
        """Whether the file, or the one at `path`, still has this content.

        It is hashed only if its times changed. If it then holds, the stamp takes the new times.
        """
        name = path or os.path.join(home.root, self.path)  # noqa: PTH118 - thousands of calls
        try:
            stat = os.stat(name)  # noqa: PTH116
        except OSError:
            return False
        if stat.st_size != self.size:
            return False
        if (rehash or _times(stat) != self.times) and sha256(Path(name)) != self.sha256:
            return False
        self.times = _times(stat)
        return True


def store(
    home: Home, staged: Mapping[str, Path], folder: Path, prefix: str = ""
) -> dict[str, Stamp]:
    """Move checked files out of staging, to names that include their hashes."""

    def sync(path: Path) -> None:
        with path.open("rb") as file:
            os.fsync(file.fileno())

    with ThreadPoolExecutor(8) as disk:
        syncing = disk.map(sync, staged.values())
        hashes = [sha256(path) for path in staged.values()]
        list(syncing)
    folder.mkdir(parents=True, exist_ok=True)
    stamps = {}
    for (key, path), hashed in zip(staged.items(), hashes, strict=True):
        target = path.replace(folder / f"{prefix}{path.stem}-{hashed[:12]}{path.suffix}")
        stamps[key] = Stamp.of(home, target, hashed)
    return stamps


@lru_cache(4096)
def _remembered_sha256(path: str, times: str) -> str:
    return sha256(Path(path))


def hash_tree(root: Path, skipped: Container[str] = ()) -> dict[str, str]:
    """A name for the content of each file below `root`, but for hidden ones and other tools' folders.

    A file of over 10 MB is named by its size and time, since every build and status asks.
    """
    found = {}
    for parent, folders, files in os.walk(root):
        is_other = "pyvenv.cfg" in files or ("FORMAT" in files and "locks" in folders)
        for names in (folders, files):
            names[:] = sorted(
                name
                for name in names
                if not (is_other or name.startswith((".", "__pycache__", "sandbox.duckdb")))
                and not (name in skipped and Path(parent) == root)
            )
        for name in files:
            path = f"{parent}/{name}"
            with suppress(FileNotFoundError):  # It is a broken link, or has just gone.
                stat = os.stat(path)  # noqa: PTH116
                is_small = stat.st_size < 10**7 and S_ISREG(stat.st_mode)
                content = (
                    _remembered_sha256(path, _times(stat))
                    if is_small
                    else f"{stat.st_size}:{stat.st_mtime_ns}"
                )
                found[path.removeprefix(f"{root}/")] = content
    return found
