import csv
from datetime import datetime
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from ingesting import judge_file

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import span
from cityflow_assets.core.zones.facts import CONGESTION_ZONES
from cityflow_assets.sources.files import parquet
from cityflow_assets.synthetic import month as generator
from cityflow_assets.synthetic import truth
from cityflow_assets.synthetic.demand import hourly_rate
from cityflow_assets.synthetic.month import generate_month
from cityflow_assets.synthetic.schematic import write_schematic
from cityflow_assets.synthetic.truth import read_truth

TLC_FIRST_MONTHS = {it: month for it, month in truth.FIRST_MONTHS.items() if it != "citibike"}

# Each layout under common names, for a statement of the rules that shares no generator code.
# NaN codes go through try_cast, as DuckDB folds isnan to false from a Parquet file's statistics.
TAXI = """
    {prefix}_pickup_datetime as pickup, {prefix}_dropoff_datetime as dropoff, VendorID as vendor,
    payment_type as payment, trip_distance as miles, fare_amount as fare, total_amount as total,
    try_cast(passenger_count as int) as passengers, null::timestamp as request,
    null::int as reported"""
COMMON_NAMES = {
    "yellow": TAXI.format(prefix="tpep"),
    "green": TAXI.format(prefix="lpep"),
    "fhvhv": """
        pickup_datetime as pickup, dropoff_datetime as dropoff, null::int as vendor,
        null::int as payment, trip_miles as miles, base_passenger_fare as fare,
        fare + tolls + bcf + sales_tax + tips + congestion_surcharge as total,
        null::int as passengers, request_datetime as request, trip_time as reported""",
    "fhv": """
        pickup_datetime as pickup, nullif(dropOff_datetime, '1989-01-01') as dropoff,
        null::int as vendor, null::int as payment, null::int as miles, null::int as fare,
        null::int as total, null::int as passengers, null::timestamp as request,
        null::int as reported""",
}
RULES = """
with source as (
    select {names}, file_row_number as n,
        try_cast(PULocationID as int) as origin, try_cast(DOLocationID as int) as destination,
        row_number() over (partition by {columns} order by file_row_number) as copy
    from read_parquet($path, file_row_number = true)
), screened as (
    select *, case
        when pickup is null then 'missing_pickup'
        when strftime(pickup, '%Y-%m') <> $month then 'outside_month'
        when copy > 1 and $service <> 'fhv' then 'duplicate'
        when payment = 6 then 'voided'
    end as early
    from source
), paired as (
    select *,
        row_number() over (partition by vendor, pickup, dropoff, origin, destination, early,
            sign(total) * fare, sign(total) order by n) as turn,
        count(*) filter (total < 0) over twins as refunds,
        count(*) filter (total > 0) over twins as charges
    from screened
    window twins as (
        partition by vendor, pickup, dropoff, origin, destination, early, sign(total) * fare
    )
), judged as (
    select *,
        coalesce(early, case
            when vendor is null then null
            when total < 0 and turn <= charges then 'reversal'
            when total > 0 and turn <= refunds then 'reversed'
            when total < 0 then 'negative_total'
        end) as rule,
        date_diff('second', pickup, dropoff) as wall,
        case
            when pickup < $spring and dropoff >= $spring + interval 1 hour then -3600
            when wall < 0 and date_trunc('hour', pickup) = $autumn
                and date_trunc('hour', dropoff) = $autumn then 3600
            else 0
        end as correction,
        coalesce(reported, wall + correction) as seconds
    from paired
)
select rule,
    seconds <= 0 or seconds > 6 * 3600 as duration_invalid,
    miles <= 0 or miles > 300 as distance_invalid,
    not duration_invalid and not distance_invalid and miles * 3600 > 80 * seconds
        as speed_implausible,
    fare < 0 or total > 2000 as money_invalid,
    vendor = 6 and $month >= '2025-02' as fare_not_comparable,
    passengers = 0 or passengers > 9 as passengers_invalid,
    request > pickup or request < pickup - interval 2 hour as wait_invalid,
    origin not between 1 and 265 or destination not between 1 and 265 as zone_invalid,
    correction <> 0 and not duration_invalid as clock_change,
    pickup >= $spring and pickup < $spring + interval 1 hour as in_skipped_hour,
    reported <> wall + correction and not duration_invalid as clocks_disagree
from judged
"""


