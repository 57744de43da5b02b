"""Opens a delimited text file, and finds its header and separator from the names that it should have."""

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from cityflow_assets.core.errors import CityflowError

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 50
MAX_LINE_CHARACTERS = 1_000_000


def plain(column: str) -> str:
    """A column's name without its letter case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", column.lower())


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    line: int
    """Counted from 1. The lines above it are a title."""


def _only_member(archive: zipfile.ZipFile, path: Path) -> zipfile.ZipInfo:
    members = [
        it
        for it in archive.infolist()
        if not it.is_dir() and not re.search(r"(^|/)(\.|__MACOSX)", it.filename)
    ]
    if len(members) != 1:
        raise CityflowError(f"{path.name} holds {len(members)} files, not one: unzip it first.")
    return members[0]


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """The text of a plain, gzipped or zipped file, with every kind of line end as a newline."""
    try:
        with ExitStack() as stack:
            binary: Any
            if path.suffix.lower() == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                binary = archive.open(_only_member(archive, path))
            else:
                binary = gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # noqa: SIM115
            encoding = json.detect_encoding(stack.enter_context(binary).peek(4)[:4])
            yield io.TextIOWrapper(binary, encoding, errors="replace")
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise CityflowError(f"{path.name} is cut short or damaged: {error}.") from None
    except OSError as error:
        raise CityflowError(f"{path} cannot be read: {error.strerror}.") from None


def find_header(text: IO[str], known: Collection[str], file: str) -> Header:
    """The first line with the most `known` names, as `plain` spells them."""
    lines = [text.readline(MAX_LINE_CHARACTERS)[:10_000] for _ in range(MAX_TITLE_LINES + 1)]
    start = "".join(lines).lstrip()
    for mark, cause in {
        "<": "a web page, not CSV",
        "PAR1": "Parquet under another name: end its name with .parquet",
        "PK\x03\x04": "a workbook or a zip under another name: save it as CSV",
    }.items():
        if start.startswith(mark):
            raise CityflowError(f"{file} is {cause}.")
    if not start:
        raise CityflowError(f"{file} is empty.")
    candidates = (
        Header([it.strip() for it in next(csv.reader([line], delimiter=separator))], separator, at)
        for at, line in enumerate(lines, 1)
        if line.strip()
        for separator in SEPARATORS
    )
    header = max(candidates, key=lambda it: sum(plain(name) in known for name in it.names))
    while header.names and not header.names[-1]:
        header.names.pop()
    return header


def read_header(path: Path, known: Collection[str]) -> Header:
    with open_text(path) as text:
        return find_header(text, known, path.name)
