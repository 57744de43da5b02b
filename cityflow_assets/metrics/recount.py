"""Confirms written rollups against the trips, in one pass and without DuckDB.

Each cell of a rollup gets a 64-bit weight from its component and its key. The weighted sum of the
cells must equal that of the trips, modulo 2**64. Weights are odd, so one wrong cell always changes
the sum, and several cancel only as hashes collide. Whatever is not confirmed here, because it
differs or because Polars cannot run its SQL, is compared in DuckDB, which names the cell.
"""

import random
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, reduce
from operator import mul
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import numpy.typing as npt
import polars as pl

from cityflow_assets.metrics.catalogue import TRIPS, Catalogue, Component, Table
from cityflow_assets.metrics.lake_trips import in_lake_units, look_up, scan_trips
from cityflow_assets.metrics.rollup_sql import dimension_sql

Array = npt.NDArray[Any]

_ROWS_AT_ONCE = 61_440
_MODULUS = 2**64
_sql = cache(pl.sql_expr)


@cache
def _weight(name: str) -> int:
    return random.Random(name).getrandbits(64) | 1


def _hashed(value: pl.Expr, dimension: str) -> pl.Expr:
    return value.to_physical().hash(_weight(dimension)) | 1


def _condition(component: Component) -> str:
    """Which trips a component takes in."""
    value = component.count or component.sum
    known = f"({'pickup_zone_id' if value == '*' else value}) is not null"
    return f"{known} and ({component.where})" if component.where else known


def _summand(component: Component) -> str | None:
    """What one trip adds to a component, in its smallest unit. None is 1."""
    return component.sum and in_lake_units(component.sum)


def _positions(column: pl.Series, value: bool) -> Array:
    bits = column.to_arrow()
    unpacked = np.unpackbits(np.frombuffer(bits.buffers()[1], np.uint8), bitorder="little")
    return np.flatnonzero(unpacked[bits.offset :][: len(bits)] == value)


class _Batch:
    """Some trips. Most conditions hold for nearly all or nearly none, so the rest are listed."""

    def __init__(self, frame: pl.DataFrame, usual: dict[str, bool]) -> None:
        self.size, self.usual = len(frame), usual
        self._keys: dict[tuple[str, ...], Array] = {}
        self.summands: dict[str | None, Array] = {None: np.ones(self.size, np.uint64)}
        self.unusual: dict[str, Array] = {}
        for column in frame:
            kind, name = column.name.split(" ", 1)
            if kind == "by":
                self._keys[name,] = column.to_numpy()
            elif kind == "add":
                self.summands[name] = column.to_numpy().astype(np.int64).view(np.uint64)
            else:
                true = int(column.sum())
                is_usual = usual.setdefault(name, 2 * true > self.size)
                self.unusual[name] = np.empty(0, np.intp)
                if true != is_usual * self.size:
                    self.unusual[name] = _positions(column, not is_usual)
        self._weighted: dict[tuple[str, ...], Array] = {}

    def keys(self, by: tuple[str, ...]) -> Array:
        """Rollups whose first dimensions are the same share their product."""
        if by not in self._keys:
            self._keys[by] = self.keys(by[:-1]) * self._keys[by[-1:]]
        return self._keys[by]

    def weighted(self, components: list[Component]) -> Array:
        """For each trip, the weighted sum of what it adds to these components."""
        names = tuple(it.name for it in components)
        if names not in self._weighted:
            total = self._weighted[names] = np.zeros(self.size, np.uint64)
            factors: dict[str | None, int] = {}
            for it in components:
                weight, summand = _weight(it.name), _summand(it)
                if self.usual[_condition(it)]:
                    factors[summand] = (factors.get(summand, 0) + weight) % _MODULUS
                    weight = _MODULUS - weight
                if len(rest := self.unusual[_condition(it)]):
                    total[rest] += self.summands[summand][rest] * np.uint64(weight)
            for summand, factor in factors.items():
                total += self.summands[summand] * np.uint64(factor)
        return self._weighted[names]


