"""Each metric, dimension and filter of `cityflow metric`, against Polars on the trips themselves."""

import json
from datetime import date

import polars as pl
import pytest
from homes import run
from polars import col

from cityflow_assets.warehouse.metrics.catalogue import load_catalogue
from cityflow_assets.warehouse.reading import open_warehouse

MONTHS, DAYS = "2024-12..2025-01", 62


def total(name):
    return pl.when(col(name).count() > 0).then(col(name).sum())


def ratio(top, bottom, only=True):
    both = top.is_not_null() & bottom.is_not_null() & only
    return top.filter(both).sum() / bottom.filter(both).sum()


def paid(*ways):
    return col("payment_type").is_in(ways)


def either_end(*zones):
    return col("pickup_zone_id").is_in(zones) | col("dropoff_zone_id").is_in(zones)


TIP, FARE, TOTAL, PAY = col("tip_usd"), col("fare_usd"), col("total_usd"), col("driver_pay_usd")
MILES, MINUTES, WAIT = col("distance_miles"), col("duration_seconds") / 60, col("wait_seconds") / 60
RATE = col("rate_code_id")
TO_AIRPORT = col("dropoff_zone_id").is_in([1, 132, 138])
RIDER_CARD = paid("card") & RATE.ne_missing(99)

EXPECTED = {
    "trips": pl.len(),
    "trips_per_day": pl.len() / DAYS,
    "revenue": total("total_usd"),
    "farebox": total("total_usd") - TIP.sum(),
    "fare_revenue": total("fare_usd"),
    "congestion_revenue": total("congestion_surcharge_usd"),
    "cbd_fee_revenue": total("cbd_congestion_fee_usd"),
    "mean_fare": FARE.mean(),
    "mean_total": TOTAL.mean(),
    "mean_distance_mi": MILES.mean(),
    "mean_duration_min": MINUTES.mean(),
    "mean_speed_mph": ratio(MILES, MINUTES / 60),
    "revenue_per_mile": ratio(TOTAL, MILES),
    "mean_passengers": col("passenger_count").mean(),
    "tip_rate": ratio(TIP, FARE, RIDER_CARD),
    "tipped_share": (TIP > 0).filter(RIDER_CARD).mean(),
    "naive_tip_rate": ratio(
        pl.when(paid("cash")).then(0).otherwise(TIP), FARE, RIDER_CARD | paid("cash")
    ),
    "flex_tip_rate": ratio(TIP, FARE, paid("flex")),
    "app_tip_rate": ratio(TIP, FARE, paid("app")),
    "app_tipped_share": (TIP > 0).filter(paid("app")).mean(),
    "airport_share": either_end(1, 132, 138).mean(),
    "unknown_zone_share": either_end(264).mean(),
    "outside_city_share": either_end(265).mean(),
    "card_share": paid("card").filter(paid("card", "cash", "no_charge", "dispute")).mean(),
    "flat_rate_share": RATE.is_between(2, 3).filter(RATE.is_between(1, 6)).mean(),
    "driver_pay_per_trip_hour": ratio(PAY, MINUTES / 60),
    "platform_take_rate": 1 - ratio(PAY, FARE),
    "mean_wait_min": WAIT.mean(),
    "wav_request_share": col("is_wav_request").mean(),
    "shared_share": col("is_shared_match").mean(),
    "median_fare": FARE.median(),
    "p90_fare": FARE.quantile(0.9),
    "median_distance_mi": MILES.median(),
    "p90_distance_mi": MILES.quantile(0.9),
    "median_duration_min": MINUTES.median(),
    "p90_duration_min": MINUTES.quantile(0.9),
    "median_to_airport_min": MINUTES.filter(TO_AIRPORT).median(),
    "p90_to_airport_min": MINUTES.filter(TO_AIRPORT).quantile(0.9),
    "median_to_airport_total": TOTAL.filter(TO_AIRPORT).median(),
    "p90_to_airport_total": TOTAL.filter(TO_AIRPORT).quantile(0.9),
    "median_wait_min": WAIT.median(),
    "p90_wait_min": WAIT.quantile(0.9),
}

AT = col("pickup_at").dt
AIRPORTS = {1: "Newark", 132: "JFK", 138: "LaGuardia"}
HOLIDAYS = {
    "12-25": "Christmas Day",
    "01-01": "New Year's Day",
    "01-20": "Martin Luther King Jr. Day",
}
DAY_PARTS = ["overnight", "morning_peak", "midday", "evening_peak", "night"]
DIMENSIONS = {
    "rate_code": RATE,
    "dropoff_airport": col("dropoff_zone_id").replace_strict(AIRPORTS, default="none"),
    "quarter": pl.format("{}-Q{}", AT.year(), AT.quarter()),
    "week": AT.truncate("1w").dt.strftime("%F"),
    "holiday": AT.strftime("%m-%d").replace_strict(HOLIDAYS, default="none"),
    "day_part": AT.hour().cut([5, 9, 15, 19], labels=DAY_PARTS).cast(pl.String),
    "airport": pl.coalesce(
        *(
            col(f"{end}_zone_id").replace_strict(AIRPORTS, default=None)
            for end in ("pickup", "dropoff")
        ),
        pl.lit("none"),
    ),
    "service": col("service"),
    "operator": col("operator"),
    "payment_type": col("payment_type"),
    "month": AT.strftime("%Y-%m"),
    "year": AT.year(),
    "date": AT.strftime("%F"),
    "weekday": AT.strftime("%A"),
    "day_type": pl.when(AT.weekday() >= 6).then(pl.lit("weekend")).otherwise(pl.lit("weekday")),
    "hour": AT.hour(),
    "pickup_zone": col("pickup_zone_id"),
    "dropoff_zone": col("dropoff_zone_id"),
    "borough": col("pickup_borough"),
    "dropoff_borough": col("dropoff_borough"),
    "congestion_flow": col("congestion_flow"),
    "wav_request": col("is_wav_request"),
    "request_source": col("request_source"),
}


