"""Where things are in a home, and the locks that make sharing it safe."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from cityflow_assets.core.errors import CityflowError

FORMAT = 2
"""The version of everything stored in a home."""

DEFAULT_HOME = "cityflow-data"


def write_atomically(path: Path, text: str) -> None:
    """Replace a file so that a reader, or a crash, finds the old text or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    with draft.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


@contextmanager
def file_lock(path: Path, *, wait: bool = True, shared: bool = False) -> Iterator[bool]:
    """Hold an OS lock, which dies with its process. Yields whether it is held."""
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
    with path.open("a+") as file:
        try:
            fcntl.flock(file, mode)
            held = True
        except BlockingIOError:
            held = False
        yield held


@dataclass(frozen=True)
class Home:
    root: Path
    release: str | None = None
    """The release that questions go to, if not the current one."""

    OWN_FOLDERS: ClassVar = (
        "lake",
        "raw",
        "receipts",
        "releases",
        "staging",
        "zones",
        "dagster",
        "bike_feed",
    )

    @classmethod
    def at(cls, path: str | Path | None = None) -> "Home":
        """The home at `path`, else at `CITYFLOW_HOME`, else in the working folder."""
        root = Path(path or os.environ.get("CITYFLOW_HOME") or DEFAULT_HOME).expanduser().resolve()
        if root.is_file():
            raise CityflowError(f"The home {root} is a file, not a folder.")
        home = cls(root)
        found = (root / "FORMAT").read_text(errors="replace").strip() if home.exists else "0"
        if not found.isdecimal():
            raise CityflowError(f"{root} is not a cityflow home: its FORMAT file is not a number.")
        if int(found) > FORMAT:
            raise CityflowError(
                f"The home {root} is in format {found}, and this cityflow reads up to "
                f"format {FORMAT}: upgrade cityflow."
            )
        return home

    @property
    def exists(self) -> bool:
        return (self.root / "FORMAT").exists()

    def create(self) -> None:
        """Mark the folder as a home. Clean-up deletes inside it, so it may not be someone's own."""
        if self.exists:
            # Each month is brought up to date as it is next built. An older cityflow must now keep out.
            if (self.root / "FORMAT").read_text().strip() != str(FORMAT):
                with self.lock("create"):
                    write_atomically(self.root / "FORMAT", f"{FORMAT}\n")
            return
        ours = (*self.OWN_FOLDERS, "current", "site", "warehouse.duckdb")
        taken = [name for name in ours if (self.root / name).exists()]
        with self.lock("create"):
            if self.exists:
                return
            if taken:
                raise CityflowError(
                    f"{self.root} is not a cityflow home and already holds '{taken[0]}': "
                    "choose another folder with --home."
                )
            write_atomically(self.root / "FORMAT", f"{FORMAT}\n")

    @property
    def zones(self) -> Path:
        return self.root / "zones"

    @property
    def raw(self) -> Path:
        """Source files that were downloaded or generated. A user's own folder is read in place."""
        return self.root / "raw"

    @property
    def releases(self) -> Path:
        return self.root / "releases"

    @property
    def current(self) -> Path:
        """A link to the newest release. Replacing it swaps the warehouse and the site at once."""
        return self.root / "current"

    def lake(self, name: str) -> Path:
        """The lake files written under one lock: a month's, or the dimensions."""
        return self.root / "lake" / name

    def lock(
        self, name: str, *, wait: bool = True, shared: bool = False
    ) -> AbstractContextManager[bool]:
        return file_lock(self.root / "locks" / name, wait=wait, shared=shared)

    @contextmanager
    def staging(self, name: str) -> Iterator[Path]:
        """Hold the lock `name`, and an empty folder that nothing reads and that goes with it."""
        folder = self.root / "staging" / name
        with self.lock(name):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
