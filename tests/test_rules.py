"""The cleaning rules, on rows written for each and on arbitrary ones."""

import json
from collections import Counter
from datetime import datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ingesting import DROPOFF, PICKUP, frame, green, judge, judge_file

from cityflow_assets.synthetic.month import generate_month
from cityflow_assets.synthetic.schematic import write_schematic
from cityflow_assets.synthetic.truth import read_truth

REFUND = {"fare_amount": -12.1, "total_amount": -17.35, "payment_type": 4.0}


def test_the_first_rule_that_matches_names_the_row():
    judged = judge(
        [
            green(0),
            green(1, **{PICKUP: None}),
            green(start=datetime(2024, 2, 1), payment_type=6.0),
            green(start=datetime(2023, 12, 31, 23, 59, 59)),
            green(0),
            green(2, payment_type=6.0, total_amount=-1.0),
            green(3, **REFUND),
            green(start=datetime(2024, 1, 1)),
            green(start=datetime(2024, 1, 31, 23, 59, 59)),
        ]
    )
    assert judged.rules == {
        1: "missing_pickup",
        2: "outside_month",
        3: "outside_month",
        4: "duplicate",
        5: "voided",
        6: "negative_total",
    }
    original = json.loads(judged.quarantine["original"][-1])
    assert original.keys() == green().keys()
    assert original["total_amount"] == -17.35


def test_a_reversal_cancels_one_twin_and_the_rebill_survives():
    judged = judge(
        [green(**REFUND), green(), green(tip_amount=0.0), green(1, **REFUND, VendorID=1), green(1)]
    )
    assert judged.rules == {0: "reversal", 1: "reversed", 3: "negative_total"}


def test_trips_that_share_a_second_and_a_zone_are_not_duplicates():
    assert judge([green(), green(passenger_count=2.0), green(new_column="x")]).rules == {}


def test_a_saved_row_index_hides_no_duplicate():
    assert judge([green(__index_level_0__=0), green(__index_level_0__=1)]).rules == {1: "duplicate"}


def test_rows_with_no_fare_are_never_duplicates():
    row = {
        "dispatching_base_num": "B00013",
        "pickup_datetime": datetime(2024, 1, 2, 8),
        "Affiliated_base_number": "B1",
    }
    assert judge([row, row]).audit.clean.rows == 2


MONEY = {"fare_usd", "tip_usd", "total_usd"}
FLAG_CASES = [
    ({"seconds": 0}, "duration_invalid", {"duration_seconds"}),
    ({"seconds": 6 * 3600}, None, set()),
    ({"seconds": 6 * 3600 + 1}, "duration_invalid", {"duration_seconds"}),
    ({"trip_distance": 0.0}, "distance_invalid", {"distance_miles"}),
    ({"trip_distance": 300.0, "seconds": 5 * 3600}, None, set()),
    ({"trip_distance": 300.01}, "distance_invalid", {"distance_miles"}),
    ({"trip_distance": 1e300}, "distance_invalid", {"distance_miles"}),
    ({"trip_distance": float("nan")}, None, {"distance_miles"}),
    ({"trip_distance": 80.0, "seconds": 3600}, None, set()),
    (
        {"trip_distance": 80.0, "seconds": 3599},
        "speed_implausible",
        {"distance_miles", "duration_seconds"},
    ),
    ({"fare_amount": -1.0, "tolls_amount": -6.0}, "money_invalid", MONEY | {"tolls_usd"}),
    ({"total_amount": 2000.0}, None, set()),
    ({"total_amount": 2000.01}, "money_invalid", MONEY),
    ({"passenger_count": 0.0}, "passengers_invalid", {"passenger_count"}),
    ({"passenger_count": 9.0}, None, set()),
    ({"passenger_count": 10.0}, "passengers_invalid", {"passenger_count"}),
    ({"PULocationID": 266}, "zone_invalid", set()),
    ({"PULocationID": None}, None, set()),
    ({"VendorID": 6}, None, set()),
    *(({"payment_type": code}, None, {"tip_usd"}) for code in (2.0, 3.0, 4.0, 5.0)),
    *(({"payment_type": code}, None, set()) for code in (0.0, None, float("nan"))),
]


def test_a_bad_measurement_is_withheld_and_the_trip_stays():
    judged = judge([green(minute, **case[0]) for minute, case in enumerate(FLAG_CASES)])
    assert judged.rules == {}
    for trip, (change, flag, withheld) in zip(judged.trips.to_dicts(), FLAG_CASES, strict=True):
        assert judged.flags.get(trip["source_row"]) == ([flag] if flag else None), change
        assert {name for name, value in trip.items() if value is None} == withheld, change
        assert trip["pickup_zone_id"] == (264 if "PULocationID" in change else 74)


