"""Releases that are named, kept, compared and taken away."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from unittest import mock

import dagster as dg
import duckdb
import httpx
import polars as pl
import pyarrow.parquet as pq
import pytest
import shapely
from browser import serving
from forks import clean_up_until
from homes import FEBRUARY, JANUARY, fingerprint, rewrite, run, write_files
from support import query

from cityflow_assets.api import CityflowError, open_home
from cityflow_assets.defs import history
from cityflow_assets.defs.instance import open_instance
from cityflow_assets.defs.workers import fork_server
from cityflow_assets.home import pins
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import all_releases, usable_release
from cityflow_assets.ingest import rules
from cityflow_assets.publish import cleanup
from cityflow_assets.warehouse.metrics.catalogue import catalogue_path

pytestmark = pytest.mark.filterwarnings("ignore::cityflow_assets.api.CityflowWarning")


def listed(small):
    return {
        it["release"]: it for it in json.loads(small.run("releases", "--format", "json").stdout)
    }


def diff(small, *arguments):
    return json.loads(small.run("diff", *arguments, "--format", "json").stdout)


def figures(root, release=None):
    names = ("trips", "revenue", "mean_fare")
    return open_home(root, release).metric(*names, by="service").select(names).rows()


def restate(table):
    """The rows are reversed, the first two are withdrawn, and one has a dollar more."""
    rows = pl.from_arrow(table).slice(2)
    dearer = pl.col("fare_amount", "total_amount") + (pl.int_range(pl.len()) == 0)
    return rows.with_columns(dearer).reverse().to_arrow().cast(table.schema)


@pytest.mark.slow
def test_a_pinned_figure_outlasts_every_kind_of_change(small, tmp_path, monkeypatch):
    small.withdraw_february()
    root = small.home.root
    assert "Cite as: Synthetic trip records (fhv 2025-01;" in small.run("pin", "article").stdout
    pinned, first = figures(root), usable_release(small.home)

    rewrite(small.file("green", JANUARY), restate)
    small.run("build")
    assert f"Restated: green {JANUARY}.\nIn all: -2 trips" in small.run("diff", "article").stdout
    moved = {it["metric"]: it for it in diff(small, "article")}
    assert {(it["service"], it["why"]) for it in moved.values()} == {("green", "restated")}
    assert moved["trips"]["new"] - moved["trips"]["old"] == -2
    rows = diff(small, "1", "2", "--rows")
    assert sorted((it["change"], it["source_row"]) for it in rows)[1:] == [
        ("went", n) for n in range(3)
    ]
    with open_instance(small.home) as instance:
        said = instance.get_latest_materialization_event(
            dg.AssetKey("release")
        ).asset_materialization
    assert said.metadata["changes"].value.startswith(f"Restated: green {JANUARY}.")

    monkeypatch.setattr(rules, "VERSION", "another")
    rules.rules_version.cache_clear()
    try:
        small.run("build")
    finally:
        monkeypatch.undo()
        rules.rules_version.cache_clear()
    assert "Rules changed: fhv 2025-01;" in small.run("diff", "previous").stdout

    doubled = (
        catalogue_path().read_text().replace("fare_usd / fare_trips", "(2 * fare_usd) / fare_trips")
    )
    (root / "metrics.yml").write_text(doubled)
    small.run("build")
    assert "Metrics changed: metrics.mean_fare." in small.run("diff", "previous").stdout
    assert {(it["metric"], round(it["change"], 9)) for it in diff(small, "previous")} == {
        ("mean_fare", 1)
    }

    small.run("remove", "--months", JANUARY, "--services", "fhv", "--yes")
    for _ in range(4):
        small.run("build", "--full-refresh")
    releases = listed(small)
    assert {name: it["kept"] for name, it in releases.items()} == {
        "000001": f"pinned as article; last with green {JANUARY} as it was",
        "000004": f"last with fhv {JANUARY} as it was",
        "000008": "until a later release",
        "000009": "current",
    }
    assert releases["000008"]["id"] == releases["000009"]["id"] != releases["000004"]["id"]
    assert all(0 < it["unshared_mb"] < it["total_mb"] / 2 for it in releases.values())

    elsewhere = tmp_path / "elsewhere"
    shutil.copytree(root, elsewhere, symlinks=True, ignore=shutil.ignore_patterns("dagster"))
    assert "is deleted" in small.run("unpin", "4").stdout
    assert "is still kept" in small.run("unpin", "article").stdout
    small.run("unpin", first.id[:8])
    assert list(listed(small)) == ["000008", "000009"]
    shutil.rmtree(root / "lake")
    for name in ("article", 1, first.id):
        assert figures(elsewhere, name) == pinned != figures(elsewhere)
    assert fingerprint(Home(elsewhere, "article")) == small.before
    assert first.id in run("verify", "--release", "article", "--home", elsewhere).stdout
    with serving("serve", "--port", 0, "--release", "article", "--home", elsewhere) as url:
        assert httpx.get(f"{url}data/manifest.json", trust_env=False).json()["release"] == first.id


def test_the_same_files_give_the_same_identity_and_every_output_names_it(small, tmp_path):
    small.withdraw_february()
    source = shutil.copytree(small.source, tmp_path / "their files")
    (source / f"green_tripdata_{JANUARY}.parquet").rename(source / f"Green {JANUARY}.parquet")
    run("build", "--source", source, "--home", tmp_path / "theirs")
    release = open_home(small.home.root).release
    assert release.id == open_home(tmp_path / "theirs").release.id
    assert query(small.home, "select id, citation from release_info") == [
        (release.id, release.citation)
    ]
    assert query(small.home, "select count(*) from release_inputs where kind = 'source'") == [(4,)]
    assert release.citation in (small.home.root / "site" / "report.md").read_text()
    details = small.run("metric", "trips", "--details", "--format", "json")
    assert json.loads(details.stdout)[0]["release"] == release.id
    assert release.citation in details.stderr
    for what in ("extracts", "trips", "zones"):
        small.run("export", what, tmp_path / what)
    assert release.id in (tmp_path / "extracts" / "release.csv").read_text()
    assert pq.read_metadata(tmp_path / "trips").metadata[b"cityflow_release"].decode() == release.id
    assert json.loads((tmp_path / "zones").read_text())["cityflow"]["citation"] == release.citation


def test_a_name_that_is_wrong_or_taken_is_refused(small):
    small.run("pin", "mine")
    for arguments, message in {
        ("pin", "7"): "has no release '7'",
        ("pin", "abcdef12"): "has no release",
        ("pin", "../up"): "A pin's name has",
        ("unpin", "yours"): "has no release 'yours'",
        ("metric", "trips", "--release", "previous"): "see cityflow releases",
        ("sql", "select 1", "--release", "2"): "has no release '2'",
        ("export", "zones", "z.geojson", "--months", JANUARY): "name some with --metric",
        ("export", "warehouse", small.home.root / "warehouse.duckdb"): "is part of a release",
    }.items():
        assert message in small.run(*arguments, fails=True).stderr
    assert "same inputs.\nNo figure moved." in small.run("diff", "mine").stdout
    assert diff(small, "mine") == diff(small, "mine", "--rows") == []


def test_a_copied_or_read_only_home_answers_from_its_own_files_and_is_not_written_to(
    small, tmp_path
):
    copy = shutil.copytree(small.home.root, tmp_path / "a [copy]'s", symlinks=True)
    expected = figures(small.home.root)
    shutil.rmtree(small.home.root / "lake")

    def state():
        return {path: path.lstat().st_mtime_ns for path in (copy, *copy.rglob("*"))}

    before = state()
    assert figures(copy) == expected
    assert fingerprint(Home(copy)) == small.before
    assert "read-only" in run("sql", "drop view fct_trip", "--home", copy, fails=True).stderr
    assert state() == before


def three_releases(small):
    """The first alone has January's green trips as they were, and nothing keeps it."""
    small.withdraw_february()
    small.run("pin", "1")
    small.generate("green", JANUARY, 1)
    small.run("build")
    small.run("build", "--full-refresh")
    pins.unpin(small.home, "1")
    return replace(small.home, release="1")