@pytest.fixture(scope="module")
def zones(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zones")
    write_schematic(folder)
    return folder


@pytest.fixture
def generate(tmp_path, zones):
    def of_about(rows, service, month, seed=0):
        scale = rows / hourly_rate(service, month, seed).sum()
        return generate_month(service, month, tmp_path, zones, scale, seed)

    return of_about


def first_day_with(year, month, dst):
    noons = (
        datetime(year, month, day, 12, tzinfo=ZoneInfo("America/New_York")) for day in range(1, 15)
    )
    return next(noon for noon in noons if bool(noon.dst()) == dst).replace(tzinfo=None)


def assert_truth_is_exact(path):
    planted = read_truth(path)
    year = int(planted.month[:4])
    columns = ", ".join(pq.read_schema(path).names)
    judged = duckdb.sql(
        RULES.format(names=COMMON_NAMES[planted.service], columns=columns),
        params={
            "path": str(path),
            "service": planted.service,
            "month": planted.month,
            "spring": first_day_with(year, 3, dst=True).replace(hour=2),
            "autumn": first_day_with(year, 11, dst=False).replace(hour=1),
        },
    ).pl()
    kept = judged.filter(pl.col("rule").is_null())
    assert (planted.rows, planted.clean_rows) == (len(judged), len(kept))
    assert planted.quarantined == {r: (judged["rule"] == r).sum() for r in truth.QUARANTINE_RULES}
    assert planted.flags == {flag: kept[flag].sum() for flag in truth.FLAGS}
    assert planted.clock_change_trips == kept["clock_change"].sum()
    assert not kept["in_skipped_hour"].any()
    assert not kept["clocks_disagree"].any()
    return planted


@pytest.mark.parametrize("service", TLC_FIRST_MONTHS)
@pytest.mark.parametrize(
    ("month", "seed"),
    [
        ("2019-02", 1),
        ("2019-11", 2),
        ("2020-10", 3),
        ("2023-03", 4),
        ("2025-03", 5),
        ("2026-11", 6),
    ],
)
def test_recorded_counts_are_what_the_rules_find(generate, service, month, seed):
    planted = assert_truth_is_exact(generate(20_000, service, month, seed))
    assert (planted.clock_change_trips > 0) == (month[5:] in ("03", "11"))


@pytest.mark.parametrize(("service", "month"), TLC_FIRST_MONTHS.items())
def test_counts_are_exact_in_each_first_month(generate, service, month):
    assert assert_truth_is_exact(generate(5_000, service, month)).rows > 4_500


@pytest.mark.parametrize("service", ["yellow", "fhvhv"])
def test_counts_are_exact_when_trips_crowd_into_a_clock_change(
    tmp_path, zones, monkeypatch, service
):
    # A denser night than any real one, in several row groups: lookalikes are common here.
    rate = np.zeros(30 * 24)
    rate[24:28] = 40_000
    monkeypatch.setattr(generator, "hourly_rate", lambda *_: rate)
    monkeypatch.setattr(generator, "ROW_GROUP", 50_000)
    path = generate_month(service, "2025-11", tmp_path, zones)
    assert assert_truth_is_exact(path).clock_change_trips > 1_000
    assert pq.read_metadata(path).num_row_groups > 2


@pytest.mark.parametrize(
    ("service", "impossible"),
    [
        ("yellow", {"wait_invalid"}),
        ("green", {"wait_invalid"}),
        (
            "fhvhv",
            {
                "voided",
                "reversal",
                "reversed",
                "negative_total",
                "fare_not_comparable",
                "passengers_invalid",
            },
        ),
        ("fhv", {*truth.QUARANTINE_RULES[2:], *truth.FLAGS[1:-1]}),
    ],
)
def test_a_small_month_has_every_defect_that_its_service_can(generate, service, impossible):
    planted = assert_truth_is_exact(generate(2_000, service, "2025-06"))
    counts = planted.quarantined | planted.flags
    assert {name for name, count in counts.items() if not count} == impossible


@pytest.mark.parametrize("service", TLC_FIRST_MONTHS)
@pytest.mark.parametrize("rows", [1e-6, 5])
def test_a_tiny_scale_still_gives_a_file(generate, service, rows):
    assert assert_truth_is_exact(generate(rows, service, "2025-03")).rows < 20


def test_bytes_depend_on_the_arguments_alone(generate, tmp_path):
    first = generate(3_000, "yellow", "2024-05").read_bytes()
    generate(3_000, "yellow", "2024-04")
    assert generate(3_000, "yellow", "2024-05").read_bytes() == first
    assert generate(3_000, "yellow", "2024-05", seed=1).read_bytes() != first
    assert len(list(tmp_path.iterdir())) == 2


def test_a_failed_run_keeps_the_earlier_file(generate, tmp_path, monkeypatch):
    path = generate(3_000, "green", "2024-05")
    before = path.read_bytes()
    monkeypatch.setattr(truth.Truth, "to_json", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        generate(3_000, "green", "2024-05", seed=1)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"service": "ferry"}, "cannot be generated"),
        ({"month": "2019-01"}, "from 2019-02"),
        ({"month": "2024-13"}, "not a month"),
        ({"month": "2024-01..2024-02"}, "not a single month"),
        ({"scale": 0}, "scale"),
        ({"scale": float("nan")}, "scale"),
        ({"scale": 1e6}, "scale"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_wrong_request_is_refused(tmp_path, zones, change, cause):
    request = {"service": "fhvhv", "month": "2024-01", "scale": 1e-4} | change
    with pytest.raises(CityflowError, match=cause):
        generate_month(folder=tmp_path, zones=zones, **request)


def test_a_file_from_elsewhere_has_no_truth(tmp_path):
    pl.DataFrame({"a": [1]}).write_parquet(path := tmp_path / "other.parquet")
    with pytest.raises(CityflowError, match="not a file that cityflow generated"):
        read_truth(path)


@pytest.mark.parametrize("month", ["2022-01", "2023-01", "2023-02", "2024-12", "2025-01"])
def test_green_has_the_real_schema(real_data, tmp_path, month):
    real = real_data / "tlc"
    path = generate_month("green", month, tmp_path, real, 0.01)
    assert pq.read_schema(path).equals(pq.read_schema(real / path.name))


def test_columns_are_those_of_the_official_files(real_data, generate):
    with (real_data / "reference" / "tlc_files.csv").open() as file:
        official = {row["file"]: row["columns"].split(",") for row in csv.DictReader(file)}
    for service, first in TLC_FIRST_MONTHS.items():
        for month in (first, "2023-01", "2023-02", "2024-05"):
            path = generate(10, service, month)
            assert pq.read_schema(path).names == official[path.name]


def test_columns_and_fees_arrive_when_they_did(generate):
    def fhvhv(month):
        return pl.read_parquet(generate(2_000, "fhvhv", month))

    assert fhvhv("2021-03")["airport_fee"].dtype == pl.Null
    assert fhvhv("2021-04")["airport_fee"].max() == 2.5
    assert fhvhv("2024-12").columns[-1] == "wav_match_flag"
    assert fhvhv("2026-06").columns[-1] == "cbd_congestion_fee"
    assert pl.read_parquet(generate(2_000, "yellow", "2026-06"))["request_source"].count() > 0
    charged = fhvhv("2025-01").filter(pl.col("cbd_congestion_fee") > 0)
    assert (
        charged.filter(pl.col("pickup_datetime").dt.year() == 2025)["pickup_datetime"].min().day
        == 5
    )


@pytest.mark.parametrize(
    ("service", "month", "per_day"),
    [
        ("yellow", "2015-01", 411_000),
        ("yellow", "2025-01", 111_000),
        ("green", "2022-01", 2_000),
        ("fhvhv", "2024-01", 634_000),
        ("fhv", "2024-01", 48_000),
    ],
)
def test_scale_is_a_share_of_real_volume(tmp_path, zones, service, month, per_day):
    scale = 500 / per_day
    planted = read_truth(generate_month(service, month, tmp_path, zones, scale))
    assert planted.rows / 31 / scale == pytest.approx(per_day, rel=0.06)


def daily_rate(service, months, seed):
    hourly = np.concatenate([hourly_rate(service, month, seed) for month in months])
    return np.log(hourly.reshape(-1, 24).sum(axis=1))


def test_day_effects_are_one_series_across_months():
    months = span("2012-01", "2025-12")
    # Two seeds differ by their day effects alone.
    effects = (daily_rate("yellow", months, 0) - daily_rate("yellow", months, 1)) / np.sqrt(2)
    assert effects.std() == pytest.approx(0.04, abs=0.003)
    assert np.corrcoef(effects[1:], effects[:-1])[0, 1] == pytest.approx(0.4, abs=0.04)
    firsts = np.cumsum([len(hourly_rate("yellow", month, 0)) // 24 for month in months[:-1]])
    assert np.corrcoef(effects[firsts], effects[firsts - 1])[0, 1] == pytest.approx(0.4, abs=0.2)


def test_the_step_change_is_in_one_service(generate):
    step = truth.STEP_CHANGE
    for service, size in (("yellow", step.relative_change), ("fhvhv", 0)):
        days = np.mean([daily_rate(service, ["2024-09"], seed) for seed in range(100)], axis=0)
        # Tuesday to Sunday on either side, which leaves out Labor Day.
        assert np.expm1(days[9:15].mean() - days[2:8].mean()) == pytest.approx(size, abs=0.025)
        assert read_truth(generate(10, service, "2024-09")).step_change == (step if size else None)


def test_tip_rates_follow_channel_and_planted_zones(generate):
    trips = pl.read_parquet(generate(400_000, "yellow", "2024-10")).filter(
        pl.col("fare_amount").is_between(0, 1000),
        pl.col("RatecodeID").ne_missing(99),
        (pl.col("PULocationID") != truth.VENDOR_ARTEFACT_ZONE) | (pl.col("VendorID") != 1),
    )
    rate = pl.col("tip_amount").sum() / pl.col("fare_amount").sum()
    usual = trips.filter(~pl.col("PULocationID").is_in(list(truth.TIP_EFFECTS)))
    channels = dict(usual.group_by("payment_type").agg(rate).rows())
    assert channels[1] == pytest.approx(truth.TIP_RATES["card"], rel=0.01)
    assert channels[0] == pytest.approx(truth.TIP_RATES["flex"], rel=0.1)
    assert channels[2] == 0
    cards = trips.filter(pl.len().over("PULocationID") > 3_000, payment_type=1)
    by_zone = dict(cards.group_by("PULocationID").agg(rate / channels[1] - 1).rows())
    assert len(by_zone.keys() & truth.TIP_EFFECTS.keys()) >= 3
    assert by_zone == pytest.approx({z: truth.TIP_EFFECTS.get(z, 0) for z in by_zone}, abs=0.04)


def test_congestion_pricing_has_its_planted_effect(generate):
    def inside_over_outside(month):
        trips = pl.read_parquet(generate(700_000, "fhvhv", month)).filter(
            pl.col("trip_miles").is_between(0.1, 100), pl.col("trip_time").is_between(60, 7200)
        )
        speed = (pl.col("trip_miles") / pl.col("trip_time")).mean()
        inside = pl.col("PULocationID").is_in(CONGESTION_ZONES)
        sides = trips.group_by(inside).agg(pl.len(), speed).sort("PULocationID").to_numpy()
        return sides[1, 1:] / sides[0, 1:]

    trips, speed = inside_over_outside("2025-04") / inside_over_outside("2024-04") - 1
    assert trips == pytest.approx(truth.CONGESTION_EFFECT.trips, abs=0.012)
    assert speed == pytest.approx(truth.CONGESTION_EFFECT.speed, abs=0.01)


def test_quirks_that_break_no_rule_are_present(generate):
    yellow = pl.read_parquet(generate(20_000, "yellow", "2025-02"))
    flex = yellow.filter(payment_type=0)
    assert 0.15 < len(flex) / len(yellow) < 0.3
    assert flex.select("passenger_count", "RatecodeID", "Airport_fee").count().row(0) == (0, 0, 0)
    assert {264, 265} <= set(yellow["DOLocationID"])
    assert not yellow["tpep_pickup_datetime"].drop_nulls().is_sorted()
    parts = pl.sum_horizontal(yellow.columns[10:16] + yellow.columns[17:])
    metered = yellow.filter(pl.col("payment_type") == 1)
    differ = metered.group_by("VendorID").agg(
        ((parts - pl.col("total_amount")).abs() > 0.005).mean()
    )
    assert dict(differ.rows()) == pytest.approx({1: 0.95, 2: 0, 7: 0}, abs=0.05)

    apps = pl.read_parquet(generate(100_000, "fhvhv", "2024-06"))
    assert apps.filter(hvfhs_license_num="HV0005")["on_scene_datetime"].is_null().mean() > 0.99
    wait = (pl.col("pickup_datetime") - pl.col("request_datetime")).median()
    waits = dict(apps.group_by("wav_request_flag").agg(wait).rows())
    assert waits["Y"] > 1.3 * waits["N"]

    early = pl.read_parquet(generate(2_000, "fhv", "2016-06"))
    assert early["dropOff_datetime"].mode().to_list() == [datetime(1989, 1, 1)]


def test_an_old_month_is_one_row_group_and_is_read_in_parts(zones, tmp_path, monkeypatch):
    monkeypatch.setattr(generator, "ROW_GROUP", 2000)
    path = generate_month("yellow", "2022-01", tmp_path, zones, 0.003)
    assert pq.read_metadata(path).num_row_groups == 1
    whole = judge_file(path, "2022-01")
    monkeypatch.setattr(parquet, "LARGEST_ROW_GROUP", 2000)
    monkeypatch.setattr(parquet, "SAMPLE_ROWS", 1000)
    in_parts = judge_file(path, "2022-01")
    assert len(whole.trips) > 4000
    assert in_parts.trips.equals(whole.trips)
    assert in_parts.quarantine.equals(whole.quarantine)