def test_vendor_6_loses_its_fare_from_february_2025_and_keeps_its_total():
    judged = judge([green(start=datetime(2025, 2, 3), VendorID=6)], "2025-02")
    assert judged.flags == {0: ["fare_not_comparable"]}
    assert judged.trips.select("fare_usd", "tip_usd", "total_usd").row(0) == (
        None,
        None,
        Decimal("17.35"),
    )


def test_a_fee_is_absent_before_it_existed():
    for month, has in ((1, False), (2, True)):
        trips = judge([green(start=datetime(2019, month, 3))], f"2019-0{month}").trips
        assert ("congestion_surcharge_usd" in trips) == has


@pytest.mark.parametrize(
    ("day", "start", "clock_minutes", "minutes"),
    [
        ("2024-03-10", "01:50", 80, 20),
        ("2024-03-10", "03:10", 20, 20),
        ("2024-03-11", "01:50", 80, 80),
        ("2024-11-03", "01:50", -40, 20),
        ("2024-11-03", "00:50", 80, 80),
        ("2024-11-03", "03:50", -40, None),
        ("2024-11-04", "01:50", -40, None),
    ],
)
def test_clock_changes(day, start, clock_minutes, minutes):
    row = green(start=datetime.fromisoformat(f"{day} {start}"), seconds=60 * clock_minutes)
    trips = judge([row], day[:7]).trips
    assert trips["duration_seconds"][0] == (minutes and 60 * minutes)
    assert trips["dropoff_at"][0] == row[DROPOFF]


def test_an_app_trip_sums_its_total_and_keeps_its_own_time():
    at = datetime(2024, 1, 5, 12)
    row = {
        "hvfhs_license_num": "HV0005",
        "request_datetime": at - timedelta(minutes=4),
        "pickup_datetime": at,
        "dropoff_datetime": at + timedelta(minutes=10),
        "trip_time": 599,
        "base_passenger_fare": 20.0,
        "tolls": 1.0,
        "bcf": 0.55,
        "sales_tax": 1.78,
        "airport_fee": None,
        "tips": 2.0,
        "wav_request_flag": " ",
    }
    late = row | {"request_datetime": at + timedelta(seconds=1), "base_passenger_fare": -30.0}
    judged = judge([row, late])
    columns = (
        "operator",
        "payment_type",
        "total_usd",
        "duration_seconds",
        "wait_seconds",
        "is_wav_request",
    )
    assert judged.trips.select(columns).rows() == [
        ("Lyft", "app", Decimal("25.33"), 599, 240, None),
        ("Lyft", "app", None, 599, None, None),
    ]
    assert judged.flags == {1: ["money_invalid", "wait_invalid"]}


def expected_rules(rows):
    """The quarantine table of docs/data.md, one row at a time."""
    rules, seen = {}, []
    for index, row in enumerate(rows):
        if row[PICKUP] is None:
            rules[index] = "missing_pickup"
        elif row[PICKUP].month != 1:
            rules[index] = "outside_month"
        elif row in seen:
            rules[index] = "duplicate"
        elif row["payment_type"] == 6:
            rules[index] = "voided"
        seen.append(row)
    same = ("VendorID", PICKUP, DROPOFF, "PULocationID", "DOLocationID")
    for index, row in enumerate(rows):
        if index not in rules and (row["total_amount"] or 0) < 0:
            twins = [
                other
                for other, twin in enumerate(rows)
                if other not in rules
                and (twin["total_amount"] or 0) > 0
                and all(twin[name] == row[name] for name in same)
                and twin["fare_amount"] == -row["fare_amount"]
            ]
            rules |= (
                {index: "reversal", twins[0]: "reversed"} if twins else {index: "negative_total"}
            )
    return rules


crowded = st.builds(
    green,
    minute=st.sampled_from([0, 0, 0, 1, 60 * 24 * 20]),
    VendorID=st.sampled_from([2, 2, 1]),
    fare_amount=st.sampled_from([5.0, -5.0, 0.0]),
    total_amount=st.sampled_from([7.5, -7.5, 9.0, 0.0, None]),
    payment_type=st.sampled_from([1.0, 1.0, 4.0, 6.0]),
)


