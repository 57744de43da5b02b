"""Reads times and numbers that a file holds as text, or in another type than their own."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.sql_text import identifier
from cityflow_assets.core.text.numbers import has_decimal_commas, number_sql, parse_numbers
from cityflow_assets.core.text.records import NULLS
from cityflow_assets.core.text.times import Reading, choose_reading
from cityflow_assets.sources.files.columns import FIELDS
from cityflow_assets.sources.files.opened import FILE_ROW, UNREADABLE, Opened, sample, scan

MAX_UNREADABLE_SHARE = 0.2
LINE = "line_in_file"
"""The rows of a text file have this column, for messages."""

_ROWS_AT_ONCE = 60_000
_NUMERIC = ("money", "number")
_MINUTES_AND_SECONDS = r"\d\d:\d\d[.,]\d"
_LOST_DATES = "a spreadsheet has dropped the date and hour, so get the original file again"


@dataclass
class _Converter:
    kinds: dict[str, str]
    """Of each column that is kept."""
    separator: str
    reading: Reading
    decimal_commas: bool
    rows: int = 0
    unreadable: int = 0
    cause: str = ""
    """What is wrong with the first row that cannot be read."""

    def _typed(self, given: pl.Series, kind: str) -> tuple[pl.Series, pl.Series]:
        """A column's values, and where it has something that is no such value."""
        is_text = given.dtype == pl.String
        if kind == "time":
            values = self.reading.parse(given)
        elif kind in _NUMERIC and is_text:
            values = parse_numbers(given, self.decimal_commas)
        else:
            values = given.str.strip_chars().replace(NULLS, None) if is_text else given
        lost = values.is_null() & given.is_not_null()
        if is_text and lost.any():
            lost &= ~given.str.strip_chars().is_in([*NULLS, "-"]).fill_null(True)
        return values, lost

    def _lines(self, rows: pl.DataFrame) -> pl.Series:
        """Rows as the file has them, but for needless quotes."""
        flat = rows.drop(LINE, FILE_ROW, UNREADABLE, strict=False).select(~pl.selectors.nested())
        written = (
            it.write_csv(include_header=False, separator=self.separator)
            for it in flat.iter_slices(1)
        )
        return pl.Series([it.removesuffix("\n") for it in written], dtype=pl.String)

    def convert(self, batch: pl.DataFrame) -> pl.DataFrame:
        lines = batch.get_column(UNREADABLE, default=None)
        lines = pl.repeat(None, len(batch), dtype=pl.String, eager=True) if lines is None else lines
        columns, causes, bad = {}, {}, lines.is_not_null()
        if bad.any():
            causes[bad.arg_true()[0]] = "does not have the header's fields"
        for name, kind in self.kinds.items():
            columns[name], lost = self._typed(batch[name], kind)
            if lost.any():
                row = lost.arg_true()[0]
                text, wanted = (
                    str(batch[name][row]),
                    "date and time" if kind == "time" else "number",
                )
                causes.setdefault(row, f"has '{text[:40]}' in {name}, which is not a {wanted}")
                if kind == "time" and re.fullmatch(_MINUTES_AND_SECONDS, text):
                    causes[row] = f"has '{text}' in {name}: {_LOST_DATES}"
                bad |= lost
        if causes and not self.cause:
            first = min(causes)
            place = (
                f"line {batch[LINE][first]:,}"
                if LINE in batch
                else f"row {self.rows + first + 1:,}"
            )
            self.cause = f"{place} {causes[first]}"
        self.rows += len(batch)
        self.unreadable += int(bad.sum())
        if len(mistyped := (bad & lines.is_null()).arg_true()):
            lines = lines.clone().scatter(mistyped, self._lines(batch[mistyped]))
        return pl.DataFrame(columns | {UNREADABLE: lines})


def _are_dates(times: pl.Series) -> bool:
    return times.count() > 1 and bool((times == times.dt.truncate("1d")).all())


def _require_times_of_day(source: Opened, file: str) -> None:
    times = source.rows.select(source.column("pickup_at").cast(pl.Datetime("ms")))
    if all(
        _are_dates(it.collect(engine="streaming").to_series()) for it in (times.head(500), times)
    ):
        name = source.match.fields["pickup_at"]
        raise CityflowError(f"{file} has dates with no time of day in {name}.")


def _needs_reading(name: str, dtype: pl.DataType, kind: str, file: str) -> bool:
    if dtype == pl.Date and kind == "time":
        raise CityflowError(f"{file} has dates with no time of day in {name}.")
    is_own = dtype == pl.Datetime if kind == "time" else not dtype.is_temporal()
    if dtype.is_nested() or not (is_own or dtype.is_numeric() or dtype in (pl.String, pl.Null)):
        raise CityflowError(f"{file} has values of type {dtype} in {name}, which cannot be read.")
    if kind == "time":
        return dtype != pl.Null and (
            dtype != pl.Datetime or getattr(dtype, "time_zone", None) is not None
        )
    return kind in _NUMERIC and dtype == pl.String


def with_values(
    source: Opened,
    count: int,
    months: Collection[str],
    file: str,
    scratch: Path,
    separator: str = ",",
) -> Opened:
    """`source` has `count` rows, which should be in `months`. One with a bad value is unreadable."""
    fields = source.match.fields
    coded = pl.selectors.by_dtype(pl.Categorical, pl.Binary) | pl.selectors.enum()
    rows = source.rows.with_columns((coded & pl.selectors.by_name(fields.values())).cast(pl.String))
    schema, kinds = rows.collect_schema(), {name: FIELDS[field] for field, name in fields.items()}
    if odd := [
        name for name, kind in kinds.items() if _needs_reading(name, schema[name], kind, file)
    ]:
        numbers = [name for name in odd if kinds[name] in _NUMERIC]
        seen = sample(rows.select(pl.selectors.by_name(fields["pickup_at"], *numbers)), count)
        commas = bool(numbers) and has_decimal_commas(pl.concat(seen[name] for name in numbers))
        reading = choose_reading(seen[fields["pickup_at"]], months, file)
        kept: dict[str, str] = {name: kinds.get(name, "text") for name in source.match.columns}
        kept |= {name: "text" for name in kinds if schema[name] == pl.Null}
        converter = _Converter(kept, separator, reading, commas)
        scratch.mkdir(parents=True, exist_ok=True)
        parts: list[Path] = []
        for batch in (
            rows.collect_batches(chunk_size=_ROWS_AT_ONCE) if count else [schema.to_frame()]
        ):
            parts.append(scratch / f"{len(parts)}.parquet")
            converter.convert(batch).write_parquet(parts[-1], compression="lz4", statistics=False)
            if converter.unreadable > MAX_UNREADABLE_SHARE * count:
                raise CityflowError(
                    f"Over {MAX_UNREADABLE_SHARE:.0%} of the {count:,} rows of {file} cannot be read: "
                    f"{converter.cause}."
                )
        amounts = [
            f"{number_sql(f'{identifier(name)}::varchar', commas)} as {identifier(name)}"
            if name in numbers
            else identifier(name)
            for name, kind in kinds.items()
            if kind == "money"
        ]
        rows = scan(*parts)
        source = replace(
            source,
            sql=f"(select {', '.join(amounts) or 'null'} from {source.sql})",
            is_labelled_utc=source.is_labelled_utc or reading.is_labelled_utc,
        )
    source = replace(source, rows=rows)
    _require_times_of_day(source, file)
    return source
