"""A source file that is ready to be judged and counted."""

from dataclasses import dataclass

import polars as pl

from cityflow_assets.sources.files.layouts import Match

UNREADABLE = "unreadable_line"
"""A source read from text has this column: the line itself, wherever it could not be read."""
FILE_ROW = "row_in_export"
"""A month that was split from an export has this column, which becomes `source_row`."""
SAMPLE_ROWS = 100_000
"""How many rows, spread over a file, decide how its dates and numbers are spelled."""


@dataclass(frozen=True)
class Opened:
    rows: pl.LazyFrame
    sql: str
    """The same rows for DuckDB, with at least their amounts, read without Polars."""
    match: Match
    synthetic: bool = False
