"""The lines of a text file, however it is packed and encoded."""

import codecs
import io
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from cityflow_assets.core.errors import CityflowError

MAX_LINE_CHARACTERS = 1_000_000
MAX_EXPANSION = 200
"""Trip files compress about tenfold. One that unpacks to more than this is refused."""
_ANY_FILE_CHARACTERS = 16_000_000


def _as_windows(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("as_windows", _as_windows)


def _only_member(archive: zipfile.ZipFile, path: Path) -> zipfile.ZipInfo:
    members = [
        it
        for it in archive.infolist()
        if not it.is_dir() and not re.search(r"(^|/)(\.|__MACOSX)", it.filename)
    ]
    if len(members) != 1:
        raise CityflowError(f"{path.name} holds {len(members)} files, not one: unzip it first.")
    return members[0]


def _within_limits(text: IO[str], path: Path) -> Iterator[str]:
    allowed = max(path.stat().st_size * MAX_EXPANSION, _ANY_FILE_CHARACTERS)
    for line in iter(partial(text.readline, MAX_LINE_CHARACTERS), ""):
        # An empty line costs nearly as much to read as a row does.
        if (allowed := allowed - max(len(line), 20)) < 0:
            raise CityflowError(f"{path.name} unpacks to over {MAX_EXPANSION} times its size.")
        if len(line) == MAX_LINE_CHARACTERS:
            raise CityflowError(f"{path.name} has a line of over {len(line):,} characters.")
        yield line


@contextmanager
def open_lines(path: Path) -> Iterator[Iterator[str]]:
    """Every kind of line end becomes a newline."""
    try:
        with ExitStack() as stack:
            binary: Any
            if path.suffix.lower() == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                binary = stack.enter_context(archive.open(_only_member(archive, path)))
            else:
                binary = stack.enter_context(xopen(path, "rb", threads=0))
            encoding = json.detect_encoding(binary.peek(4)[:4])
            yield _within_limits(io.TextIOWrapper(binary, encoding, "as_windows"), path)
    except RuntimeError as error:  # Such as Deflate64, or a password.
        raise CityflowError(f"{path.name} cannot be opened ({error}): unzip it first.") from None
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if getattr(error, "filename", None) == str(path):
            raise CityflowError(f"{path} cannot be read: {error.args[-1]}.") from None
        if getattr(
            error, "errno", None
        ):  # Such as a full disk, for which the file is not to blame.
            raise
        raise CityflowError(f"{path.name} is cut short or damaged: {error}.") from None