@settings(max_examples=40)
@given(st.lists(crowded, min_size=10, max_size=40))
def test_twins_are_those_that_a_row_by_row_reading_finds(rows):
    judged = judge([*rows, green(5)])
    assert judged.rules == expected_rules(rows)
    assert sorted([*judged.rules, *judged.trips["source_row"]]) == list(range(len(rows) + 1))
    cents = sum(round(100 * (row["total_amount"] or 0)) for row in rows) + 1735
    assert judged.audit.source.total_cents == cents


amounts = (
    st.none()
    | st.floats()
    | st.floats(-50, 3000)
    | st.integers(-9999, 9999).map(lambda it: it / 1000)
)
times = st.none() | st.datetimes() | st.datetimes(datetime(2024, 3, 9), datetime(2024, 3, 11))
wild = st.builds(
    green,
    **dict.fromkeys(
        ["fare_amount", "total_amount", "trip_distance", "payment_type", "passenger_count"], amounts
    ),
    **{PICKUP: times, DROPOFF: times},
    PULocationID=st.none() | st.integers(-(2**62), 2**62),
)


@settings(max_examples=40)
@given(st.lists(wild, min_size=1, max_size=20))
def test_arbitrary_rows_keep_the_row_and_money_identities(rows):
    judged = judge([*rows, green()], "2024-03")
    assert len(judged.trips) + len(judged.quarantine) == len(rows) + 1
    aside = pl.concat(it["total_cents"] for it in (judged.quarantine, judged.flagged))
    written = aside.cast(pl.Int64).sum() + 100 * judged.trips["total_usd"].sum()
    assert written == judged.audit.source.total_cents
    assert judged.trips["total_usd"].is_between(0, 2000).all()
    assert judged.trips["pickup_zone_id"].is_between(1, 265).all()


@pytest.mark.parametrize(
    ("service", "month", "scale"),
    [
        ("yellow", "2025-03", 0.005),
        ("green", "2024-11", 0.3),
        ("fhv", "2018-06", 0.01),
        ("fhvhv", "2026-06", 0.001),
    ],
)
def test_the_rules_find_what_the_generator_planted(tmp_path, service, month, scale):
    write_schematic(tmp_path)
    path = generate_month(service, month, tmp_path, tmp_path, scale)
    truth, audit = read_truth(path), judge_file(path, month, service).audit
    assert {rule: it.rows for rule, it in audit.quarantined.items()} == +Counter(truth.quarantined)
    assert {flag: it.rows for flag, it in audit.flags.items()} == +Counter(truth.flags)
    assert audit.quarantined


def test_drifting_types_give_the_same_trips():
    usual = frame([green(0), green(1, payment_type=None, passenger_count=None)])
    drifted = [
        usual.with_columns(pl.col("payment_type", "passenger_count").fill_null(float("nan"))),
        usual.cast({"payment_type": pl.Int64, "VendorID": pl.Float64, "PULocationID": pl.Float64}),
        usual.cast({PICKUP: pl.Datetime("ns"), DROPOFF: pl.Datetime("ms")}),
        usual.cast({"fare_amount": pl.Decimal(10, 2), "total_amount": pl.Float32}),
        usual.cast(pl.String),
        usual.with_columns(pl.col(PICKUP, DROPOFF).dt.strftime("%m/%d/%Y %I:%M:%S %p")),
        usual.with_columns(pl.col(PICKUP, DROPOFF).dt.replace_time_zone("America/New_York")),
        usual.rename(str.upper),
    ]
    expected = judge(usual).trips
    for other in drifted:
        assert judge(other).trips.equals(expected), other.schema


def test_codes_and_zones_become_the_columns_of_fct_trip():
    ends = [(4, 12), (132, 4), (4, 74), (74, 75), (43, 4), (264, 1)]
    codes = [(2, 1), (210, 2), (None, 7), (1, None), (1, 1), (1, 1)]
    trips = judge(
        [
            green(minute, PULocationID=start, DOLocationID=end, RatecodeID=rate, trip_type=kind)
            for minute, ((start, end), (rate, kind)) in enumerate(zip(ends, codes, strict=True))
        ]
    ).trips
    assert trips["congestion_flow"].to_list() == [
        "within",
        "into",
        "out_of",
        "away",
        "other",
        "other",
    ]
    assert trips["is_airport_trip"].to_list() == [False, True, False, False, False, True]
    assert trips.select("pickup_borough", "dropoff_borough").row(5) == ("Unknown", "EWR")
    assert trips["rate_code_id"].to_list()[:3] == [2, 99, None]
    assert trips["trip_type"].to_list()[:4] == ["street_hail", "dispatch", None, None]