@pytest.mark.slow
def test_clean_up_never_takes_what_a_kept_release_needs(small, tmp_path):
    first = three_releases(small)
    saved = shutil.copytree(first.root, tmp_path / "saved", symlinks=True)

    def fresh(name):
        return Home(shutil.copytree(saved, tmp_path / name, symlinks=True), "1")

    def is_whole(home):
        return (
            run("verify", "--release", "1", "--home", home.root)
            and fingerprint(home) == small.before
        )

    # A pin that comes while clean-up is deciding either waits and is refused, or comes first and holds.
    outcomes = []

    def try_pin():
        try:
            outcomes.append(pins.pin(Home(home.root), "1"))
        except CityflowError as error:
            outcomes.append(error)

    def pin_meanwhile(path):
        if path.parent.name == "000001" and not racer.is_alive():
            racer.start()
            racer.join(0.5)
        return False

    home, racer = fresh("raced"), threading.Thread(target=try_pin)
    with mock.patch.object(cleanup, "_is_open", pin_meanwhile):
        cleanup.clean_up_if_idle(home)
    racer.join()
    assert "has no release '1'" in str(outcomes[0])

    moments = [
        ("os.rename", "*/retired/*"),
        ("os.remove", "*/lake/*"),
        ("shutil.rmtree", "*/retired"),
    ]
    for number, (event, path) in enumerate(moments):
        home = fresh(f"killed-{number}")
        killed = fork_server().Process(target=clean_up_until, args=(home.root, event, path))
        killed.start()
        killed.join(600)
        assert killed.exitcode == -signal.SIGKILL
        outcomes.clear()
        try_pin()
        cleanup.clean_up_if_idle(home)
        assert isinstance(outcomes[0], CityflowError) if number else is_whole(home)
        assert len(all_releases(home)) == (2 if number else 3)
        run("verify", "--release", "2", "--home", home.root)

    home = fresh("damaged")
    pins.pin(Home(home.root), "1")
    (home.releases / "000001" / "manifest.json").write_text("{")
    cleanup.clean_up_if_idle(home)
    assert fingerprint(home) == small.before


