"""Comparisons with an earlier period, rows that are not whole, and what Python is given."""

import json
import re
import warnings
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
import simulations
from homes import run
from support import query

from cityflow_assets.api import CityflowError, CityflowWarning, open_home
from cityflow_assets.query.answers import answer
from cityflow_assets.query.filters import read_filters
from cityflow_assets.warehouse.metrics.catalogue import load_catalogue
from cityflow_assets.warehouse.metrics.query import Question
from cityflow_assets.warehouse.project import SHIPPED


@pytest.fixture(scope="module")
def city(green_home):
    with warnings.catch_warnings(action="ignore", category=CityflowWarning):
        yield open_home(green_home.root)


def test_each_zone_is_compared_with_its_own_earlier_trips(city, green_home):
    found = city.metric(
        "trips", "mean_fare", by="pickup_zone", months="2025-01..2025-06", vs="year"
    )
    expected = query(
        green_home,
        """select pickup_zone_id, count_if(year(pickup_at) = 2025), count_if(year(pickup_at) = 2024),
        avg(fare_usd) filter (year(pickup_at) = 2024) from fct_trip
        where year(pickup_at) >= 2024 and month(pickup_at) <= 6 group by all order by all""",
    )
    rows = found.select("pickup_zone", "trips", "trips_before", "mean_fare_before").rows()
    assert rows == list(map(pytest.approx, expected))
    assert found.filter(trips=0)["trips_change"].unique().to_list() == [-1]
    assert found.filter(trips_before=0)["trips_change"].unique().to_list() == [None]
    harlem = found.row(by_predicate=pl.col("pickup_zone") == 74, named=True)
    assert harlem["trips_change"] == pytest.approx(harlem["trips"] / harlem["trips_before"] - 1)
    assert harlem["trips_change_low"] < harlem["trips_change"] < harlem["trips_change_high"]
    same = city.metric("trips", by="pickup_zone", months="2025-01..2025-12", vs="2024-01..2024-06")
    assert same.select("trips", "trips_change").equals(found.select("trips", "trips_change"))


def test_every_kind_of_metric_has_the_earlier_value_that_it_has_when_asked_alone(city):
    names = ["revenue", "trips_per_day", "tipped_share", "median_fare", "mean_speed_mph"]
    asked = {"by": "day_part", "where": {"day_type": "weekend"}}
    found = city.metric(*names, months="2025-07..2025-09", vs="2025-01..2025-03", **asked)
    for months, suffix in (("2025-07..2025-09", ""), ("2025-01..2025-03", "_before")):
        alone = city.metric(*names, months=months, **asked)
        for name in names:
            assert found[name + suffix].to_list() == pytest.approx(alone[name].to_list())


