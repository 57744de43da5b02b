"""The records below a header, as Python's CSV reader finds them."""

import csv
from collections import deque
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import polars as pl

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.text.decoding import open_lines
from cityflow_assets.core.text.header import Header, plain, read_header

NULLS = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>", "NaT", r"\N"]

Record = tuple[int, str, list[str] | None]
"""The number and the text of its first line, and its cells. A rejected line has none."""


def _records(lines: Iterator[str], header: Header) -> Iterator[Record]:
    taken: list[str] = []
    again: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    def start() -> Iterator[list[str]]:
        return csv.reader(feed(), delimiter=header.separator, skipinitialspace=True, strict=True)

    reader, number, width = start(), header.line + 1, len(header.names)
    while True:
        taken.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        if cells is not None and not any(map(str.strip, cells)):
            pass
        elif cells and (
            len(cells) == width or (cells[width:] and not "".join(cells[width:]).strip())
        ):
            yield number, taken[0], cells
        else:
            yield number, taken[0], None
            # A quote that was never closed has swallowed these lines, which are rows of their own.
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader = start()
        number += len(taken)


def read_records(path: Path, header: Header) -> Iterator[Record]:
    """Empty rows are skipped. Any cell past the header's last is empty."""
    with open_lines(path) as lines:
        yield from _records(islice(lines, header.line, None), header)


def read_table(path: Path, needed: Collection[str], what: str) -> pl.DataFrame:
    """A small table's trimmed text under `plain` names, less any line that is not a row of it."""
    header = read_header(path, set(map(plain, needed)))
    positions = {plain(name): position for position, name in enumerate(header.names) if name}
    if lacking := [name for name in needed if plain(name) not in positions]:
        raise CityflowError(f"{path} is not {what}: it has no {lacking[0]} column.")
    rows = [cells for _, _, cells in read_records(path, header) if cells]
    table = pl.DataFrame(
        pl.Series(name, [row[position] for row in rows], pl.String)
        for name, position in positions.items()
    )
    text = pl.all().str.normalize("NFKC").str.replace_all(r"\s+", " ").str.strip_chars()
    return table.select(text.replace(NULLS, None))
