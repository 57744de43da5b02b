"""Bikes in a whole build: beside taxis, and on the real months with the real snapshots."""

import json
from pathlib import Path
from zipfile import ZipFile

import polars as pl
import pytest
from browser import served, show, table_rows, tile, visit
from homes import run
from polars import col
from support import query

from cityflow_assets.bikes.simulation import Simulation
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import read_receipt
from cityflow_assets.warehouse.metrics.catalogue import load_catalogue
from cityflow_assets.warehouse.reading import open_warehouse

pytestmark = pytest.mark.slow
TAXI_METRICS = list(load_catalogue().for_services(["green"]).metrics)


def metric(home, *arguments):
    """An interval's last digit depends on the order in which threads added it up."""
    said = run("metric", *arguments, "--format", "json", "--home", home.root).stdout
    return json.loads(said, parse_float=lambda text: round(float(text), 10))


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A synthetic month of taxis, what it answered, and then the same home with bikes."""
    home = Home(tmp_path_factory.mktemp("mixed"))
    scope = ("--months", "2024-03", "--home", home.root)
    run("build", "--source", "synthetic", "--scale", 0.01, "--services", "yellow", *scope)
    assert query(home, "select count(*) from dim_station, sim_trips") == [(0,)]
    assert not [
        it for it in read_receipt(home, "yellow", "2024-03").committed.files if "bike" in it
    ]
    before = [metric(home, *TAXI_METRICS, *by) for by in ([], ["--by", "operator,day_type"])]
    run("build", "--services", "citibike", *scope)
    return home, before


def test_no_taxi_metric_moves_when_bikes_are_added(mixed):
    home, before = mixed
    for rows, by in zip(before, ([], ["--by", "operator,day_type"]), strict=True):
        assert metric(home, *TAXI_METRICS, *by) == [pytest.approx(row, abs=1e-9) for row in rows]
    assert "Left out: citibike" in run("metric", "trips", "--home", home.root).stderr
    run("verify", "--home", home.root)


def test_bikes_count_when_they_are_asked_for(mixed):
    home, _ = mixed
    held = dict(query(home, "select service, count(*) from fct_trip group by all"))
    assert {it["service"]: it["trips"] for it in metric(home, "trips", "--by", "service")} == held
    for asked in (["--services", "citibike"], ["--where", "operator=citi bike"]):
        [row] = metric(home, "trips", "revenue", "mean_distance_mi", *asked)
        assert (row["trips"], row["revenue"], row["mean_distance_mi"]) == (
            held["citibike"],
            None,
            None,
        )
    both = metric(home, "trips", "--by", "rider_type", "--services", "yellow,citibike")
    assert sum(it["trips"] for it in both) == sum(held.values())


@pytest.mark.parametrize(
    ("by", "column"),
    [
        *((it, it) for it in ("rider_type", "bike_type", "start_station_name", "end_station_name")),
        *((it, f"{it}_id") for it in ("start_station", "end_station")),
        ("hour", "pickup_hour"),
    ],
)
def test_bike_metrics_equal_the_rides(mixed, by, column):
    home, _ = mixed
    with open_warehouse(home) as (db, _):
        rides = db.sql("from fct_trip where service = 'citibike'").pl()
    expected = rides.group_by(column).agg(
        trips=pl.len(),
        member_share=(col("rider_type") == "member").mean(),
        electric_share=(col("bike_type") == "electric").mean(),
    )
    names = expected.columns[1:]
    found = {row[by]: [row[it] for it in names] for row in metric(home, *names, "--by", by)}
    assert found == {key: pytest.approx(values) for key, *values in expected.rows()}


def test_bike_and_taxi_times_are_of_the_same_zone_pairs(mixed):
    home, _ = mixed
    expected = query(
        home,
        """select pickup_zone_id, dropoff_zone_id,
            avg(duration_seconds) filter (service = 'citibike'),
            avg(duration_seconds) filter (service = 'yellow')
        from fct_trip
        where pickup_zone_id <> dropoff_zone_id and greatest(pickup_zone_id, dropoff_zone_id) < 264
        group by all
        having least(count(duration_seconds) filter (service = 'citibike'),
            count(duration_seconds) filter (service = 'yellow')) >= 10
        order by all""",
    )
    found = """select pickup_zone, dropoff_zone, bike_seconds / bike_trips, taxi_seconds / taxi_trips
        from mart_bike_taxi_times order by all"""
    assert len(expected) > 5
    assert query(home, found) == [pytest.approx(row) for row in expected]


@pytest.fixture(scope="module")
def real(tmp_path_factory, real_data):
    home, files = Home(tmp_path_factory.mktemp("real")), real_data / "citibike"
    run("build", "--source", files, "--zones", real_data / "tlc", "--home", home.root)
    before = metric(home, "trips", "mean_duration_min", "member_share", "--by", "month")
    run(
        *("simulate", "--stations", files / "station_information.json", "--days", 1),
        *("--snapshots", files / "station_status_2024-03.zip", "--home", home.root),
    )
    assert metric(home, "trips", "mean_duration_min", "member_share", "--by", "month") == before
    return home


def test_the_five_real_months(real):
    audit = """select strftime(source_month, '%Y-%m'), source_rows, count(*), any_value(layout)
        from mart_source_audit inner join fct_trip using (service, source_month) group by all order by 1"""
    assert query(real, audit) == [
        ("2016-01", 7_479, 7_479, "citibike_2013"),
        ("2020-12", 11_694, 11_694, "citibike_2013"),
        ("2021-02", 4_881, 4_881, "citibike"),
        ("2024-03", 65_581, 65_581, "citibike"),
        ("2024-11", 85_294, 85_294, "citibike"),
    ]
    assert query(real, "select count(*) from fct_trip where pickup_date = '2024-10-31'") == [(13,)]
    nothing = "select count(coalesce(fare_usd, tip_usd, total_usd, distance_miles)) from fct_trip"
    assert query(real, nothing) == [(0,)]


def test_real_stations_are_where_the_feed_says(real, real_data):
    listed = json.loads((real_data / "citibike" / "station_information.json").read_text())
    feed = {it["short_name"]: (it["lat"], it["lon"]) for it in listed["data"]["stations"]}
    rows = query(real, "select station_id, zone_id, latitude, longitude from dim_station")
    assert len(rows) == len({row[0] for row in rows})
    assert query(
        real, "select count(*) from dim_station where station_id similar to '\\d{4}\\.\\d'"
    ) == [(0,)]
    jersey = [row for row in rows if row[0].startswith(("JC", "HB")) and row[0] in feed]
    assert {row[1] for row in jersey} == {265}
    assert sum(row[2:] == pytest.approx(feed[row[0]], abs=5e-4) for row in jersey) >= 80
    known = "in (select station_id from dim_station)"
    lost = f"select count(*) from fct_trip where start_station_id not {known} or end_station_id not {known}"
    assert query(real, lost) == [(0,)]


def test_real_docks_are_ranked_whole_and_a_storm_is_no_gap(real):
    busiest = (
        "select station_name, sum(trips) from mart_bike_stations group by station_id, station_name"
    )
    assert query(real, f"{busiest} order by 2 desc limit 1") == [("Grove St PATH", 8_771)]
    docks = (
        "select distinct dock_id from dim_station where station_id in ('3186', 'JC005', 'JC115')"
    )
    assert query(real, docks) == [("JC115",)]
    assert query(real, "select count(*) from mart_days where not is_covered") == [(0,)]


def test_the_held_out_half_is_within_15_percent(real, real_data):
    with ZipFile(real_data / "citibike" / "station_status_2024-03.zip") as archive:
        times = sorted(int(name[:10]) for name in archive.namelist())
    # New York was four hours behind UTC throughout.
    since, until = (f"make_timestamp({(it - 4 * 3600) * 10**6})" for it in (times[409], times[-1]))
    [(observed, actual)] = query(
        real,
        f"""select (select count(*) from sim_trips where started_at between {since} and {until}),
            (select count(*) from fct_trip where pickup_at between {since} and {until})""",
    )
    assert observed == pytest.approx(actual, rel=0.15)
    [fit] = Simulation.read(real).calibrations
    assert (fit.held_out_estimate, fit.held_out_rides) == pytest.approx(
        (observed, actual), rel=0.02
    )
    assert abs(fit.error) < fit.dock_error < fit.dock_hour_error
    quoted = (Path(__file__).parents[1] / "docs" / "bikes.md").read_text()
    errors = (f"{it:.0%}" for it in (fit.dock_error, fit.hour_error, fit.dock_hour_error))
    counts = f"{fit.held_out_estimate:,.0f} and {fit.held_out_rides:,}"
    for figure in (f"{fit.scale:.3f}", counts, f"{fit.error:+.1%}", *errors):
        assert f"| {figure} |" in quoted
    kinds = "select source, is_calibrated, count(*) from sim_trips group by all order by all"
    marts = "select source, is_calibrated, sum(trips) from mart_sim_hours group by all order by all"
    assert query(real, kinds) == query(real, marts)
    assert [it[:2] for it in query(real, kinds)] == [("modelled", False), ("observed", True)]


def test_the_page_keeps_bikes_out_of_its_totals_and_sets_them_against_taxis(mixed, browser):
    home, _ = mixed
    with served(home.root) as url, visit(browser, f"{url}#bike-or-taxi") as page:
        drawn = table_rows(show(page, "bike-or-taxi"))
        show(page, "headline")
        taxis = "select count(*) from fct_trip where service = 'yellow'"
        assert query(home, taxis) == [(tile(page, "trips"),)]
    times = (
        "select pickup_zone, dropoff_zone, bike_seconds / bike_trips / 60 from mart_bike_taxi_times"
    )
    assert {(it["pickup_zone"], it["dropoff_zone"]): it["bike_min"] for it in drawn} == (
        pytest.approx({row[:2]: row[2] for row in query(home, times)})
    )


def test_the_panel_shows_simulated_rides_only_when_chosen(real, browser):
    # The busiest docks have each kept one name under all their ids.
    by_name = "start_station_name as start_station_id, end_station_name as end_station_id"
    kinds = {
        "real": f"(select * replace ({by_name}) from fct_trip)",
        "observed": "sim_trips where source = 'observed'",
    }
    # Every ride is in zone 265, which leaves the page's flows with no rows at all.
    with served(real.root) as url, visit(browser, f"{url}#top-flows", width=390) as page:
        assert show(page, "top-flows").get_attribute("data-state") == "empty"
        for kind, rides in kinds.items():
            if kind != "real":
                page.select_option("[name=rides]", kind)
            for card, keys in {
                "bike-map": "start_station_id",
                "bike-routes": "start_station_id, end_station_id",
                "bike-hours": "rider_type, hour({at})",
                "bike-riders": "rider_type",
            }.items():
                shown = show(page, card)
                rows = [it for it in table_rows(shown) if it.get("metric", "trips") == "trips"]
                keys = keys.format(at="pickup_at" if kind == "real" else "started_at")
                counts = query(
                    real, f"select count(*) from {rides} group by {keys} order by 1 desc"
                )
                values = sorted((it["value"] for it in rows), reverse=True)
                assert values[:12] == [it for (it,) in counts[:12]], (kind, card)
                assert ("Simulated rides" in shown.inner_text()) == (kind != "real")
                assert rows[0].get("rides") == (None if kind == "real" else "simulated: observed")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