@pytest.fixture(scope="module")
def trips(demo_home):
    with open_warehouse(demo_home) as (db, _):
        frame = db.sql(
            """from fct_trip where source_month in ('2024-12-01', '2025-01-01')
            and service in ('yellow', 'green', 'fhvhv')"""
        ).pl()
    return frame.cast({pl.selectors.decimal(): pl.Float64})


@pytest.fixture(scope="module")
def ask(demo_home):
    def rows(*arguments):
        scope = ("--months", MONTHS, "--services", "yellow,green,fhvhv", "--home", demo_home.root)
        return json.loads(run("metric", *arguments, *scope, "--format", "json").stdout)

    return rows


def assert_equal(rows, trips, names, by):
    keys = {name: DIMENSIONS[name] for name in by} or {"all": pl.lit(1)}
    values = (EXPECTED[name].cast(pl.Float64).fill_nan(None).alias(name) for name in names)
    expected = trips.with_columns(**keys).group_by(*keys).agg(values).to_dicts()
    found = {tuple(row[name] for name in by): row for row in rows}
    assert len(rows) == len(found) == len(expected) > 0
    for row in expected:
        key = tuple(row[name] for name in by)
        for name in names:
            # A quantile is read from a histogram, and is right to within half a bin.
            slack = 2.5 if "airport" in name else 1.25 if name.endswith("_fare") else 0.5
            slack *= (
                4 if "airport" in name and key == ("green",) else 1
            )  # It has a dozen such trips.
            slack = slack if name.startswith(("median_", "p90_")) else 1e-9
            value = row[name] and pytest.approx(row[name], rel=1e-9, abs=slack)
            assert found[key][name] == value, (name, key)


def test_no_metric_or_dimension_lacks_an_independent_value():
    # Those of bikes alone are in test_bikes_warehouse.py.
    catalogue = load_catalogue().for_services(["yellow"])
    assert catalogue.metrics.keys() == EXPECTED.keys()
    plain = {name for name, it in catalogue.dimensions.items() if not it.bins and not it.services}
    assert plain == DIMENSIONS.keys()


@pytest.mark.parametrize("by", [[], ["service"]])
def test_every_metric(ask, trips, by):
    rows = ask(*EXPECTED, "--by", ",".join(by))
    assert_equal(rows, trips, EXPECTED, by)
    assert all(any(row[name] for row in rows) for name in EXPECTED)
    parts = (name + end for name in EXPECTED for end in ("", "_low", "_high"))
    assert list(rows[0]) == [*by, *parts]


@pytest.mark.parametrize(
    "by", [*DIMENSIONS, "weekday,pickup_zone", "hour,dropoff_borough", "year,month,day_type"]
)
def test_every_grouping(ask, trips, by):
    names = ["trips", "revenue", "tip_rate"]
    assert_equal(ask(*names, "--by", by), trips, names, by.split(","))


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("service=GREEN", col("service") == "green"),
        ("operator=uber,lyft", col("operator").is_in(["Uber", "Lyft"])),
        ("payment_type=cash", paid("cash")),
        ("month=2025-01", AT.month() == 1),
        ("year=2024", AT.year() == 2024),
        ("date=2024-12-30..2025-01-02", AT.date().is_between(date(2024, 12, 30), date(2025, 1, 2))),
        ("weekday=sunday,1", AT.weekday().is_in([7, 1])),
        ("day_type=weekend", AT.weekday() > 5),
        ("hour=7..9,23", AT.hour().is_in([7, 8, 9, 23])),
        ("hour=22..4", (AT.hour() >= 22) | (AT.hour() <= 4)),
        ("weekday=Saturday..monday", AT.weekday().is_in([6, 7, 1])),
        ("day_part=night..overnight", (AT.hour() >= 20) | (AT.hour() < 6)),
        ("week=2025-01-01", AT.date().is_between(date(2024, 12, 30), date(2025, 1, 5))),
        ("quarter=2024-q1..2024-Q4", AT.year() == 2024),
        ("holiday=christmas day", AT.strftime("%m-%d") == "12-25"),
        ("airport=jfk", DIMENSIONS["airport"] == "JFK"),
        ("rate_code=2..3", RATE.is_between(2, 3)),
        ("duration_bin=0..600", MINUTES < 11),
        ("fare_bin=10", FARE.is_between(10, 12.5, "left")),
        ("pickup_zone=132", col("pickup_zone_id") == 132),
        ("dropoff_zone=100..140", col("dropoff_zone_id").is_between(100, 140)),
        ("borough=queens", col("pickup_borough") == "Queens"),
        ("dropoff_borough=Bronx", col("dropoff_borough") == "Bronx"),
        ("congestion_flow=into", col("congestion_flow") == "into"),
        ("wav_request=true", col("is_wav_request")),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_every_filter(ask, trips, where, kept):
    names = ["trips", "revenue", "mean_fare"]
    assert_equal(ask(*names, "--where", where), trips.filter(kept), names, [])


def test_a_daily_rate_divides_by_the_days_that_its_group_has(ask, trips):
    rows = ask("trips_per_day", "--by", "weekday,pickup_zone", "--where", "pickup_zone=132,138")
    assert len(rows) == 14
    assert rows[0]["weekday"] == "Monday"
    for row in rows:
        own = trips.filter(AT.strftime("%A") == row["weekday"], pickup_zone_id=row["pickup_zone"])
        days = 8 if row["weekday"] == "Saturday" else 9
        assert row["trips_per_day"] == pytest.approx(len(own) / days)
