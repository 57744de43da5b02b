"""What a build rebuilds, what it leaves alone, and what it never loses or mixes."""

import os
import shutil
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
import yaml
from homes import FEBRUARY, JANUARY, fingerprint, free_port, run, trips
from support import cityflow, query

from cityflow_assets.core import machine
from cityflow_assets.core.sql_text import literal
from cityflow_assets.defs import runs
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import read_receipt, write_receipt
from cityflow_assets.home.release import SYNTHETIC_NOTE, current_release
from cityflow_assets.home.settings import Settings
from cityflow_assets.ingest import rules
from cityflow_assets.synthetic.month import generate_month
from cityflow_assets.warehouse.metrics.catalogue import catalogue_path

# Computed in SQL straight from the TLC's files: source rows, trips, outside_month, each of reversal
# and reversed, negative_total, revenue, the count and sum of durations, and the card tip rate.
REAL = {
    "2022-01": (62_495, 62_077, 4, 203, 8, "1093128.18", 61_591, 53_538_832, 0.187100),
    "2024-01": (56_551, 56_183, 2, 181, 4, "1266961.18", 55_744, 46_942_897, 0.197724),
    "2024-03": (57_457, 57_055, 10, 195, 2, "1315815.35", 56_687, 49_007_323, 0.195699),
    "2025-06": (49_390, 49_055, 16, 159, 1, "1273637.59", 48_119, 45_869_619, 0.198389),
}


def written(home, pattern="*.parquet"):
    """Every lake file, and when it was written."""
    return {path: path.stat().st_mtime_ns for path in home.root.glob(f"lake/2*/**/{pattern}")}


@pytest.mark.parametrize("month", REAL)
def test_real_months_have_the_right_values(green_home, month):
    source, clean, outside, twins, negative, revenue, timed, seconds, tip_rate = REAL[month]
    own = f"where source_month = '{month}-01'"
    assert query(green_home, f"select source_rows from mart_source_audit {own}") == [(source,)]
    assert query(
        green_home,
        f"""select count(*), sum(total_usd), count(duration_seconds), sum(duration_seconds)
        from fct_trip {own}""",
    ) == [(clean, Decimal(revenue), timed, seconds)]
    assert dict(query(green_home, f"select rule, count(*) from quarantine {own} group by all")) == {
        "outside_month": outside,
        "reversal": twins,
        "reversed": twins,
        "negative_total": negative,
    }
    asked = ("trips", "revenue", "tip_rate", "--months", month, "--format", "json")
    [found] = yaml.safe_load(run("metric", *asked, "--home", green_home.root).stdout)
    assert (found["trips"], found["revenue"]) == (clean, float(revenue))
    assert round(found["tip_rate"], 6) == tip_rate


def test_every_real_row_is_held_and_a_second_build_does_nothing(green_home):
    assert query(
        green_home,
        """select (select count(*) from fct_trip) + (select count(*) from quarantine), count(*)
        from mart_source_audit""",
    ) == [(2_879_055, 48)]
    before = written(green_home), current_release(green_home)
    assert "Nothing to do" in cityflow("build", "--home", green_home.root).stdout
    assert (written(green_home), current_release(green_home)) == before


def test_every_real_trip_has_the_times_of_its_source_row(green_home, real_data):
    files = literal(real_data / "tlc" / "green_tripdata_*.parquet")
    assert query(
        green_home,
        f"""select count(*), count_if(duration_seconds is null) > 0 from fct_trip
        join read_parquet({files}, union_by_name = true, filename = true, file_row_number = true)
        on file_row_number = source_row and filename[-15:-9] = strftime(source_month, '%Y-%m')
        where (pickup_at, dropoff_at) = (lpep_pickup_datetime, lpep_dropoff_datetime)""",
    ) == [(2_861_711, True)]