@pytest.mark.slow
def test_an_exported_warehouse_needs_no_home_and_opens_in_the_oldest_client(small, tmp_path):
    small.run("init", tmp_path / "mine")
    view = "{{ config(materialized='view') }} select count(*) as n from {{ ref('fct_trip') }}"
    write_files(tmp_path / "mine", {"models/my_count.sql": view})
    small.run("build")
    whole, part = tmp_path / "whole.duckdb", tmp_path / "part.duckdb"
    filters = ("--months", FEBRUARY, "--where", "borough=Queens", "--where", "hour=22..9")
    for _ in range(2):
        small.run("export", "warehouse", whole)
    small.run("export", "warehouse", part, *filters)
    [(everything, some)] = query(
        small.home,
        """select count(*), count_if(source_month = '2025-02-01' and pickup_borough = 'Queens'
        and pickup_hour not between 10 and 21) from fct_trip""",
    )

    [version] = set(
        re.findall(
            r"DuckDB (\d\.\d) or later", (Path(__file__).parents[1] / "README.md").read_text()
        )
    )
    install = [
        "-m",
        "uv",
        "pip",
        "install",
        "--quiet",
        "--system-certs",
        "--python",
        sys.executable,
    ]
    subprocess.run(
        [sys.executable, *install, "--target", tmp_path / "old", f"duckdb=={version}.0"], check=True
    )
    script = """import duckdb, sys
db = duckdb.connect(sys.argv[1], read_only=True)
for schema, name in db.sql("select table_schema, table_name from information_schema.tables").fetchall():
    db.sql(f'from "{schema}"."{name}"').fetchall()
print(duckdb.__version__, db.sql("select count(*) from trips").fetchone()[0])"""
    for path in (whole, small.home.root / "warehouse.duckdb"):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "old")}
        said = subprocess.check_output(
            [sys.executable, "-c", script, path], env=environment, text=True
        )
        assert said == f"{version}.0 {everything}\n"

    for name in ("lake", "releases", "zones"):
        shutil.rmtree(small.home.root / name)
    for path, trips in ((whole, everything), (part, some)):
        with duckdb.connect(path) as db:
            counts = """select (select count(*) from trips), (select sum(trips) from rollup_day),
                (select sum(trips) from rollup_flow), (from my_count)"""
            assert db.sql(counts).fetchall() == [(trips,) * 4]
            assert (
                db.sql("from trips_by_month").fetchall() and db.sql("from release_info").fetchall()
            )
            bare = "from duckdb_columns() where table_name in ('fct_trip', 'rollup_day') and comment is null"
            assert db.sql(bare).fetchall() == []
            db.execute("create table my_own as select 1")
        assert str(small.home.root.parent).encode() not in path.read_bytes()


def test_zones_are_standard_geojson_with_their_figures(green_home, tmp_path):
    path = tmp_path / "zones.geojson"
    asked = ("--metric", "trips,mean_fare", "--months", "2025-01", "--vs", "year")
    done = run("export", "zones", path, *asked, "--home", green_home.root)
    assert "Left out, for lack of a shape: zone 264" in done.stderr
    features = json.loads(path.read_text())["features"]
    zones = {it["id"]: it["properties"] for it in features}
    assert list(zones) == list(range(1, 264)) and len({tuple(it) for it in zones.values()}) == 1
    assert (zones[74]["zone"], zones[74]["borough"]) == ("East Harlem North", "Manhattan")
    assert [(zones[74]["trips"], zones[74]["trips_before"])] == query(
        green_home,
        """select count_if(source_month = '2025-01-01'), count_if(source_month = '2024-01-01')
        from fct_trip where pickup_zone_id = 74""",
    )
    assert (zones[103]["trips"], zones[103]["mean_fare"]) == (0, None)
    outlines = shapely.get_parts([shapely.geometry.shape(it["geometry"]) for it in features])
    assert shapely.is_valid(outlines).all() and all(it.exterior.is_ccw for it in outlines)
    path.write_text("{}")
    refused = run("export", "zones", path, "--home", green_home.root, fails=True)
    assert "is not from an export" in refused.stderr


@pytest.mark.slow
def test_old_runs_are_pruned_and_dagster_still_shows_what_the_home_holds(small):
    small.withdraw_february()
    for seed in (1, 2):
        small.generate("green", JANUARY, seed)
        small.run("build")

    def shown():
        keys = [dg.AssetKey(it) for it in ("trips_yellow", "trips_green", "fct_trip")]
        return [instance.get_materialized_partitions(key) for key in keys]

    with open_instance(small.home) as instance:
        before, runs = shown(), instance.get_runs_count()
        released = instance.get_latest_materialization_event(dg.AssetKey("release"))
        assert history.prune_history(small.home, instance) == 0
        with mock.patch.object(history, "datetime") as clock:
            clock.now = lambda zone: datetime.now(zone) + timedelta(91)
            assert (
                history.prune_history(small.home, instance) == runs - instance.get_runs_count() >= 2
            )
        assert shown() == before and all(JANUARY in it for it in before)
        assert instance.get_latest_materialization_event(dg.AssetKey("release")) == released
