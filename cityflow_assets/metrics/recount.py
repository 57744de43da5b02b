"""Confirms written rollups by adding each trip to its row of each, in one pass and without DuckDB.

A rollup's rows are known, so a trip finds its row by arithmetic, with no hash table. That takes
half the time of grouping the trips again. Whatever is not confirmed here, because it differs or
because Polars cannot run its SQL, is compared in DuckDB, which has the last word.
"""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import numpy.typing as npt
import polars as pl

from cityflow_assets.metrics.catalogue import TRIPS, Catalogue, Component, Table
from cityflow_assets.metrics.lake_trips import scan_trips
from cityflow_assets.metrics.rollup_sql import dimension_sql

Array = npt.NDArray[Any]

_ROWS_AT_ONCE = 122_880
_ALL = "pickup_zone_id is not null"
_MOST_KEYS = 100_000_000


class _Unsuited(Exception):
    """The rollup's keys are not few, or not numbers."""


def _number(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """A dimension's value as a whole number, from 2 up, with NULL as 1. None is 0."""
    if dtype == pl.String:
        raise _Unsuited
    value = value * 1000 if dtype.is_float() else value.to_physical()
    return (value.cast(pl.Int64) + 2).fill_null(1)


def _counted(component: Component) -> str:
    """The condition on the trips that a component takes in."""
    value = component.count or component.sum
    known = _ALL if value == "*" else f"({value}) is not null"
    return f"{known} and ({component.where})" if component.where else known


def _arrays(frame: pl.DataFrame) -> dict[str, Any]:
    """A batch of trips, taken out once for all the rollups."""
    arrays: dict[str, Any] = {}
    for name, values in ((it.name, it.to_numpy()) for it in frame):
        if name.startswith("if "):
            # Most conditions hold for nearly all trips or nearly none, so only the others are visited.
            mostly = 2 * np.count_nonzero(values) > len(values)
            arrays[name] = (mostly, np.flatnonzero(~values if mostly else values))
        else:
            is_constant = name.startswith("by ") and (values == values[0]).all()
            arrays[name] = values[:1] if is_constant else values
    return arrays


class _Recount:
    def __init__(
        self,
        catalogue: Catalogue,
        table: Table,
        path: Path,
        trips: pl.LazyFrame,
        days: pl.DataFrame,
    ) -> None:
        self.rows = pl.read_parquet(path, glob=False, hive_partitioning=False)
        self.components = [catalogue.components[name] for name in table.components]
        if any(it.of for it in self.components):
            raise _Unsuited
        sums = [
            (None, _ALL),
            *((value, _counted(it)) for it in self.components for value in (None, it.sum)),
        ]
        self.totals = {key: np.zeros(len(self.rows) + 1) for key in sums}
        """By what is added, or None for a count, and for which trips. Row 0 takes those of no row."""
        self.columns = {f"if {it}": pl.sql_expr(it).fill_null(False) for _, it in sums}
        self.columns |= {it: pl.sql_expr(it).cast(pl.Float64).fill_null(0) for it, _ in sums if it}
        trips.select(**self.columns).collect_schema()
        # A row's key is a number with one digit for each dimension. `digits` has their values.
        self.digits: dict[str, Array] = {}
        keys, size = np.zeros(len(self.rows), np.int64), 1
        for name in reversed(table.by):
            distinct = self.rows[name].unique().to_frame().with_row_index("digit")
            digit = self.rows.select(name).join(
                distinct, name, nulls_equal=True, maintain_order="left"
            )
            keys += size * digit["digit"].to_numpy().astype(np.int64)
            if catalogue.dimensions[name].of == "date":
                distinct, name = days.join(distinct, name), "date"
            self._add_digit(name, dimension_sql(catalogue, TRIPS, name), trips, distinct, size)
            size *= digit["digit"].n_unique()
            if size > _MOST_KEYS:
                raise _Unsuited
        self.row_of_key = np.zeros(size + 1, np.int32)
        self.row_of_key[keys] = np.arange(1, len(keys) + 1)

    def _add_digit(
        self, name: str, sql: str, trips: pl.LazyFrame, distinct: pl.DataFrame, place: int
    ) -> None:
        dtype = trips.select(pl.sql_expr(sql)).collect_schema().dtypes()[0]
        numbers = distinct.select(_number(pl.col(name).cast(dtype), dtype)).to_series().to_numpy()
        if name in self.digits or not len(numbers) or numbers.min() < 1 or numbers.max() > 10**7:
            raise _Unsuited
        self.columns[f"by {name}"] = _number(pl.sql_expr(sql), dtype)
        self.digits[name] = np.full(numbers.max() + 2, _MOST_KEYS)
        self.digits[name][numbers] = place * distinct["digit"].to_numpy().astype(np.int64)

    def add(self, batch: dict[str, Any], length: int) -> None:
        parts = [it.take(batch[f"by {name}"], mode="clip") for name, it in self.digits.items()]
        keys = np.broadcast_to(reduce(add, sorted(parts, key=len)), length)
        rows = self.row_of_key.take(keys, mode="clip").astype(np.intp)
        whole: dict[str | None, Array] = {}
        for value, condition in self.totals:
            total, (mostly, others) = self.totals[value, condition], batch[f"if {condition}"]
            if mostly:
                if value not in whole:
                    weights = batch[value] if value else None
                    whole[value] = np.bincount(rows, weights, len(total))
                total += whole[value]
            change = np.subtract if mostly else np.add
            change.at(total, rows[others], batch[value][others] if value else 1.0)

    def agrees(self) -> bool:
        def is_right(it: Component) -> bool:
            counts, written = self.totals[None, _counted(it)][1:], self.rows[it.name]
            if it.count:
                return np.array_equal(counts, written.to_numpy())
            # Rounding to the component's decimals undoes any error of adding floats.
            units = np.rint(self.totals[it.sum, _counted(it)][1:] * 10 ** (it.decimals or 0))
            expected = np.where(counts > 0, units, np.nan)
            return np.array_equal(expected, written.to_physical().cast(pl.Float64), equal_nan=True)

        trips = self.totals[None, _ALL]
        return not trips[0] and bool(trips[1:].all()) and all(map(is_right, self.components))


def confirm_rollups(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, files: Mapping[str, Path]
) -> set[str]:
    """Those of one service-month's rollups of `fct_trip` that equal its trips in every cell."""
    trips = scan_trips(
        files["trips"], db.sql("from lake.trips").columns, db.sql("from dim_zone order by 1").pl()
    )
    month = str(trips.select("source_month").head(1).collect().to_series().first() or date.min)
    daily = [name for name, it in catalogue.dimensions.items() if it.of == "date"]
    derived = "".join(f", {catalogue.dimensions[name].sql} as {name}" for name in daily)
    days = db.sql(
        f"select date{derived} from (select date_day as date from dim_date where month_start = '{month}')"
    ).pl()
    recounts = {}
    for name, path in files.items():
        if name in catalogue.rollups and catalogue.rollups[name].source == TRIPS:
            with suppress(_Unsuited, pl.exceptions.PolarsError):
                recounts[name] = _Recount(catalogue, catalogue.rollups[name], path, trips, days)
    columns = {name: it for recount in recounts.values() for name, it in recount.columns.items()}
    with suppress(pl.exceptions.PolarsError):
        for frame in (
            trips.select(**columns).collect_batches(chunk_size=_ROWS_AT_ONCE) if columns else ()
        ):
            batch = _arrays(frame)
            for recount in recounts.values():
                recount.add(batch, len(frame))
        return {name for name, recount in recounts.items() if recount.agrees()}
    return set()