def test_a_lake_column_of_another_version_is_never_read_as_null(small):
    small.withdraw_february()
    receipt = read_receipt(small.home, "green", JANUARY)
    receipt.committed.audit.nulls["ended_at"] = 0
    receipt.committed.model_version = receipt.committed.lake_version = "another"
    write_receipt(small.home, receipt)
    assert (
        "The lake column ended_at is from another version" in small.run("build", fails=True).stderr
    )
    assert fingerprint(small.home) == small.before


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux confines a process to cores.")
def test_workers_are_tuned_and_share_the_cores_until_one_is_alone():
    """Polars is loaded here, as it is in a command that has just checked new zone files."""
    script = """
import os, polars
from cityflow_assets.core import machine
from cityflow_assets.defs import workers

with workers.worker_pool(1) as pool:
    print(pool.submit(os.getenv, "_RJEM_MALLOC_CONF").result())
for place, shares in ((0, machine.cores()), (-1, machine.cores()), (0, machine.cores() + 1), (0, 1)):
    machine.keep_to_share(place, shares)
    print(sorted(os.sched_getaffinity(0)))
"""
    said = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    allocator, *shares = said.stdout.splitlines()
    assert allocator.endswith("background_thread:false")
    cores = sorted(os.sched_getaffinity(0))
    assert shares == [str(it) for it in (cores[:1], cores[-1:], cores, cores)]


@pytest.mark.parametrize(
    ("wanted", "months", "gigabytes", "workers"),
    [
        (None, 42, 64, 4),
        (None, 7, 64, 7),
        (None, 8, 64, 4),
        (None, 7, 6, 2),
        (None, 0, 1, 1),
        (3, 7, 64, 3),
    ],
)
def test_months_at_once_follow_the_cores_and_the_memory(
    monkeypatch, wanted, months, gigabytes, workers
):
    monkeypatch.setattr(machine, "cores", lambda: 4)
    monkeypatch.setattr(machine, "memory_bytes", lambda: gigabytes * 10**9)
    assert machine.worker_count(wanted, months) == workers


