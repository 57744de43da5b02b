"""Reads the header of the rides in a zip, from no more of it than that takes, even on a host."""

import io
import tempfile
from pathlib import Path
from typing import IO, Any

import httpx

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.sources.download import read_range
from cityflow_assets.sources.files.reader import column_names
from cityflow_assets.sources.zips import is_junk, open_zip

_START_BYTES = 65_536


class RemoteFile(io.RawIOBase):
    def __init__(self, client: httpx.Client, url: str, size: int) -> None:
        self.client, self.url, self.size, self.position = client, url, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self.position = max((0, self.position, self.size)[whence] + offset, 0)
        return self.position

    def readinto(self, buffer: Any) -> int:
        end = min(self.position + len(buffer), self.size)
        data = (
            read_range(self.client, self.url, f"{self.position}-{end - 1}")
            if end > self.position
            else b""
        )
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


def zip_columns(file: Path | IO[bytes], name: str) -> list[str]:
    """Those of its first CSV file."""
    with (
        open_zip(file, name) as archive,
        tempfile.TemporaryDirectory(prefix="cityflow-") as scratch,
    ):
        members = [
            it for it in archive.namelist() if not is_junk(it) and it.lower().endswith(".csv")
        ]
        if not members:
            raise CityflowError(
                f"{name} has its rides in further zips, if any, which only a build opens."
            )
        with archive.open(members[0]) as member:
            (start := Path(scratch, "rides.csv")).write_bytes(member.read(_START_BYTES))
        return column_names(start)
