"""Prints a query's result as a table, CSV or JSON, without holding it all in memory."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from cityflow_assets.core.engine import Result, open_database
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.sql_text import inert_text, literal

Row = tuple[Any, ...]

_BATCH = 2000
_WHOLE = ("tinyint", "smallint", "integer", "bigint", "hugeint")
_NUMBERS = {*_WHOLE, *(f"u{kind}" for kind in _WHOLE), "float", "double", "decimal"}


def _fields(result: Result, write: Callable[[str, str], str]) -> list[str]:
    return [write(f"#{at}", kind.id) for at, kind in enumerate(result.rows.types, 1)]


def _fetch(result: Result, columns: str) -> Iterator[list[Row]]:
    """The engine writes the text, many times faster than Python would."""
    cursor = result.db.register("printed", result.rows).execute(f"select {columns} from printed")
    while batch := cursor.fetchmany(_BATCH):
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
    """Columns are as wide as the first batch needs. Rows too wide for a terminal go down it."""
    first = next(batches, [])
    cells = [[_cell(value) for value in row] for row in first]
    widths = [max(map(len, column)) for column in zip(names, *cells, strict=True)]
    numeric = [any(_is_number(row[index]) for row in first) for index in range(len(names))]
    is_too_wide = sum(widths) + 2 * len(names) - 2 > shutil.get_terminal_size().columns
    if first and is_too_wide and len(names) > 1 and out.isatty():
        margin = max(map(len, names))
        for row in chain(first, chain.from_iterable(batches)):
            lines = (f"{name:<{margin}}  {_cell(it)}" for name, it in zip(names, row, strict=True))
            out.write("\n".join(lines) + "\n\n")
        return

    def write(texts: list[str]) -> None:
        padded = (
            text.rjust(width) if right else text.ljust(width)
            for text, width, right in zip(texts, widths, numeric, strict=True)
        )
        out.write("  ".join(padded).rstrip() + "\n")

    for line in (names, ["-" * width for width in widths], *cells):
        write(line)
    for row in chain.from_iterable(batches):
        write([_cell(value) for value in row])


def _csv_field(value: str, kind: str) -> str:
    if kind in _NUMBERS:
        return f"coalesce({value}::varchar, '')"
    text = inert_text(f"{value}::varchar")
    quoted = f"""'"' || replace({text}, '"', '""') || '"'"""
    return f"""coalesce(if(regexp_matches({text}, '^$|[,"\\n\\r]'), {quoted}, {text}), '')"""


def _json_field(value: str, kind: str) -> str:
    if kind in ("float", "double"):
        value = f"if(isfinite({value}), {value}, null)"
    # Through a float, a large sum would lose its cents.
    return f"coalesce({value if kind in _NUMBERS else f'to_json({value})'}::varchar, 'null')"


def _write_csv(result: Result, out: TextIO) -> None:
    header = (_csv_field(literal(name), "varchar") for name in result.rows.columns)
    out.write(
        result.db.execute(f"select concat_ws(',', {', '.join(header)})").fetchall()[0][0] + "\n"
    )
    for batch in _fetch(result, f"concat_ws(',', {', '.join(_fields(result, _csv_field))})"):
        out.write("".join(f"{line}\n" for (line,) in batch))


def _write_json(result: Result, out: TextIO) -> None:
    names = result.rows.columns
    if len(set(names)) < len(names):
        raise CityflowError("Two columns have the same name, which JSON cannot hold: rename one.")
    keys = (literal(json.dumps(name, ensure_ascii=False) + ": ") for name in names)
    pairs = map(" || ".join, zip(keys, _fields(result, _json_field), strict=True))
    opening = "["
    for batch in _fetch(result, f"concat_ws(', ', {', '.join(pairs)})"):
        out.write(opening + ",".join(f"\n{{{line}}}" for (line,) in batch))
        opening = ","
    out.write("[]\n" if opening == "[" else "\n]\n")


def _write_table(result: Result, out: TextIO) -> None:
    if result.rows.columns == ["explain_key", "explain_value"]:
        out.writelines(f"{plan}\n" for _, plan in result.rows.fetchall())
        return
    shown = _fields(result, lambda value, kind: value if kind in _NUMBERS else f"{value}::varchar")
    write_table(result.rows.columns, _fetch(result, ", ".join(shown)), out)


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


def print_result(result: Result | None, style: str | None, output: str | None) -> None:
    """None is the result of a statement that returns no rows."""
    style = style or Path(output or "-.txt").suffix.lower().lstrip(".")
    writers = {"table": _write_table, "txt": _write_table, "csv": _write_csv, "json": _write_json}
    if style not in writers:
        raise CityflowError(f"Give --format, or end {output} with .csv, .json or .txt.")
    if result:
        with _destination(output) as out:
            writers[style](result, out)


def print_records(
    records: list[dict[str, Any]],
    style: str | None,
    output: str | None = None,
    columns: Sequence[str] = (),
) -> None:
    """`columns` are needed where there may be no record."""
    import pyarrow as pa

    table = pa.table({name: [it[name] for it in records] for name in columns or records[0]})
    with open_database(None) as db:
        print_result(Result(db, db.from_arrow(table)), style, output)