class _Recount:
    def __init__(
        self, table: Table, components: list[Component], path: Path, types: pl.Schema
    ) -> None:
        self.by, self.components = tuple(table.by), components
        keys = (_hashed(pl.col(name).cast(types[name]), name) for name in table.by)
        written = pl.read_parquet(path, glob=False, hive_partitioning=False)
        cells = written.select(pl.col(table.components).to_physical().cast(pl.Int64))
        self.keys = written.select(reduce(mul, keys)).to_series().to_numpy()
        self.nulls = cells.select(pl.all().is_null()).to_numpy()
        values = cells.select(pl.all().fill_null(0)).to_numpy()
        self.trips = values[:, table.components.index("trips")].copy()
        weights = np.array([_weight(name) for name in table.components], np.uint64)
        self.balance = int(self.keys @ values.view(np.uint64) @ weights)
        self.order = self.keys.argsort()
        self.keys = self.keys[self.order]
        # A sum of no trips is NULL, which weighs the same as 0. So each sum's trips are counted.
        self.unusual = {_condition(it): np.zeros_like(self.trips) for it in components if it.sum}

    def subtract(self, batch: _Batch) -> None:
        keys = batch.keys(self.by)
        self.balance -= int(keys @ batch.weighted(self.components))
        if self.unusual and len(self.keys):
            is_unusual, rows = np.zeros(batch.size, bool), np.empty(batch.size, np.intp)
            for condition in self.unusual:
                is_unusual[batch.unusual[condition]] = True
            rows[is_unusual] = self.order[self.keys[:-1].searchsorted(keys[is_unusual])]
            for condition, counts in self.unusual.items():
                np.add.at(counts, rows[batch.unusual[condition]], 1)

    def agrees(self, usual: Mapping[str, bool]) -> bool:
        def has_right_nulls(it: Component, nulls: Array) -> bool:
            if not it.sum:
                return not nulls.any()
            none = self.trips if usual.get(_condition(it)) else 0
            return np.array_equal(nulls, self.unusual[_condition(it)] == none)

        return (
            not self.balance % _MODULUS
            and bool((self.trips > 0).all() and np.diff(self.keys).all())
            and all(map(has_right_nulls, self.components, self.nulls.T))
        )


def _dimensions(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, names: Iterable[str]
) -> dict[str, pl.Expr]:
    """Those that Polars can parse. DuckDB works out what follows from the date, once a day."""
    found = {}
    for name in names:
        with suppress(pl.exceptions.PolarsError):
            if catalogue.dimensions[name].of != "date":
                found[name] = pl.sql_expr(dimension_sql(catalogue, TRIPS, name))
                continue
            days, values = db.sql(
                f"""select date, {catalogue.dimensions[name].sql}
                from (select date_day as date from dim_date) order by 1"""
            ).pl()
            if values.dtype == pl.String:
                values = values.cast(pl.Enum(values.drop_nulls().unique()))
            day = pl.col("pickup_date").to_physical() - days.to_physical()[0]
            found[name] = look_up(values, day)
    return found


def confirm_rollups(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, files: Mapping[str, Path]
) -> set[str]:
    """Those of one service-month's rollups that equal its trips in every cell."""
    trips = scan_trips(db, files["trips"])
    tables = [table for table in catalogue.rollups.values() if table.name in files]
    dimensions = _dimensions(db, catalogue, {name for table in tables for name in table.by})
    recounts: dict[str, _Recount] = {}
    columns: dict[str, pl.Expr] = {}
    for table in tables:
        components = [catalogue.components[name] for name in table.components]
        is_plain = "trips" in table.components and not any(it.of for it in components)
        if not is_plain or not dimensions.keys() >= {*table.by}:
            continue
        with suppress(pl.exceptions.PolarsError):
            by = {name: dimensions[name] for name in table.by}
            own = {f"by {name}": _hashed(value, name) for name, value in by.items()}
            for it in components:
                own[f"if {_condition(it)}"] = _sql(_condition(it)).fill_null(False)
                if summand := _summand(it):
                    own[f"add {summand}"] = _sql(summand).to_physical().fill_null(0)
            types = trips.select(**by, **own).collect_schema()
            recounts[table.name] = _Recount(table, components, files[table.name], types)
            columns |= own
    usual: dict[str, bool] = {}
    with suppress(pl.exceptions.PolarsError):
        for frame in trips.select(**columns).collect_batches(chunk_size=_ROWS_AT_ONCE):
            batch = _Batch(frame, usual)
            for recount in recounts.values():
                recount.subtract(batch)
        return {name for name, recount in recounts.items() if recount.agrees(usual)}
    return set()