@pytest.mark.slow
def test_a_replaced_file_rebuilds_alone_and_the_home_does_not_grow(small):
    small.withdraw_february()
    os.utime(small.file("yellow", JANUARY))
    assert "Nothing to do" in small.run("build").stdout
    before, files = trips(small.home), written(small.home)
    others = {
        path: at
        for path, at in files.items()
        if "green" not in str(path.relative_to(small.home.root))
    }
    counts, settings = [], Settings.load(small.home)
    settings.keep_restated = False
    settings.save(small.home)
    for seed in (1, 2):
        small.generate("green", JANUARY, seed)
        said = small.run("build")
        assert f"To build: green {JANUARY} (source changed)." in said.stderr
        counts.append((len(written(small.home)), len(list(small.home.releases.iterdir()))))
    after = trips(small.home)
    assert [key for key in before if after[key] != before[key]] == [("green", JANUARY)]
    assert others.items() <= written(small.home).items()
    assert counts[0] == counts[1] == (len(files) + len(files) // 4, 2)
    assert not list((small.home.root / "staging").iterdir())


@pytest.mark.slow
def test_a_home_shrinks_for_no_narrower_request_absent_file_or_new_rule(
    small, monkeypatch, request
):
    small.withdraw_february()
    small.file("yellow", JANUARY).unlink()
    assert "Nothing to do" in small.run("build").stdout
    assert "Nothing to do" in small.run("build", "--services", "green", "--months", JANUARY).stdout

    monkeypatch.setattr(rules, "VERSION", "later")
    rules.rules_version.cache_clear()
    request.addfinalizer(rules.rules_version.cache_clear)
    assert "Built 3 service-months" in small.run("build").stdout
    assert fingerprint(small.home) == small.before
    older = "select service from mart_source_audit where not has_current_rules"
    assert query(small.home, older) == [("yellow",)]
    assert f"Built under older rules\n  yellow {JANUARY}" in small.run("status").stdout


@pytest.mark.slow
def test_a_metric_is_added_by_one_edit_and_built_from_the_lake(small):
    catalogue = yaml.safe_load(catalogue_path().read_text())
    catalogue["components"]["long_trips"] = {
        "count": "*",
        "where": "distance_miles > 5",
        "description": "Trips over five miles.",
    }
    catalogue["metrics"]["long_share"] = {
        "description": "The share of trips over five miles.",
        "formula": "long_trips / trips",
        "unit": "share",
        "interval": "wilson",
    }
    catalogue["dimensions"]["week"] = {
        "of": "date",
        "sql": "date_trunc('week', date)::date",
        "description": "Monday of the week.",
    }
    catalogue["rollups"]["rollup_week"] = {
        "from": "rollup_day",
        "by": ["week"],
        "description": "By week.",
    }
    (small.home.root / "metrics.yml").write_text(yaml.safe_dump(catalogue, sort_keys=False))
    for path in small.source.glob("*.parquet"):
        path.unlink()
    ingested = written(small.home, "trips-*")

    # Until the rollups are rebuilt, no release may mix them with the new definitions.
    assert "older metrics.yml" in runs.run_release(small.home)[0]
    assert "(rollups out of date)" in small.run("build").stderr
    [found] = yaml.safe_load(small.run("metric", "long_share", "--format", "json").stdout)
    distances = [row[0] for row in query(small.home, "select distance_miles from fct_trip")]
    long_trips = sum(1 for miles in distances if miles and miles > 5)
    assert found["long_share"] == pytest.approx(long_trips / len(distances))
    assert query(small.home, "select sum(long_trips) from rollup_day") == [(long_trips,)]
    assert query(small.home, "select sum(long_trips) from rollup_week") == [(long_trips,)]
    assert written(small.home, "trips-*") == ingested
    asked = ("trips", "trips_per_day", "--by", "week", "--format", "json")
    # With a filter on the dropoff zone and the hour, only fct_trip can answer.
    for narrowed in ((), ("--where", "hour=0..23", "--where", "dropoff_zone=1..265")):
        first, second, *_ = yaml.safe_load(small.run("metric", *asked, *narrowed).stdout)
        assert (first["week"], second["week"]) == ("2024-12-30", "2025-01-06")
        assert first["trips_per_day"] == pytest.approx(first["trips"] / 5)
        assert second["trips_per_day"] == pytest.approx(second["trips"] / 7)


def test_every_output_of_a_synthetic_home_says_so(small):
    small.withdraw_february()
    for command in (["build"], ["status"], ["verify"], ["sql", "select 1"], ["metric", "trips"]):
        said = small.run(*command)
        assert SYNTHETIC_NOTE in said.stdout + said.stderr, command
    assert query(small.home, "select distinct is_synthetic from mart_source_audit") == [(True,)]


@pytest.mark.slow
def test_real_and_generated_trips_never_share_a_home(real_data, tmp_path):
    source, home = tmp_path / "source", Home(tmp_path / "home")
    source.mkdir()
    name = "green_tripdata_2024-01.parquet"
    pq.write_table(pq.read_table(real_data / "tlc" / name)[:500], source / name)
    for path in (real_data / "tlc").glob("taxi*"):
        shutil.copyfile(path, source / path.name)
    generate_month("green", "2024-02", source, source, 0.01)

    said = run("build", "--source", source, "--home", home.root, fails=True)
    assert "has synthetic trips, and this home holds real ones" in said.stderr
    assert trips(home).keys() == {("green", "2024-01")}
    assert SYNTHETIC_NOTE not in said.stdout
    said = run("build", "--source", "synthetic", "--home", home.root, fails=True)
    assert "holds real trips" in said.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("build --source nowhere", "is not tlc, synthetic, a URL or a folder"),
        ("build --months 2025-13", "is not a month"),
        (f"build --months {FEBRUARY}..{JANUARY}", "is reversed"),
        ("build --months 1999-01", "outside the calendar"),
        ("build --months 2020-01", "has no trip files"),
        ("build --services purple", "is not a service"),
        ("build --scale 2", "synthetic alone"),
        ("metric tip_rat", "did you mean tip_rate"),
        ("metric trips --by zone", "is not a known dimension"),
        ("metric trips --where borough", "is not a filter"),
        ("metric trips --where hour=24", "is not a valid hour"),
        ("metric trips --where date=2025-02-30", "is not a date"),
        ("metric trips --where borough=Queens';--", "is not a known borough"),
        ("metric trips --where hour=1 --where hour=2", "exclude each other"),
        ("metric trips --output nowhere/out.csv", "No such file"),
        ("worker", "CITYFLOW_POSTGRES_URL"),
        ("dev --cluster --port {port}", "CITYFLOW_POSTGRES_URL"),
        ("dev --port {port}", "cannot work in a path"),
    ],
)
def test_a_mistake_in_a_command_gets_one_sentence(small, monkeypatch, arguments, cause):
    monkeypatch.delenv("CITYFLOW_POSTGRES_URL", raising=False)
    settings = (small.home.root / "cityflow.toml").read_text()
    [line] = small.run(*arguments.format(port=free_port()).split(), fails=True).stderr.splitlines()
    assert cause in line
    assert (small.home.root / "cityflow.toml").read_text() == settings


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("FORMAT", "99", "upgrade cityflow"),
        ("FORMAT", "", "not a cityflow home"),
        ("cityflow.toml", "source = ", "not valid TOML"),
        ("cityflow.toml", "workers = 0", "workers"),
        ("metrics.yml", "metrics: [", "metrics.yml is not valid"),
        ("metrics.yml", "metrics: {}", "metrics.yml lacks"),
        (f"receipts/{JANUARY}/green.json", "{", "delete it"),
    ],
)
def test_a_mistake_in_a_home_gets_one_sentence(small, name, text, cause):
    (small.home.root / name).write_text(text)
    [line] = small.run("build", fails=True).stderr.splitlines()
    assert cause in line