def test_the_top_rows_are_the_largest_changes_that_rest_on_enough_trips(green_home, city):
    asked = {"by": "pickup_zone", "where": {"year": 2025}, "vs": "year"}
    enough = city.metric("trips", **asked).filter(pl.min_horizontal("trips", "trips_before") >= 30)
    for rank, descending in ((None, True), ("fall", False)):
        top = city.metric("trips", top=5, rank=rank, **asked)
        expected = enough.sort("trips_change", descending=descending).head(5)
        assert top["pickup_zone"].to_list() == expected["pickup_zone"].to_list()
    assert city.metric("trips", top=1, rank="value", **asked)["pickup_zone"].item() == 74
    done = run(
        "metric",
        "trips",
        "--by",
        "year",
        "--vs",
        "year",
        "--format",
        "csv",
        "--home",
        green_home.root,
    )
    assert [it.split(",")[0] for it in done.stdout.split()] == ["year", "2023", "2024", "2025"]
    assert "Compared: 2023-01..2025-12 with 2022-01..2024-12." in done.stderr


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"vs": "last"}, "Say which months"),
        ({"vs": "last", "months": "2025-01"}, "Compare with year, or with months"),
        ({"vs": "2024-07..2024-12", "months": "2025-01..2025-02"}, "cannot be paired"),
        ({"vs": "2025-01", "months": "2025-01"}, "compared with itself"),
        ({"vs": "year", "months": "2022-01"}, "No day asked for is loaded"),
        ({"vs": "2024-01", "months": "2025-01", "by": "week"}, "only with year"),
        ({"rank": "rise"}, "with --vs"),
        ({"where": {"duration_bin": "short"}}, "give a number"),
        ({"where": {"duration_bin": 90}}, "No trip that is loaded has"),
        ({"where": {"holiday": "Thanksgivin"}}, "did you mean Thanksgiving"),
        ({"where": {"request_source": "HV0003"}}, "No trip that is loaded has"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(city, asked, message):
    with pytest.raises(CityflowError, match=message):
        city.metric("trips", **asked)


def test_an_empty_answer_is_remarked_on(green_home):
    with pytest.warns(CityflowWarning, match="No trips match"):
        open_home(green_home.root).metric("trips", where={"operator": "Lyft"})


def test_a_value_is_matched_in_any_case_and_with_its_commas():
    db = simulations.duckdb.connect()
    names = ["Broadway, W 25 St", "Broadway", "Grove St PATH"]
    db.execute(f"create table rollup_bike_start as select unnest({names}) as start_station_name")
    asked = ["start_station_name=grove st path,broadway,w 25 st, BROADWAY"]
    found = read_filters(db, load_catalogue(), asked, [], [])
    assert found == {"start_station_name": [names[2], names[0], names[1]]}


def uneven_warehouse():
    """100 green trips a day from 2020-03 to 2021, less 2021-06-11 to 30, and 10 yellow in 2021 alone."""
    days = simulations.calendar("2020-03-01", "2021-12-31")
    db = simulations.daily_warehouse(days, np.full(len(days.dates), 100))
    for table, column in (
        ("rollup_day", "month"),
        ("mart_days", "source_month"),
        ("mart_source_audit", "source_month"),
    ):
        more = ", 10 as trips" if table == "rollup_day" else ""
        db.execute(
            f"""insert into {table} select * replace ('yellow' as service{more}) from {table}
            where year({column}) = 2021"""
        )
    cut = "where service = 'green' and date between '2021-06-11' and '2021-06-30'"
    db.execute(f"delete from rollup_day {cut}; update mart_days set is_covered = false {cut}")
    return db


GREEN = {"service": ["green"]}


@pytest.mark.parametrize(
    ("by", "where", "expected"),
    [
        (["year"], GREEN, ["306 of 366 days", "345 of 365 days"]),
        (["year"], {}, ["green 306 of 366 days; no yellow", "green 345 of 365 days"]),
        (["service"], {}, ["651 of 671 days", "365 of 671 days"]),
        ([], GREEN | {"year": ["2020"]}, ["306 of 366 days"]),
        ([], GREEN | {"month": ["2020-02-01", "2020-03-01"]}, ["31 of 60 days"]),
        ([], GREEN | {"date": ["2021-06-10", "2021-06-11"]}, ["1 of 2 days"]),
        ([], {"month": ["2021-01-01"]}, [None]),
        ([], {"month": ["2020-12-01"]}, ["no yellow"]),
        (["quarter"], {"month": ["2021-01-01", "2021-02-01"]}, ["59 of 90 days"]),
        (["month"], GREEN | {"quarter": ["2021-Q2"]}, [None, None, "10 of 30 days"]),
        (["year"], GREEN | {"weekday": ["Sunday"], "year": ["2020"]}, ["44 of 52 days"]),
        (["week"], GREEN | {"date": ["2021-01-03", "2021-01-04"]}, ["1 of 7 days"] * 2),
    ],
)
def test_a_row_that_is_not_whole_says_so(by, where, expected):
    db = uneven_warehouse()
    answer(db, load_catalogue(), Question(["trips"], by, where))
    assert [it for (it,) in db.execute("select partial from answer").fetchall()] == expected


def test_a_comparison_uses_only_the_days_and_services_that_both_sides_have():
    db, days = uneven_warehouse(), 306 - 20
    answer(db, load_catalogue(), Question(["trips", "trips_per_day"], ["year"]), "year")
    assert db.execute(
        "select year, trips, trips_before, trips_change, trips_per_day_before, partial from answer"
    ).fetchall() == [(2021, 100 * days, 100 * days, 0, 100, f"green {days} of 365 days; no yellow")]
    asked = Question(["trips"], ["date"], {"date": ["2021-02-27", "2021-02-28"]})
    answer(db, load_catalogue(), asked, "year")
    assert db.execute("select date, trips_before from answer").fetchall() == [
        (date(2021, 2, 28), 100)
    ]


def test_every_format_and_the_report_mark_a_part_of_a_year(small):
    asked = ("metric", "trips", "--by", "year")
    [row] = json.loads(small.run(*asked, "--format", "json").stdout)[-1:]
    assert row["partial"].endswith("days")
    for style in ("csv", "table"):
        assert row["partial"] in small.run(*asked, "--format", style).stdout
    with pytest.warns(CityflowWarning) as remarks:
        assert (
            open_home(small.home.root).metric("trips", by="year")["partial"][-1] == row["partial"]
        )
    assert any("only part of the period" in str(it.message) for it in remarks)
    report = (small.home.root / "site" / "report.md").read_text()
    assert row["partial"] in report and "too few days to look" in report


def test_python_gets_ordinary_integers_and_floats(city):
    catalogue = load_catalogue().for_services(["green"])
    dimensions = [name for name, it in catalogue.dimensions.items() if not it.services]
    frames = [
        city.metric(*catalogue.metrics, by="year", months="2025-01", details=True),
        city.metric("trips", "revenue", by=dimensions, where={"date": "2025-01-07"}, vs="year"),
        city.sql("from fct_trip limit 5"),
        city.sql("select sum(trips) as n, sum(fare_usd) as usd from rollup_day"),
    ]
    for frame in frames:
        assert set(frame.select(pl.selectors.numeric()).dtypes) == {pl.Int64, pl.Float64}
        numbers = frame.select(pl.selectors.numeric()).to_pandas()
        assert set(map(str, numbers.dtypes)) <= {"int64", "float64"}
    shares = city.metric("trips", "revenue", by="hour").select(
        pl.col("trips", "revenue") / pl.col("trips", "revenue").sum(), pl.col("hour") * 3600
    )
    assert shares.sum().row(0) == pytest.approx((1, 1, 276 * 3600))
    odd = city.sql(
        "select interval 90 minute as a, [sum(trips)] as b, 1 as c, 2 as c from rollup_day"
    )
    assert odd.row(0) == (timedelta(minutes=90), [2_861_711], 1, 2)


def test_the_tlcs_report_is_a_mart(city):
    report = city.sql("from mart_tlc_monthly")
    assert (len(report), report["license_class"].n_unique()) == (824, 6)
    assert report["month"].min() == date(2010, 1, 1)
    [green] = report.filter(license_class="Green", month=date(2025, 5, 1)).to_dicts()
    figures = (
        "drivers",
        "vehicles",
        "hours_per_vehicle_day",
        "card_share",
        "trips_per_vehicle_day",
    )
    assert [green[it] for it in figures] == pytest.approx([634, 609, 3.8, 0.77, 1746 / 363])
    assert report["minutes_per_trip"].min() > 0


@pytest.mark.parametrize("years", [1, 12])
def test_a_bike_winter_is_no_small_month_and_a_halved_summer_is(years):
    season = [0.4, 0.4, 0.6, 0.9, 1.2, 1.4, 1.4, 1.45, 1.5, 1.3, 0.9, 0.55]
    db = simulations.duckdb.connect()
    db.execute(
        f"""create table audit_rows as select 'citibike' as service,
          (date '2013-06-01' + to_months(n::int))::date as source_month,
          1e6 * {season}[month(source_month)] * if(source_month = '2013-09-01', 0.5, 1) as clean_rows
        from range({12 * years}) as months (n);
        create table days as select service, source_month, true as is_covered from audit_rows;
        create table failures_rows as select service, source_month, '' as stage, '' as message
        from audit_rows limit 0"""
    )
    sql = (SHIPPED / "models/marts/mart_source_freshness.sql").read_text()
    names = iter(["audit_rows", "days", "failures_rows"])
    mart = re.sub(r"\{\{.*?\}\}", lambda _: next(names), sql)
    small = db.execute(f"select source_month from ({mart}) where volume_ratio < 0.6").fetchall()
    assert small == [(date(2013, 9, 1),)]
