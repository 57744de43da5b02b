"""Prints a query's result as a table, CSV or JSON, without holding it all in memory."""

import json
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

import duckdb

from cityflow_assets.errors import CityflowError

Row = tuple[Any, ...]

_BATCH = 2000


def _batches(result: duckdb.DuckDBPyConnection) -> Iterator[list[Row]]:
    while batch := result.fetchmany(_BATCH):
        yield batch


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e4 else f"{value:.2f}"
    text = "" if value is None else str(value)
    # Text from data must not move the cursor or break the row.
    return text if text.isprintable() else repr(text)[1:-1]


def write_table(names: list[str], batches: Iterator[list[Row]], out: TextIO) -> None:
    """Columns are as wide as the first batch needs."""
    first = next(batches, [])
    cells = [[_cell(value) for value in row] for row in first]
    widths = [max(map(len, column)) for column in zip(names, *cells, strict=True)]
    numeric = [any(_is_number(row[index]) for row in first) for index in range(len(names))]

    def write(texts: list[str]) -> None:
        padded = (
            text.rjust(width) if right else text.ljust(width)
            for text, width, right in zip(texts, widths, numeric, strict=True)
        )
        out.write("  ".join(padded).rstrip() + "\n")

    for line in (names, ["-" * width for width in widths], *cells):
        write(line)
    for row in (row for batch in batches for row in batch):
        write([_cell(value) for value in row])


def _csv_field(value: object) -> str:
    if value is None or _is_number(value):
        return "" if value is None else str(value)
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if text.startswith(("=", "+", "-", "@", "\t", "\r")):
        text = f"'{text}"  # A spreadsheet would run it as a formula.
    needs_quotes = not text or any(mark in text for mark in ',"\n\r')
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text


def _write_csv(names: list[str], batches: Iterator[list[Row]], out: TextIO) -> None:
    out.write(",".join(map(_csv_field, names)) + "\n")
    for batch in batches:
        out.writelines(",".join(map(_csv_field, row)) + "\n" for row in batch)


def _json(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(str(k))}: {_json(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_json, value)) + "]"
    if isinstance(value, Decimal):
        return format(value, "f")  # Through a float, a large sum would lose its cents.
    if isinstance(value, float) and not math.isfinite(value):
        return "null"
    return json.dumps(value, default=str, ensure_ascii=False)


def _write_json(names: list[str], batches: Iterator[list[Row]], out: TextIO) -> None:
    if len(set(names)) < len(names):
        raise CityflowError("Two columns have the same name, which JSON cannot hold: rename one.")
    opening = "["
    for row in (row for batch in batches for row in batch):
        out.write(f"{opening}\n{_json(dict(zip(names, row, strict=True)))}")
        opening = ","
    out.write("[]\n" if opening == "[" else "\n]\n")


WRITERS = {"table": write_table, "csv": _write_csv, "json": _write_json}


@contextmanager
def _destination(output: str | None) -> Iterator[TextIO]:
    """A file is replaced only by a whole result, which may have been read from that same file."""
    if output is None:
        yield sys.stdout
        return
    target = Path(output)
    draft = (
        target
        if target.exists() and not target.is_file()
        else Path(f"{output}.{os.getpid()}.draft")
    )
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            yield file
        draft.replace(target)
    finally:
        if draft != target:
            draft.unlink(missing_ok=True)


def print_result(result: duckdb.DuckDBPyConnection, style: str | None, output: str | None) -> None:
    ending = Path(output or "").suffix.lower().lstrip(".")
    if output and not style and ending not in ("csv", "json", "txt"):
        raise CityflowError(f"Give --format, or end {output} with .csv, .json or .txt.")
    with _destination(output) as out:
        names = [column[0] for column in result.description or []]
        WRITERS.get(style or ending, write_table)(names, _batches(result), out)
