"""Writing values and paths into SQL, so that they stay values."""

import glob
from collections.abc import Iterable, Mapping
from pathlib import Path


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    return literal(glob.escape(str(path)))


def read_parquet(paths: Iterable[Path], folder_types: str = "") -> str:
    """Exactly these files, with no pattern expanded. Only `folder_types` makes columns of their folders."""
    folders = f"true, hive_types = {{{folder_types}}}" if folder_types else "false"
    return f"read_parquet([{', '.join(map(file_literal, paths))}], hive_partitioning = {folders})"


def comments_sql(kind: str, name: str, description: str, columns: Mapping[str, str]) -> str:
    """Describes a table or a view, and its columns, where any client can read it."""
    said = {f"{kind} {name}": description}
    said |= {f"column {name}.{identifier(column)}": text for column, text in columns.items()}
    return ";".join(f"comment on {target} is {literal(text)}" for target, text in said.items())


def inert_text(sql: str) -> str:
    """Text for a CSV file. A spreadsheet would run it if it started like a formula."""
    return rf"if(regexp_matches({sql}, '^[-=+@\t\r]'), chr(39) || {sql}, {sql})"
