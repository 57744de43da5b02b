"""A source file that is ready to be judged and counted."""

from dataclasses import dataclass
from pathlib import Path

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
    """The same rows for DuckDB, read without Polars: at least their amounts, under the same names."""
    match: Match
    synthetic: bool = False
    is_labelled_utc: bool = False
    """Whether its times, which are as the file has them, may yet prove to be UTC's."""
    clock: str | None = None
    """What was decided of such times, and why."""

    def column(self, field: str) -> pl.Expr:
        return pl.selectors.by_name(self.match.fields[field]).as_expr()


def scan(*paths: Path) -> pl.LazyFrame:
    """Exactly these Parquet files, with no pattern expanded and no column made of their folders."""
    return pl.scan_parquet(list(paths), glob=False, hive_partitioning=False)


def sample(rows: pl.LazyFrame, count: int) -> pl.DataFrame:
    """Of `count` rows. Text is copied, as each value would otherwise hold its whole batch in memory."""
    batches = rows.gather_every(count // SAMPLE_ROWS + 1).collect_batches()
    copies = (pl.DataFrame(it.to_arrow(compat_level=pl.CompatLevel.oldest())) for it in batches)
    return pl.concat([rows.collect_schema().to_frame(), *copies])
