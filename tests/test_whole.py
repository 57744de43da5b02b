"""Part is never shown as whole, a ride and a dock each count once, and `verify` means it."""

import json
import shutil
import subprocess
import sys
from datetime import date

import duckdb
import polars as pl
import pytest
from homes import FEBRUARY, JANUARY, fingerprint, run, trips
from ingesting import PICKUP
from support import cityflow, query

from cityflow_assets.home.paths import Home

pytestmark = pytest.mark.slow


def metric(home, *arguments):
    said = run("metric", *arguments, "--format", "json", "--home", home.root)
    return json.loads(said.stdout), said.stderr


def test_days_that_a_file_lacks_are_a_gap_and_a_storm_is_a_zero(real_data, tmp_path):
    source, home = tmp_path / "source", Home(tmp_path / "home")
    source.mkdir()
    day, hour = pl.col(PICKUP).dt.day(), pl.col(PICKUP).dt.hour()
    for month, kept in {
        "2024-01": ~day.is_between(23, 26),
        "2024-02": day <= 21,
        "2024-03": (day < 10) | day.is_between(17, 20) | ((day == 21) & (hour < 6)),
    }.items():
        name = f"green_tripdata_{month}.parquet"
        pl.read_parquet(real_data / "tlc" / name).filter(kept).write_parquet(source / name)
    said = run("build", "--source", source, "--zones", real_data / "tlc", "--home", home.root)
    assert "green 2024-02 covers only 21 of its 29 days" in said.stderr

    months, remarks = metric(home, "trips", "trips_per_day", "--by", "month")
    assert [round(it["trips"] / it["trips_per_day"], 6) for it in months] == [31, 21, 13]
    assert "green 2024-02 (21 of 29 days), green 2024-03 (13 of 31 days)" in remarks
    days = "select trips, gap_reason from daily_decomposition where date in ('2024-01-24', '2024-02-25')"
    assert query(home, f"{days} order by date") == [(0, "no_trips"), (None, "not_loaded")]
    [calendar] = home.root.glob("site/data/calendar-*")
    assert len(pl.read_parquet(calendar)) == 31 + 21 + 13


def test_a_removed_month_stays_out_until_it_is_named(small):
    small.withdraw_february()
    asked = ("--months", JANUARY, "--services", "green")
    assert "every month" in small.run("remove", "--months", JANUARY, "--yes", fails=True).stderr
    assert "holds nothing" in small.run("remove", "--months", FEBRUARY, "--yes", fails=True).stderr
    cityflow("remove", *asked, "--home", small.home.root, input="n\n", fails=True)
    assert fingerprint(small.home) == small.before
    small.run("remove", *asked, "--yes")
    assert "Nothing to do" in small.run("build", "--source", small.source).stdout
    assert {service for service, _ in trips(small.home)} == {"yellow", "fhv", "fhvhv"}
    small.run("build", *asked)
    assert fingerprint(small.home) == small.before


def test_a_lost_file_with_no_source_is_said_and_costs_no_other_trips(small):
    before = trips(small.home)
    small.withdraw_february()
    small.source.rename(away := small.source.with_name("away"))
    for pattern in ("lake/*/green-flagged-*", "lake/*/service=fhv/*/trips-*"):
        next(small.home.root.glob(pattern)).unlink()
    said = small.run("build", fails=True).stderr
    assert f"green {JANUARY}: Its flagged rows are lost" in said
    assert "so the month is left out" in said
    del before["fhv", JANUARY]
    assert trips(small.home) == before
    assert "version is kept" not in small.run("status", fails=True).stdout
    away.rename(small.source)
    small.run("build")
    assert fingerprint(small.home) == small.before


