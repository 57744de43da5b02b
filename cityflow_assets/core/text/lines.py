"""The lines below a header, as columns of text for Polars and for DuckDB. A row is one line."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.sql_text import file_literal, literal
from cityflow_assets.core.text.header import (
    MAX_LINE_CHARACTERS,
    Header,
    open_text,
    plain,
    read_header,
)

NULLS = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>", "NaT", r"\N"]
MAX_EXPANSION = 200
"""Trip files compress about tenfold. One that unpacks to more than this is refused."""

_BLOCK_CHARACTERS = 16_000_000


def blocks(path: Path, header: Header) -> Iterator[str]:
    """The text below the header, in pieces that end where a line does."""
    allowed = max(path.stat().st_size * MAX_EXPANSION, _BLOCK_CHARACTERS)
    with open_text(path) as text:
        for _ in range(header.line):
            text.readline(MAX_LINE_CHARACTERS)
        while block := text.read(_BLOCK_CHARACTERS):
            block += (rest := text.readline(MAX_LINE_CHARACTERS))
            if (allowed := allowed - len(block)) < 0:
                raise CityflowError(f"{path.name} unpacks to over {MAX_EXPANSION} times its size.")
            if len(rest) == MAX_LINE_CHARACTERS:
                raise CityflowError(f"{path.name} has a line of over {len(rest):,} characters.")
            yield block.replace("\0", "").replace("\x1f", "")


def _patterns(header: Header) -> tuple[str, str]:
    """What an empty row looks like, and a row with a field for each name and no more."""
    separator = re.escape(header.separator).replace("\t", "t")
    field = f'(?:"(?:[^"]|"")*"|[^"{separator}]*)'
    rest = f'(?:{separator}(?:""| *))*'
    return (
        rf'^[ \t"{separator}]*$',
        f"^{field}(?:{separator}{field}){{{len(header.names) - 1}}}{rest}$",
    )


def split_lines(lines: pl.DataFrame, header: Header) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The `line`s that are not empty, marked `is_whole`, and their cells, named by position."""
    empty, whole = _patterns(header)
    line = pl.col("line")
    lines = lines.filter(~line.str.contains(empty)).with_columns(is_whole=line.str.contains(whole))
    schema = {str(position): pl.String for position in range(len(header.names))}
    if lines.is_empty():
        return lines, pl.DataFrame(schema=schema)
    nothing = pl.lit(header.separator * len(schema))
    text = lines.select(pl.when("is_whole").then(line).otherwise(nothing).str.join("\n")).item()
    cells = pl.read_csv(
        f"{header.separator.join(schema)}\n{text}\n".encode(),
        separator=header.separator,
        infer_schema=False,
        null_values=NULLS,
        truncate_ragged_lines=True,
    )
    return lines, cells


def cells_sql(body: Path, header: Header) -> str:
    """The same rows for DuckDB, as the list `cells`. It is NULL where a line is not whole."""
    empty, whole = map(literal, _patterns(header))
    separator = literal(header.separator)
    # Between one quote mark and the next, a separator is text.
    unquoted = f"""array_to_string(list_transform(string_split(line, '"'),
        lambda part, at_: if(at_ % 2 = 0, part, replace(part, {separator}, chr(31)))), '')"""
    return f"""(select case when not regexp_matches(line, {whole}) then null
        when contains(line, '"') then string_split({unquoted}, chr(31))
        else string_split(line, {separator}) end as cells
    from read_csv({file_literal(body)}, columns = {{line: 'varchar'}}, delim = '\x1f', quote = '',
        escape = '', header = false, auto_detect = false, hive_partitioning = false,
        max_line_size = 100000000)
    where not regexp_matches(line, {empty}))"""


def read_table(path: Path, needed: Collection[str], what: str) -> pl.DataFrame:
    """A small table's trimmed text under `plain` names, less any line that is not a row of it."""
    header = read_header(path, set(map(plain, needed)))
    positions = {plain(name): str(position) for position, name in enumerate(header.names) if name}
    if lacking := [name for name in needed if plain(name) not in positions]:
        raise CityflowError(f"{path} is not {what}: it has no {lacking[0]} column.")
    text = re.sub('"[^"]*"', lambda it: it[0].replace("\n", " "), "".join(blocks(path, header)))
    lines, cells = split_lines(pl.DataFrame({"line": text.split("\n")}), header)
    cells = cells.filter(lines["is_whole"]).select(**positions)
    return cells.select(
        pl.all().str.normalize("NFKC").str.replace_all(r"\s+", " ").str.strip_chars()
    )
