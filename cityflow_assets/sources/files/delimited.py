"""Opens a CSV file, by way of a plain copy in staging that Polars and DuckDB each read for themselves."""

import csv
from collections.abc import Collection
from pathlib import Path

import polars as pl

from cityflow_assets.core.sql_text import file_literal, identifier, literal
from cityflow_assets.core.text.header import Header, read_header
from cityflow_assets.core.text.records import read_records
from cityflow_assets.sources.files.columns import MEANINGS
from cityflow_assets.sources.files.layouts import recognise
from cityflow_assets.sources.files.opened import UNREADABLE, Opened
from cityflow_assets.sources.files.values import LINE, with_values
from cityflow_assets.synthetic.truth import MARKER_COLUMN


def _write_copy(path: Path, header: Header, copy: Path) -> int:
    """Each row has its line's number, its text if it was rejected, and a cell for each name."""
    count, width, separator = 0, len(header.names), header.separator
    with copy.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerow(range(width + 2))
        for number, line, cells in read_records(path, header):
            count += 1
            if cells is None:
                writer.writerow([number, line.removesuffix("\n"), *[""] * width])
            elif len(cells) > width or '"' in line or line[-1] != "\n":
                writer.writerow([number, "", *cells[:width]])
            else:
                file.write(f"{number}{separator}{separator}{line}")
    return count


def open_delimited(
    path: Path, service: str | None, months: Collection[str], scratch: Path
) -> Opened:
    """`months` are those that its trips should be in, which settles dates such as 04/11/2017."""
    header = read_header(path, MEANINGS)
    match = recognise(header.names, path.name, service)
    scratch.mkdir(parents=True)
    count = _write_copy(path, header, copy := scratch / "copy.csv")
    names = [LINE, UNREADABLE] + [
        name if name in match.columns and header.names.index(name) == at else f"unused {at}"
        for at, name in enumerate(header.names)
    ]
    schema = dict.fromkeys(names, pl.String()) | {LINE: pl.Int64()}
    rows = pl.scan_csv(copy, separator=header.separator, infer_schema=False, glob=False)
    rows = rows.select(
        pl.nth(at).cast(kind).alias(name) for at, (name, kind) in enumerate(schema.items())
    )
    columns = ", ".join(f"c{at}: 'varchar'" for at in range(len(names)))
    named = ", ".join(f"c{names.index(it)} as {identifier(it)}" for it in match.fields.values())
    sql = f"""(select {named} from read_csv({file_literal(copy)}, columns = {{{columns}}}, header = true,
        delim = {literal(header.separator)}, quote = '"', escape = '"', auto_detect = false,
        hive_partitioning = false, max_line_size = 8000000))"""
    source = Opened(rows, sql, match, MARKER_COLUMN in header.names)
    return with_values(source, count, months, path.name, scratch, header.separator)