def test_verify_names_each_edit_and_the_next_build_undoes_it(small):
    small.withdraw_february()
    warehouse, receipt = (
        small.home.root / "warehouse.duckdb",
        small.home.root / f"receipts/{JANUARY}/green.json",
    )
    audit = query(small.home, "from mart_source_audit")
    with duckdb.connect(warehouse) as db:
        db.execute("create table mine as select 42")
    small.run("verify")
    assert "Nothing to do" in small.run("build").stdout

    with duckdb.connect(warehouse) as db:
        db.execute("drop view fct_trip; update mart_source_audit set clean_rows = clean_rows + 1")
    record = json.loads(receipt.read_text())
    for side in ("source", "clean"):
        record["committed"]["audit"][side]["rows"] += 5
    receipt.write_text(json.dumps(record))
    [dimensions] = small.home.root.glob("lake/dimensions/*")
    dimensions.write_bytes(dimensions.read_bytes()[::-1])
    said = small.run("verify", fails=True).stderr
    for problem in (
        "fct_trip in warehouse.duckdb was dropped",
        "mart_source_audit in warehouse.duckdb was changed",
        "green.json has other counts",
        f"{dimensions.name} is missing or damaged",
    ):
        assert problem in said
    small.run("build")
    assert query(small.home, "from mart_source_audit") == audit
    small.run("verify")

    warehouse.write_bytes(warehouse.read_bytes()[:1000])
    assert "Released" in small.run("build").stdout
    warehouse.write_bytes(warehouse.read_bytes()[:1000])
    assert "warehouse.duckdb is damaged" in small.run("verify", fails=True).stderr


def test_a_ride_in_two_files_counts_once_in_any_order(real_data, tmp_path):
    shutil.copytree(real_data / "cases" / "bike-two-months", source := tmp_path / "source")
    given = ("--source", source, "--zones", real_data / "tlc")
    together, later_first = Home(tmp_path / "together"), Home(tmp_path / "later")
    cityflow("build", *given, "--home", together.root)
    assert [it[0] for it in trips(together).values()] == [12, 12]
    run("verify", "--home", together.root)

    run("build", *given, "--months", "2024-06", "--home", later_first.root)
    (source / "JC-202406-citibike-tripdata.csv").rename(tmp_path / "june.csv")
    run("build", "--months", "2024-05", "--home", later_first.root)
    assert fingerprint(later_first) == fingerprint(together)

    (tmp_path / "june.csv").rename(source / "JC-202406-citibike-tripdata.csv")
    run("remove", "--months", "2024-05", "--yes", "--home", together.root)
    assert [it[0] for it in trips(together).values()] == [14]


def test_a_dock_is_one_dock_and_a_reused_id_is_two(real_data, tmp_path):
    source, home = tmp_path / "source", Home(tmp_path / "home")
    source.mkdir()
    header = "ride_id,started_at,ended_at,start_station_name,start_station_id,start_lat,start_lng\n"
    for month, docks in {
        "2024-01": ["Pier,72,40.75", "Mill,73,40.70", "Yard,5024.1,40.76", "Old Gate,74,40.77"],
        "2024-02": ["PIER,6000.01,40.7501", "Park,73,40.80", "Yard,5024.10,40.76", "Gate,75,40.77"],
    }.items():
        rides = (
            f"{month}{it},{month}-09 08:00,{month}-09 08:10,{dock},-73.96\n"
            for it, dock in enumerate(docks)
        )
        (source / f"{month}-citibike.csv").write_text(header + "".join(rides))
    run("build", "--source", source, "--zones", real_data / "tlc", "--home", home.root)
    expected = {"6000.01": 2, "73": 1, "73 until 2024-01": 1, "5024.10": 2, "75": 2}
    ranked, _ = metric(home, "trips", "--by", "start_station")
    assert {it["start_station"]: it["trips"] for it in ranked} == expected
    page = "select station_id, sum(trips) from mart_bike_stations where trips > 0 group by all"
    assert dict(query(home, page)) == expected
    [found], _ = metric(
        home, "trips", "--where", "start_station=72", "--where", f"date={date(2024, 1, 9)}"
    )
    assert found["trips"] == 1
    assert metric(home, "trips", "--where", "start_station=73 Until 2024-01")[0][0]["trips"] == 1


def test_workers_that_cannot_be_forked_are_started_afresh():
    script = """
import os
from cityflow_assets.defs import workers

workers._CAN_FORK = False
with workers.worker_pool(1) as pool:
    print(pool.submit(os.getppid).result() == os.getpid())
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stdout == b"True\n"