def test_someones_own_folder_is_not_taken_for_a_home(small, tmp_path):
    (tmp_path / "staging").mkdir()
    said = run("build", "--source", small.source, "--home", tmp_path, fails=True)
    assert "already holds 'staging'" in said.stderr
    assert "has no release yet" in run("metric", "trips", "--home", tmp_path, fails=True).stderr


@pytest.mark.slow
def test_a_new_zone_lookup_relabels_the_lake_with_no_source(small):
    for path in small.source.glob("*.parquet"):
        path.unlink()
    lookup = small.source / "taxi_zone_lookup.csv"
    lookup.write_text(lookup.read_text().replace("Queens", "Bronx"))
    by_borough = "select pickup_borough, count(*) from fct_trip group by all"
    before = dict(query(small.home, by_borough))
    small.run("build")
    before["Bronx"] += before.pop("Queens")
    assert dict(query(small.home, by_borough)) == before


def test_other_tools_read_a_releases_trips_as_one_partitioned_folder(small, tmp_path):
    (folder := tmp_path / "trips").symlink_to(small.home.current / "trips")
    expected = dict(
        query(
            small.home,
            "select service, sum(total_usd) from fct_trip where service <> 'fhv' group by all",
        )
    )
    in_polars = pl.scan_parquet(folder).filter(
        pl.col("service") != "fhv", source_month=date(2025, 1, 1)
    )
    assert dict(in_polars.group_by("service").agg(pl.sum("total_usd")).collect().rows()) == expected
    in_pandas = pd.read_parquet(folder).dropna(subset="total_usd")
    assert in_pandas.groupby("service", observed=True)["total_usd"].sum().to_dict() == expected
    columns = {name for name, *_ in query(small.home, "describe trips")}
    assert columns - set(in_pandas.columns) == {"tip_pct", "speed_mph"}
    assert all(it.is_symlink() for it in folder.rglob("*.parquet"))
