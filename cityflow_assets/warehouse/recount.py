"""Confirms written rollups against the trips, in one pass and without DuckDB's aggregates.

Each cell of a rollup gets a 64-bit weight from its component and its key. The weighted sum of the
cells must equal that of the trips, modulo 2**64. Weights are odd, so one wrong cell always changes
the sum, and several cancel only as hashes collide. Whatever is not confirmed here, because a
cell differs or Polars cannot run its SQL exactly, is compared in DuckDB, which names the cell.
"""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, reduce
from operator import add, mul
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

from cityflow_assets.warehouse.lake_trips import Lake, in_lake_units
from cityflow_assets.warehouse.metrics.catalogue import TRIPS, Catalogue, Component
from cityflow_assets.warehouse.metrics.rollup_sql import dimension_sql
from cityflow_assets.warehouse.weights import Array, Weights, dimension_weights, hashed, weight

_MODULUS = 2**64
_CANNOT = (pl.exceptions.PolarsError, duckdb.Error, IndexError)
_sql = cache(pl.sql_expr)


@cache
def _conjunction(value: str, where: str | None) -> str:
    parts = [f"({in_lake_units(value)}) is not null"] * (value != "*")
    if where:
        known = re.fullmatch(r"(\w+) is not null", where)
        parts.append(f"({in_lake_units(known[1])}) is not null" if known else f"({where})")
    return " and ".join(sorted(parts)) or "pickup_zone_id is not null"


def _condition(component: Component) -> str:
    """Which trips a component takes in. Components that take the same ones mostly spell it alike."""
    return _conjunction(component.count or component.sum or "*", component.where)


def _summand(component: Component) -> str | None:
    """What one trip adds to a component, in its smallest unit. None is 1."""
    return component.sum and in_lake_units(component.sum)


def _positions(column: pl.Series, value: bool) -> Array:
    bits = column.to_arrow()
    unpacked = np.unpackbits(np.frombuffer(bits.buffers()[1], np.uint8), bitorder="little")
    return np.flatnonzero(unpacked[bits.offset :][: len(bits)] == value)


class _Batch:
    """Some trips. Most conditions hold for nearly all or nearly none, so the rest are listed."""

    def __init__(
        self, frame: pl.DataFrame, dimensions: Mapping[str, Weights], usual: dict[str, bool]
    ) -> None:
        self.size, self.usual = len(frame), usual
        self.summands: dict[str, Array] = {}
        self.unusual: dict[str, Array] = {}
        read = {}
        for column in frame:
            kind, name = column.name.split(" ", 1)
            if kind == "by":
                read[name] = column.to_numpy()
            elif kind == "add":
                narrow = column if column.dtype == pl.Int32 else column.cast(pl.Int64)
                self.summands[name] = narrow.to_numpy()
            else:
                true = int(column.sum())
                is_usual = usual.setdefault(name, 2 * true > self.size)
                self.unusual[name] = np.empty(0, np.intp)
                if true != is_usual * self.size:
                    self.unusual[name] = _positions(column, not is_usual)
        self._keys: dict[tuple[str, ...], Array] = {}
        for name, it in dimensions.items():
            own = read[it.read.meta.output_name()]
            self._keys[name,] = (own if it.table is None else it.table.take(own)).view(np.int64)

    def keys(self, by: tuple[str, ...]) -> Array:
        """Rollups whose first dimensions are the same share their product."""
        if by not in self._keys:
            self._keys[by] = self.keys(by[:-1]) * self._keys[by[-1:]]
        return self._keys[by]

    def weigh(self, components: list[Component], keys: Array) -> int:
        """The weighted sum of all that these trips add to these components."""
        whole: dict[str | None, int] = {}
        total = 0
        for it in components:
            summand, rows = _summand(it), self.unusual[_condition(it)]
            own = self._summed(summand, keys, rows) if len(rows) else 0
            if self.usual[_condition(it)]:
                if summand not in whole:
                    whole[summand] = self._summed(summand, keys, slice(None))
                own = whole[summand] - own
            total += own * weight(it.name)
        return total

    def _summed(self, summand: str | None, keys: Array, rows: Array | slice) -> int:
        if summand:
            return int(np.einsum("i,i", keys[rows], self.summands[summand][rows]))
        return int(keys[rows].sum())


