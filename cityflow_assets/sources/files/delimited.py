"""Turns a CSV file into typed Parquet in staging, which is then judged like any other file."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.sql_text import identifier
from cityflow_assets.core.text.header import Header, read_header
from cityflow_assets.core.text.lines import NULLS, blocks, cells_sql, split_lines
from cityflow_assets.core.text.numbers import has_decimal_commas, number_sql, parse_numbers
from cityflow_assets.core.text.times import Reading, choose_reading
from cityflow_assets.sources.files.layouts import FIELDS, KNOWN_COLUMNS, Match, recognise
from cityflow_assets.sources.files.opened import SAMPLE_ROWS, UNREADABLE, Opened
from cityflow_assets.synthetic.truth import MARKER_COLUMN

MAX_UNREADABLE_SHARE = 0.2
_ROWS_AT_ONCE = 60_000
_MINUTES_AND_SECONDS = r"\d\d:\d\d[.,]\d"
_LOST_DATES = "a spreadsheet has dropped the date and hour, so get the original file again"


@dataclass
class _Converter:
    header: Header
    match: Match
    reading: Reading
    decimal_commas: bool
    unreadable: int = 0
    cause: str = ""
    """What is wrong with the first line that cannot be read."""

    def _typed(self, text: pl.Series, kind: str) -> tuple[pl.Series, pl.Series]:
        """A column's values, and where it has text that is no such value."""
        if kind == "time":
            values = self.reading.parse(text)
        elif kind in ("money", "number"):
            values = parse_numbers(text, self.decimal_commas)
        else:
            values = text.str.strip_chars()
        lost = values.is_null() & text.is_not_null()
        if lost.any():
            lost &= ~text.str.strip_chars().is_in([*NULLS, "-"]).fill_null(True)
        return values, lost

    def convert(self, batch: pl.DataFrame) -> pl.DataFrame:
        lines, cells = split_lines(batch, self.header)
        kinds = {name: FIELDS[field] for field, name in self.match.fields.items()}
        columns, causes = {}, {}
        if (bad := ~lines["is_whole"]).any():
            causes[bad.arg_true()[0]] = f"does not have the header's {cells.width} fields"
        for name in self.match.columns:
            text = cells[str(self.header.names.index(name))]
            columns[name], lost = self._typed(text, kinds.get(name, "text"))
            if lost.any():
                row, wanted = (
                    lost.arg_true()[0],
                    "date and time" if kinds[name] == "time" else "number",
                )
                causes.setdefault(row, f"has '{text[row][:40]}' in {name}, which is not a {wanted}")
                if kinds[name] == "time" and re.fullmatch(_MINUTES_AND_SECONDS, text[row]):
                    causes[row] = f"has '{text[row]}' in {name}: {_LOST_DATES}"
                bad |= lost
        self.unreadable += int(bad.sum())
        if causes and not self.cause:
            self.cause = f"line {lines['number'][min(causes)]:,} {causes[min(causes)]}"
        return pl.DataFrame(columns | {UNREADABLE: lines["line"].set(~bad, None)})


def _every(step: int, lines: pl.LazyFrame) -> pl.DataFrame:
    """The lines are copied, as each would otherwise hold its whole block of the file in memory."""
    batches = lines.filter(pl.col("number") % step == 0).collect_batches()
    kept = [line for batch in batches for line in batch["line"].to_list()]
    return pl.DataFrame({"line": kept}, {"line": pl.String})


def open_delimited(
    path: Path, service: str | None, months: Collection[str], scratch: Path
) -> Opened:
    """`months` are those that its trips should be in, which settles dates such as 04/11/2017."""
    header = read_header(path, KNOWN_COLUMNS)
    match = recognise(header.names, path.name, service)
    scratch.mkdir(parents=True)
    body, count = scratch / "body.txt", 0
    with body.open("w", encoding="utf-8") as file:
        for block in blocks(path, header):
            count += block.count("\n")
            file.write(block)
        file.write("\n")
    lines = pl.scan_lines(body, name="line", glob=False).with_row_index("number", header.line + 1)
    _, sample = split_lines(_every(count // SAMPLE_ROWS + 1, lines), header)
    position = {field: header.names.index(name) for field, name in match.fields.items()}
    numeric = [field for field in position if FIELDS[field] in ("money", "number")]
    converter = _Converter(
        header,
        match,
        choose_reading(sample[str(position["pickup_at"])], months, path.name),
        bool(numeric)
        and has_decimal_commas(pl.concat(sample[str(position[it])] for it in numeric)),
    )
    parts: list[Path] = []
    rows = 0
    for batch in lines.collect_batches(chunk_size=_ROWS_AT_ONCE):
        converted = converter.convert(batch)
        parts.append(scratch / f"{len(parts)}.parquet")
        converted.write_parquet(parts[-1], compression="lz4", statistics=False)
        rows += len(converted)
    if converter.unreadable > MAX_UNREADABLE_SHARE * rows:
        raise CityflowError(
            f"{converter.unreadable:,} of the {rows:,} rows of {path.name} cannot be read: "
            f"{converter.cause}."
        )
    amounts = [
        f"{number_sql(f'cells[{position[field] + 1}]', converter.decimal_commas)} as {identifier(name)}"
        for field, name in match.fields.items()
        if FIELDS[field] == "money"
    ]
    return Opened(
        pl.scan_parquet(parts, glob=False, hive_partitioning=False),
        f"(select {', '.join(amounts) or 'null'} from {cells_sql(body, header)})",
        match,
        MARKER_COLUMN in header.names,
    )
