"""Lets a query name a folder, a pattern or a trip CSV where it would name a table.

DuckDB alone reads several files with the first one's columns and types, which drops a new column
and rounds 1.75 to 2, and it takes some of the TLC's CSV files to have no header.
"""

import glob
import re
from collections.abc import Iterator
from pathlib import Path

import duckdb

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.sql_text import file_literal, identifier
from cityflow_assets.sources.names import DATA_FILE, is_parquet, is_reference, walk

_BEFORE_A_TABLE = re.compile(r"(?<!distinct )\b(from|join|describe|summarize|pivot|unpivot) $")


def _named_paths(query: str) -> Iterator[str]:
    text = query.encode()  # Tokens are placed by byte.
    starts = [start for start, _ in duckdb.tokenize(query)]
    before = ""
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        token = text[start:end].decode()
        if quoted := re.match(r"""(['"])((?:(?!\1).|\1\1)+)\1""", token):
            name = quoted[2].replace(quoted[1] * 2, quoted[1])
            is_listed = before.endswith(", ") and DATA_FILE.search(name)
            # "fct_trip" is a table even beside a folder of that name, and trim('/' from '/') is text.
            could_be_path = name.strip("/") and (quoted[1] == "'" or not name.isidentifier())
            if could_be_path and (_BEFORE_A_TABLE.search(before) or is_listed):
                yield name
        if word := re.split(r"--|/\*", token)[0].strip().lower():
            before = f"{before[-40:]}{word} "


def _files(name: str) -> list[Path]:
    path = Path(name).expanduser()
    if path.is_file():
        return [path]
    if path.is_dir():
        found = [it for it in walk(path) if DATA_FILE.search(it.name)]
        if not found:
            raise CityflowError(f"{name} has no Parquet or CSV files.")
        return [it for it in found if not is_reference(it)] or found
    matches = map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207 - it may be absolute
    return [it for it in matches if it.is_file()]


def _trip_csv(path: Path, scratch: Path) -> Path | None:
    """The file as Parquet, read as a build would read it. None if it is some other table."""
    from cityflow_assets.core.text.header import read_header
    from cityflow_assets.sources.files.columns import MEANINGS
    from cityflow_assets.sources.files.layouts import recognise

    try:
        if recognise(read_header(path, MEANINGS).names, path.name).is_mostly_unknown:
            return None
    except CityflowError:
        return None
    import polars as pl

    from cityflow_assets.sources.files.opened import UNREADABLE
    from cityflow_assets.sources.files.reader import open_alone

    rows = open_alone(path, scratch).rows
    if not rows.select(pl.col(UNREADABLE).count()).collect().item():
        rows = rows.drop(UNREADABLE)
    rows.sink_parquet(scratch / "typed.parquet", compression="lz4")
    return scratch / "typed.parquet"


def add_file_views(db: duckdb.DuckDBPyConnection, query: str, scratch: Path) -> None:
    """For each such path in `query`, make a temporary view with the path as its name."""
    for number, name in enumerate(dict.fromkeys(_named_paths(query))):
        files = _files(name)
        if not files or not all(DATA_FILE.search(it.name) for it in files):
            continue
        read = [
            it if is_parquet(it) else _trip_csv(it, scratch / f"{number}-{index}") or it
            for index, it in enumerate(files)
        ]
        if read == [Path(name)] and is_parquet(read[0]) and not glob.has_magic(name):
            continue
        selects = [
            f"from {reader}([{', '.join(map(file_literal, paths))}], union_by_name = true{options})"
            for reader, options, paths in (
                ("read_parquet", "", [it for it in read if is_parquet(it)]),
                ("read_csv", ", sample_size = -1", [it for it in read if not is_parquet(it)]),
            )
            if paths
        ]
        db.execute(
            f"create or replace temp view {identifier(name)} as {' union all by name '.join(selects)}"
        )