class _Written:
    """One rollup's file."""

    def __init__(self, by: Mapping[str, Weights], components: list[Component], path: Path) -> None:
        self.by, self.components = tuple(by), components
        keys = (hashed(pl.col(name).cast(it.value_type), name) for name, it in by.items())
        cells = pl.col([it.name for it in components])
        written = (
            pl.scan_parquet(path, glob=False, hive_partitioning=False)
            .select(
                cells.to_physical().cast(pl.Int64).fill_null(0),
                cells.is_null().name.prefix("no "),
                reduce(mul, keys).reinterpret(signed=True).alias(""),
            )
            .collect(engine="in-memory")
        )
        self.cells = {it.name: it.to_numpy() for it in written}
        self.keys = self.cells[""]
        # A sum of no trips is NULL, which weighs the same as 0. So each sum's trips are counted.
        self.counts = {_condition(it): it.name for it in components if it.count}
        uncounted = {_condition(it) for it in components} - self.counts.keys()
        self.unusual = {it: np.zeros_like(self.keys) for it in uncounted}
        self.order = self.keys.argsort()
        self.ordered = self.keys[self.order]

    def weigh(self) -> int:
        return sum(int(self.keys @ self.cells[it.name]) * weight(it.name) for it in self.components)

    def count_unusual(self, batch: _Batch) -> None:
        if self.unusual and len(self.keys):
            is_unusual, rows = np.zeros(batch.size, bool), np.empty(batch.size, np.intp)
            for condition in self.unusual:
                is_unusual[batch.unusual[condition]] = True
            at = np.flatnonzero(is_unusual)
            rows[at] = self.order[self.ordered[:-1].searchsorted(batch.keys(self.by)[at])]
            for condition, counts in self.unusual.items():
                np.add.at(counts, rows[batch.unusual[condition]], 1)

    def has_right_rows_and_nulls(self, usual: Mapping[str, bool]) -> bool:
        trips = self.cells["trips"]

        def has_right_nulls(it: Component) -> bool:
            nulls = self.cells[f"no {it.name}"]
            if it.count:
                return not nulls.any()
            if count := self.counts.get(condition := _condition(it)):
                return np.array_equal(nulls, self.cells[count] == 0)
            none = trips if usual.get(condition) else 0
            return np.array_equal(nulls, self.unusual[condition] == none)

        has_right_rows = (trips > 0).all() and np.diff(self.ordered).all()
        return bool(has_right_rows) and all(map(has_right_nulls, self.components))


def _confirm(
    trips: pl.LazyFrame, dimensions: Mapping[str, Weights], rollups: list[_Written]
) -> bool:
    """`trips` has what `_Batch` reads."""
    # The components that the same rollups hold are weighed once, by the sum of those rollups' keys.
    groups: dict[tuple[_Written, ...], list[Component]] = {}
    for component in {it.name: it for rollup in rollups for it in rollup.components}.values():
        holders = tuple(it for it in rollups if component.name in it.cells)
        groups.setdefault(holders, []).append(component)
    balance = sum(it.weigh() for it in rollups)
    usual: dict[str, bool] = {}
    for frame in trips.collect_batches():
        batch = _Batch(frame, dimensions, usual)
        for holders, components in groups.items():
            balance -= batch.weigh(components, reduce(add, (batch.keys(it.by) for it in holders)))
        for rollup in rollups:
            rollup.count_unusual(batch)
    return not balance % _MODULUS and all(it.has_right_rows_and_nulls(usual) for it in rollups)


def _component_columns(components: list[Component]) -> dict[str, pl.Expr]:
    columns = {}
    for it in components:
        columns[f"if {_condition(it)}"] = _sql(_condition(it)).fill_null(False)
        if summand := _summand(it):
            columns[f"add {summand}"] = _sql(summand).to_physical().fill_null(0)
    return columns


def confirm_rollups(lake: Lake, catalogue: Catalogue, files: Mapping[str, Path]) -> set[str]:
    """Those of one service-month's rollups that are shown to equal its trips in every cell."""
    trips = lake.scan(files["trips"])
    tables = [table for table in catalogue.rollups.values() if table.name in files]
    uses = Counter(name for table in tables for name in table.by)
    weights: dict[str, Weights] = {}
    for name, _ in uses.most_common():
        with suppress(*_CANNOT):
            weights[name] = dimension_weights(
                lake, trips, name, dimension_sql(catalogue, TRIPS, name)
            )
    rollups: dict[str, _Written] = {}
    columns = {f"by {it.read.meta.output_name()}": it.read for it in weights.values()}
    for table in tables:
        components = [catalogue.components[name] for name in table.components]
        is_plain = "trips" in table.components and not any(it.of for it in components)
        if not is_plain or not weights.keys() >= {*table.by}:
            continue
        with suppress(*_CANNOT):
            own = _component_columns(components)
            new = trips.select(**{key: it for key, it in own.items() if key not in columns})
            if any(it.is_float() for it in new.collect_schema().dtypes()):
                continue
            by = {name: it for name, it in weights.items() if name in table.by}
            rollups[table.name] = _Written(by, components, files[table.name])
            columns |= own
    with suppress(*_CANNOT):
        if rollups and _confirm(trips.select(**columns), weights, [*rollups.values()]):
            return set(rollups)
    return set()
