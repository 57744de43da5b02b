"""Finds a delimited file's header and separator from the names that it should have."""

import csv
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from cityflow_assets.core.errors import CityflowError

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 50


def plain(column: str) -> str:
    """A column's name without its letter case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", column.lower())


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    line: int
    """Counted from 1. The lines above it are a title."""


def read_header(path: Path, known: Collection[str]) -> Header:
    """The first line with the most `known` names, as `plain` spells them."""
    from cityflow_assets.core.text.decoding import open_lines

    with open_lines(path) as text:
        lines = [line[:10_000] for line in islice(text, MAX_TITLE_LINES + 1)]
    start = "".join(lines).lstrip()
    for mark, cause in {
        "<": "a web page, not CSV",
        "PAR1": "Parquet under another name: end its name with .parquet",
        "PK\x03\x04": "a workbook or a zip under another name: save it as CSV",
    }.items():
        if start.startswith(mark):
            raise CityflowError(f"{path.name} is {cause}.")
    if not start:
        raise CityflowError(f"{path.name} is empty.")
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
