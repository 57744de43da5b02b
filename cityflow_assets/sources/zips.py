"""Reads zips of any size a block at a time, and refuses one that expands beyond reason."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from cityflow_assets.core.errors import CityflowError

MAX_MEMBER_BYTES = 10 * 10**9
"""The busiest month is about 1 GB of CSV."""
MAX_EXPANSION = 100
"""How many times its packed size a large member may be. Rides expand about 6 times."""
_LARGE = 100 * 10**6


def is_junk(name: str) -> bool:
    """What macOS adds to a zip, and other hidden files."""
    return any(it == "__MACOSX" or it.startswith(".") for it in PurePosixPath(name).parts)


@contextmanager
def open_zip(path: Path | IO[bytes], name: str) -> Iterator[zipfile.ZipFile]:
    """Damage that shows only while a member is being read is reported in the same way."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except NotImplementedError:
        raise CityflowError(
            f"{name} is packed by a method that Python lacks, such as Deflate64: unzip it first."
        ) from None
    except (EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        cause = str(error) or "it is cut short"
        raise CityflowError(f"{name} cannot be read as a zip: {cause}.") from None


def extract(archive: zipfile.ZipFile, member: str, target: Path) -> Path:
    """`zipfile` never gives more than a member's stated size, so that is the one to judge."""
    entry = archive.getinfo(member)
    size, name = entry.file_size, PurePosixPath(member).name
    if size > min(MAX_MEMBER_BYTES, max(_LARGE, MAX_EXPANSION * entry.compress_size)):
        raise CityflowError(
            f"{name} would expand to {size / 1e9:,.1f} GB: the limits are "
            f"{MAX_MEMBER_BYTES // 10**9} GB, and {MAX_EXPANSION} times its packed size."
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    if size > (free := shutil.disk_usage(target.parent).free):
        raise CityflowError(
            f"{name} expands to {size / 1e9:,.1f} GB, and the disk has {free / 1e9:,.1f} GB free."
        )
    with archive.open(entry) as packed, target.open("wb") as file:
        shutil.copyfileobj(packed, file, 1 << 20)
    return target
