"""The ride model, and `cityflow simulate` in a home with no trips."""

import json
from datetime import date

import duckdb
import numpy as np
import polars as pl
import pytest
from homes import run
from hypothesis import given, settings
from hypothesis import strategies as st

from cityflow_assets.bikes.gbfs import read_stations
from cityflow_assets.home.bike_settings import BikeSettings
from cityflow_assets.synthetic.ride_model import Model, wall_clock


def information(*docks):
    listed = [
        {"station_id": f"feed-{name}", "short_name": name, "lat": 40.7 + km / 111.2, "lon": -74}
        | ({} if capacity is None else {"capacity": capacity})
        for name, km, capacity in docks
    ]
    return json.dumps({"data": {"stations": listed}})


STREET = information(
    ("1.10", 0, 300), ("2", 1, 100), ("3", 2, 100), ("4", 9, 100), ("5", 0.5, 0), ("JC1", 0.1, 100)
)


def draw(day, document=STREET, expected=70_000, **knobs):
    model = Model(read_stations(document.encode(), "it"), BikeSettings(**knobs))
    return model.day(np.random.default_rng(0), day, expected)


def test_origins_follow_capacity_and_destinations_decay():
    rides = draw(date(2024, 6, 5), neighbours=2, decay_km=1, round_trip_share=0.1)
    assert np.bincount(rides.origin) == pytest.approx([30e3, 10e3, 10e3, 10e3, 0, 10e3], rel=0.04)
    ends = np.bincount(rides.destination[rides.origin == 0], minlength=6) / 30e3
    assert ends == pytest.approx([0.1, 0.9 / (1 + 1 / np.e), 0.9 / (1 + np.e), 0, 0, 0], abs=0.015)
    assert ends[3:].sum() == 0
    assert set(rides.destination[rides.origin == 5]) == {5}
    assert rides.is_member.mean() == pytest.approx(0.82, abs=0.01)
    one_km = (rides.origin == 0) & (rides.destination == 1) & rides.is_member
    assert np.median(rides.seconds[one_km]) == pytest.approx(60 + 3600 * 1.3 / 13, rel=0.02)


@pytest.mark.parametrize("day", ["2024-03-08", "2024-03-11", "2024-11-01", "2024-11-04"])
def test_commuters_peak_at_eight_and_six_on_both_sides_of_a_clock_change(day):
    starts = wall_clock(draw(date.fromisoformat(day)).start)
    by_hour = np.bincount(starts.dt.hour())
    assert (by_hour[:12].argmax(), by_hour.argmax()) == (8, 18)
    assert starts.dt.date().unique().cast(pl.String).to_list() == [day]


def test_the_skipped_hour_is_empty_and_the_repeated_one_is_double():
    spring, autumn = (
        np.bincount(wall_clock(draw(day, weekend_hours=[1] * 24).start).dt.hour())
        for day in (date(2024, 3, 10), date(2024, 11, 3))
    )
    assert spring[2] == 0
    assert autumn[1] / autumn[3] == pytest.approx(2, rel=0.1)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.floats(0, 900), st.none() | st.integers(1, 60)), min_size=1, max_size=8),
    st.integers(1, 9),
)
def test_every_ride_ends_at_one_of_the_nearest_stations(docks, neighbours):
    document = information(*((str(n), *dock) for n, dock in enumerate(docks)))
    rides = draw(date(2024, 6, 5), document, 500, neighbours=neighbours, decay_km=0.05)
    km = np.array([it for it, _ in docks])
    reach = np.sort(abs(km[:, None] - km))[:, : neighbours + 1].max(axis=1)
    assert (abs(km[rides.origin] - km[rides.destination]) <= reach[rides.origin] + 1e-6).all()
    assert rides.seconds.min() >= 60


@pytest.fixture
def simulate(tmp_path):
    (tmp_path / "stations.json").write_text(STREET)

    def command(*arguments, fails=False):
        place = ("--stations", tmp_path / "stations.json", "--home", tmp_path / "home")
        return run("simulate", *place, *arguments, fails=fails)

    return command


def rows(tmp_path, sql):
    printed = run("sql", sql, "--format", "json", "--home", tmp_path / "home").stdout
    return [tuple(row.values()) for row in json.loads(printed)]


def test_an_empty_home_gets_sim_trips(tmp_path, simulate):
    assert "uncalibrated" in simulate("--days", 3, "--until", "2024-03-11").stdout
    by_day = "select started_at::date::text, source, count(*), sum(hash(it)) from sim_trips as it"
    first = rows(tmp_path, f"{by_day} group by all order by all")
    assert [it[:2] for it in first] == [(f"2024-03-{day:02}", "modelled") for day in (9, 10, 11)]
    assert [it[2] for it in first] == pytest.approx([700 * 1.6] * 3, rel=0.1)
    simulate("--days", 1, "--until", "2024-03-10")
    assert rows(tmp_path, f"{by_day} group by all") == [first[1]]
    with duckdb.connect(tmp_path / "home" / "warehouse.duckdb", read_only=True) as db:
        busiest = "select mode(station_id) from sim_trips join dim_station on station_id = start_station_id"
        assert db.execute(busiest).fetchall() == [("1.10",)]


def test_observed_rides_keep_the_feeds_dock_and_time(tmp_path, simulate):
    (saved := tmp_path / "saved").mkdir()
    for minute, level in enumerate([9, 7, 7, 6]):
        docks = [{"station_id": it, "num_bikes_available": level} for it in ("feed-2", "new")]
        snapshot = {"last_updated": 1_720_000_800 + 60 * minute, "data": {"stations": docks}}
        (saved / f"{minute}.json").write_text(json.dumps(snapshot))
    for _ in range(2):
        said = simulate("--snapshots", saved, "--days", 1).stdout
        assert "The count of 3 observed rides is uncalibrated" in said
        assert "3 departures are left out" in said
        assert rows(
            tmp_path,
            """select start_station_id, strftime(started_at - interval 1 second, '%d %H:%M'), is_calibrated
            from sim_trips where source = 'observed' order by all""",
        ) == [("2", "03 06:00", False), ("2", "03 06:00", False), ("2", "03 06:02", False)]
    modelled = "select distinct day(started_at) from sim_trips where source = 'modelled'"
    assert rows(tmp_path, modelled) == [(2,)]


def test_mistakes_are_named_and_leave_the_last_rides(tmp_path, simulate):
    simulate("--days", 1)
    before = rows(tmp_path, "select count(*) from sim_trips")
    assert "from 0 to 7,300" in simulate("--days", 10**6, fails=True).stderr
    (tmp_path / "home" / "cityflow.toml").write_text("[bikes]\nmember_share = 82\n")
    assert "bikes.member_share" in simulate(fails=True).stderr
    (tmp_path / "home" / "cityflow.toml").unlink()
    for content, cause in [
        ("station_id,lat,lon", "is not JSON"),
        ('{"data": {"stations": [{"station_id": "a"}]}}', "lacks 'lat'"),
        (information(), "no station"),
        (information(("1", 0, 0)), "capacity of 0"),
    ]:
        (tmp_path / "stations.json").write_text(content)
        assert cause in simulate(fails=True).stderr
    assert rows(tmp_path, "select count(*) from sim_trips") == before
    assert rows(tmp_path, "select count(*) from dim_station") == [(6,)]
