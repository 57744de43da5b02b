"""The quick side of reconcile confirms a right rollup, and none that is wrong in any cell."""

import random
from dataclasses import replace
from decimal import Decimal

import polars as pl
import pytest
from homes import JANUARY, SCALES

from cityflow_assets.home.receipts import read_receipt
from cityflow_assets.warehouse import reconcile, recount, weights
from cityflow_assets.warehouse.lake_trips import Lake
from cityflow_assets.warehouse.reading import open_warehouse


def files_of(home, service, month=JANUARY):
    build = read_receipt(home, service, month).committed
    return {name: it.file(home) for name, it in build.files.items()}


def of_taxis(catalogue):
    return {name for name, it in catalogue.rollups.items() if not it.services}


@pytest.mark.parametrize("service", SCALES)
def test_every_rollup_of_every_service_is_confirmed(small, service):
    with open_warehouse(small.home) as (db, catalogue), pl.Config(streaming_chunk_size=100):
        assert recount.confirm_rollups(
            Lake.of(db), catalogue, files_of(small.home, service)
        ) == of_taxis(catalogue)


def test_a_real_month_is_confirmed(green_home):
    with open_warehouse(green_home) as (db, catalogue):
        files = files_of(green_home, "green", "2025-03")
        assert recount.confirm_rollups(Lake.of(db), catalogue, files) == of_taxis(catalogue)


def damaged(rows, table, rng):
    """Copies of a rollup, each wrong in one way."""
    at = rng.randrange(len(rows))

    def with_cell(name, value):
        values = [value if row == at else it for row, it in enumerate(rows[name])]
        return rows.with_columns(pl.Series(name, values, rows[name].dtype))

    yield rows.filter(pl.int_range(pl.len()) != at)
    yield rows.vstack(rows[at])
    for name in rng.sample(table.components, min(5, len(table.components))):
        unit = Decimal(1).scaleb(-rows[name].dtype.scale) if rows[name].dtype.is_decimal() else 1
        yield with_cell(name, 0 * unit if rows[name][at] is None else rows[name][at] + unit)
    for name in table.by[2:]:
        if others := [it for it in rows[name] if it is not None and it != rows[name][at]]:
            yield with_cell(name, rng.choice(others))
    # Totals stay right when two rows trade trips, or when a row of nothing is added.
    if len(rows) > 1:
        yield rows.with_columns(pl.col("trips") + pl.Series([1, -1, *[0] * (len(rows) - 2)]))
    nothing = rows[at].with_columns(pl.col(table.components) - pl.col(table.components))
    yield rows.vstack(nothing.with_columns(pl.col("month").dt.offset_by("1mo")).cast(rows.schema))
    for name in rng.sample(table.components, min(8, len(table.components))):
        if len(zeros := (rows[name] == 0).arg_true()):
            is_first = pl.int_range(pl.len()) == zeros[0]
            yield rows.with_columns(pl.when(~is_first).then(name).alias(name))
        if rows[name].has_nulls():
            yield rows.with_columns(pl.col(name).fill_null(0))
    yield rows.with_columns(pl.col("month").dt.offset_by("1mo"))
    yield rows.with_columns(service=pl.lit("green"))


@pytest.mark.parametrize("service", ["yellow", "fhvhv"])
def test_no_damage_is_confirmed(small, tmp_path, service):
    files, rng = files_of(small.home, service), random.Random(7)
    with open_warehouse(small.home) as (db, catalogue):
        for name in sorted(of_taxis(catalogue)):
            for rows in damaged(
                pl.read_parquet(files[name].read_bytes()), catalogue.rollups[name], rng
            ):
                rows.write_parquet(tmp_path / "wrong.parquet")
                given = {"trips": files["trips"], name: tmp_path / "wrong.parquet"}
                assert recount.confirm_rollups(Lake.of(db), catalogue, given) == set(), name


def test_a_sum_of_floats_is_left_to_duckdb_and_the_other_rollups_are_confirmed(small):
    with open_warehouse(small.home) as (db, catalogue):
        endless = replace(catalogue.components["passengers"], sum="sqrt(fare_usd) / tolls_usd")
        odd = replace(catalogue, components=catalogue.components | {endless.name: endless})
        confirmed = recount.confirm_rollups(Lake.of(db), odd, files_of(small.home, "yellow"))
    assert of_taxis(catalogue) - confirmed == {"rollup_day", "rollup_zone", "rollup_zone_day"}


def test_a_value_past_its_table_of_weights_is_left_to_duckdb(small, monkeypatch, request):
    files = files_of(small.home, "yellow")
    monkeypatch.setitem(weights._RANGES, "duration_seconds", 600)
    weights._tabulated.cache_clear()
    request.addfinalizer(weights._tabulated.cache_clear)
    with open_warehouse(small.home) as (db, catalogue):
        assert recount.confirm_rollups(Lake.of(db), catalogue, files) == set()
        own = "(from fct_trip where source_month = '2025-01-01')"
        assert reconcile.reconcile_rollups(db, catalogue, {"yellow": files}, own) == []


def test_duckdb_decides_what_is_not_confirmed(small, tmp_path):
    files = files_of(small.home, "yellow")
    with open_warehouse(small.home) as (db, catalogue):
        odd = replace(catalogue.components["tipped_trips"], where="list_max([tip_usd]) > 0")
        catalogue = replace(catalogue, components=catalogue.components | {odd.name: odd})
        assert "rollup_zone_day" not in recount.confirm_rollups(Lake.of(db), catalogue, files)
        assert reconcile.reconcile_rollups(db, catalogue, {"yellow": files}) == []
        flows = pl.read_parquet(files["rollup_flow"].read_bytes()).with_columns(pl.col("trips") + 1)
        flows.write_parquet(tmp_path / "wrong.parquet")
        wrong = {"yellow": files | {"rollup_flow": tmp_path / "wrong.parquet"}}
        [difference] = reconcile.reconcile_rollups(db, catalogue, wrong)
        assert difference.startswith("trips at service=yellow")
