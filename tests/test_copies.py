"""Copies of the publishers' files, as warehouses, Spark and people make them."""

import os
import shutil
import subprocess
import zipfile
from collections import Counter
from datetime import datetime
from decimal import Decimal

import polars as pl
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ingesting import DROPOFF, PICKUP, ask, frame, green, judge, judge_file, take
from support import COMMAND

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.text.header import read_header
from cityflow_assets.core.text.records import read_records
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import read_receipt, write_receipt
from cityflow_assets.home.settings import Settings
from cityflow_assets.ingest.discard import discard_raw
from cityflow_assets.sources.files.layouts import recognise
from cityflow_assets.sources.stage import fetch

TIMES = pl.col(PICKUP, DROPOFF)


@pytest.fixture
def home(tmp_path):
    return Home.at(tmp_path / "home")


@pytest.fixture
def folder(tmp_path, real_data):
    (path := tmp_path / "source").mkdir()
    for name in ("taxi_zone_lookup.csv", "taxi_zones.zip"):
        shutil.copyfile(real_data / "tlc" / name, path / name)
    return path


@pytest.fixture
def case(home, real_data):
    def load(name, *months, **given):
        source = real_data / "cases" / name
        return trips(home, take(home, months, source=source, zones=real_data / "tlc", **given))

    return load


def trips(home, builds):
    return pl.concat(
        pl.read_parquet(it.files["trips"].file(home)).with_columns(service=pl.lit(it.service))
        for it in builds.values()
    )


def commit(home, builds):
    for key, build in builds.items():
        write_receipt(home, read_receipt(home, *key).model_copy(update={"committed": build}))


def real_green(real_data, *months):
    return pl.concat(
        pl.read_parquet(real_data / "tlc" / f"green_tripdata_{it}.parquet") for it in months
    )


@pytest.mark.parametrize(
    ("name", "months", "services", "total"),
    [
        ("green-export", ["2018-04"], {"green": 24}, "443.20"),
        ("mixed-colours", ["2019-03"], {"yellow": 18, "green": 6}, "467.60"),
        ("bigquery-yellow", [], {"yellow": 24}, "424.10"),
        ("snake-case-yellow", [], {"yellow": 24}, "460.10"),
        ("clickhouse", [], {"yellow": 24}, "418.20"),
        ("spark-parts", ["2021-03"], {"yellow": 24}, "412.80"),
        ("gzip-named-csv", [], {"yellow": 24}, "516.40"),
    ],
)
def test_a_copy_gives_its_trips(case, name, months, services, total):
    found = case(name, *months)
    assert (Counter(found["service"]), found["total_usd"].sum()) == (services, Decimal(total))
    assert Counter(found["pickup_zone_id"]) == {161: 5, 236: 5, 79: 5, 48: 5, 132: 4}
    assert found["pickup_at"].min().strftime("%d %H") == "01 00"
    assert found["improvement_surcharge_usd"].sum() == Decimal("7.20")


def test_bike_copies(case, home):
    rides = case("bike-2017-parts")
    assert (len(rides), rides["duration_seconds"].sum()) == (24, 23_672)
    assert Counter(case("bike-gender-words")["gender"]) == {"male": 8, "female": 8, None: 8}


def test_trips_and_fares_apart_are_refused(case):
    with pytest.raises(CityflowError, match=r"trips and fares are apart.*TLC's own file"):
        case("foil-2013", "2013-01")


def test_a_clock_that_the_trips_do_not_show_is_asked_for(case):
    with pytest.raises(CityflowError, match="--clock utc or --clock new_york"):
        case("utc-label-export", "2016-01")
    found = case("utc-label-export", "2016-01", clock="new_york")
    assert (len(found), found["fare_usd"].sum()) == (20, 304)
    assert found["pickup_at"].min() == datetime(2016, 1, 1, 0, 14, 14)


@pytest.mark.parametrize("save", ["labelled csv", "converted parquet", "converted int96", "int96"])
def test_the_daily_rhythm_tells_the_clock(home, folder, real_data, save):
    rows = real_green(real_data, "2024-05", "2024-06").gather_every(40)
    expected = judge(rows.filter(pl.col(PICKUP).dt.month() == 5), "2024-05").trips["pickup_at"]
    zone = "America/New_York" if "converted" in save else "UTC"
    rows = rows.with_columns(TIMES.dt.replace_time_zone(zone).dt.convert_time_zone("UTC"))
    if "csv" in save:
        rows.write_csv(folder / "export.csv", datetime_format="%Y-%m-%d %H:%M:%S UTC")
    else:
        options = {"use_deprecated_int96_timestamps": "int96" in save, "store_schema": False}
        pq.write_table(rows.to_arrow(), folder / "export.parquet", **options)
    wrong = "new_york" if "converted" in save else "utc"
    found = trips(home, take(home, ["2024-05"], source=folder, clock=wrong))
    assert found["pickup_at"].sort().equals(expected.sort())
    assert "as the daily rhythm shows" in ask(home)[1].notes[0]


def test_the_rhythm_of_night_trips_alone_settles_nothing(real_data):
    rows = real_green(real_data, "2024-05").filter(
        pl.col(PICKUP).dt.hour() < 5, pl.col(PICKUP).dt.day().is_between(2, 30)
    )
    with pytest.raises(CityflowError, match="do not show which"):
        judge(rows.with_columns(TIMES.dt.replace_time_zone("UTC")), "2024-05")


def test_another_clock_rebuilds_a_month_that_the_setting_decided(home, folder):
    frame([green()]).with_columns(TIMES.dt.replace_time_zone("UTC")).write_parquet(
        folder / "green_2024-01.parquet"
    )
    hours = [
        trips(home, take(home, source=folder, clock=it))["pickup_hour"][0]
        for it in ("utc", "new_york")
    ]
    assert hours == [3, 8]


ROWS = frame([green(minute, total_amount=1200.5 + minute) for minute in range(10)])


@pytest.mark.parametrize(
    "change",
    [
        pl.format("${}", "total_amount").str.replace("1", "1,", literal=True).alias("total_amount"),
        pl.col("total_amount").cast(pl.Decimal(38, 9)),
        pl.col("PULocationID", "fare_amount", "payment_type").cast(pl.String).cast(pl.Categorical),
        pl.col("store_and_fwd_flag").cast(pl.Binary),
        TIMES.dt.strftime("%m/%d/%Y %I:%M:%S %p"),
        TIMES.dt.replace_time_zone("America/New_York").dt.convert_time_zone("Europe/Paris"),
    ],
)
def test_parquet_of_other_types_gives_the_same_trips(change):
    judged, clean = judge(ROWS.with_columns(change)), judge(ROWS)
    assert (judged.trips.equals(clean.trips), judged.audit) == (True, clean.audit)


def test_zeros_that_pad_yellows_fee_in_a_green_file_are_null():
    assert judge(ROWS.with_columns(airport_fee=0.0)).trips["airport_fee_usd"].count() == 0


def test_times_as_seconds_since_1970(tmp_path):
    ROWS.with_columns(TIMES.dt.epoch("s").cast(pl.UInt32)).write_parquet(tmp_path / "a.parquet")
    assert judge_file(tmp_path / "a.parquet", clock="new_york").trips.equals(judge(ROWS).trips)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (TIMES.dt.date(), f"no time of day in {PICKUP}"),
        (TIMES.dt.truncate("1d"), f"no time of day in {PICKUP}"),
        (pl.lit("plenty").alias("total_amount"), "row 1 has 'plenty' in total_amount"),
        (pl.concat_list("fare_amount"), "in fare_amount, which cannot be read"),
    ],
)
def test_parquet_that_cannot_be_read_names_its_column(change, cause):
    with pytest.raises(CityflowError, match=cause):
        judge(ROWS.with_columns(change))


@pytest.mark.parametrize(
    ("service", "columns"),
    [
        (
            "yellow",
            "vendorID tpepPickupDateTime puLocationId startLon endLat rateCodeId puYear puMonth",
        ),
        ("green", "vendorID lpepPickupDatetime pickupLongitude ehailFee tripType puYear"),
        ("fhv", "dispatchBaseNum pickupDateTime dropOffDateTime puLocationId srFlag"),
        (
            "fhv",
            "Pickup_DateTime PUlocationID SR_Flag Dispatching_base_number Dispatching_base_num",
        ),
        ("yellow", "id vendor_id pickup_datetime passenger_count pickup_longitude trip_duration"),
        ("yellow", "key fare_amount pickup_datetime pickup_longitude passenger_count"),
        ("green", "pickup_datetime fare_amount trip_type request_source"),
    ],
)
def test_the_columns_of_other_copies_are_known(service, columns):
    match = recognise(columns.split(), "a.csv")
    assert (match.service, match.unknown) == (service, [])


def test_evidence_that_conflicts_is_refused(home, folder, real_data):
    with pytest.raises(CityflowError, match="as yellow files do, and trip_type, as green"):
        recognise(["tpep_pickup_datetime", "trip_type"], "a.csv")
    shutil.copyfile(
        real_data / "cases" / "mixed-colours" / "taxis.csv", folder / "yellow_2019-03.csv"
    )
    with pytest.raises(CityflowError, match="is named yellow, and has rows of green"):
        take(home, source=folder)
    rows = real_green(real_data, "2024-05")[:500].drop("trip_type", "ehail_fee")
    rows.rename(lambda name: name.removeprefix("lpep_")).write_parquet(folder / "2024-05.parquet")
    with pytest.raises(CityflowError, match="put green or yellow in its name"):
        take(home, ["2024-05"])


def test_a_trip_with_no_zone_id_is_placed_by_its_coordinates(home, folder):
    place = {"startLon": -73.9776, "startLat": 40.758}
    frame([green(**place), green(1, PULocationID=None, **place)]).write_parquet(
        folder / "2024-01.parquet"
    )
    assert trips(home, take(home, source=folder))["pickup_zone_id"].to_list() == [74, 161]


def test_a_hive_folder_is_one_month_and_gives_back_its_column(home, folder):
    rows = frame([green(it, payment_type=1 + it % 2) for it in range(10)])
    month = folder / "green" / "year=2024" / "month=1"
    pq.write_to_dataset(rows.to_arrow(), month, ["payment_type"])
    builds = take(home, source=folder)
    assert Counter(trips(home, builds)["payment_type"]) == {"card": 5, "cash": 5}

    commit(home, builds)
    shutil.rmtree(month / "payment_type=2")
    assert ask(home)[0] == []
    assert fetch(home, "green", "2024-01") is None
    [left] = month.rglob("*.parquet")
    pl.read_parquet(left, hive_partitioning=False).with_columns(tip_amount=1.0).write_parquet(left)
    with pytest.raises(CityflowError, match="was part of this month, and is gone"):
        take(home)


def test_parts_of_different_formats_add_up_unless_they_overlap(tmp_path):
    rows = frame([green(it, datetime(2024, 1, 9, 8, 0, 7)) for it in range(40)])
    paths = [tmp_path / "a.parquet", tmp_path / "b.csv"]
    rows[:20].write_parquet(paths[0])
    rows[20:].rename(str.upper).write_csv(paths[1])
    assert judge_file(paths).trips.equals(judge(rows).trips)
    rows[19:].write_csv(paths[1])
    with pytest.raises(CityflowError, match="overlap, in 1 trips"):
        judge_file(paths)
    rows.write_csv(paths[1], datetime_format="%m/%d/%Y %H:%M")
    rows.vstack(frame([green(start=datetime(2024, 1, 20, 8, 0, 7))])).write_parquet(paths[0])
    with pytest.raises(CityflowError, match="overlap, in 40 trips"):
        judge_file(paths)


def test_misdated_rows_are_no_month_but_the_end_of_a_cut_table_counts(home, folder):
    february, march = datetime(2024, 2, 1), datetime(2024, 3, 9)
    rows = [green(it) for it in range(300)] + [
        green(it, at) for it in range(7) for at in (february, march)
    ]
    frame(rows).write_parquet(folder / "first.parquet")
    frame([green(it, february) for it in range(7, 100)]).write_csv(folder / "second.csv")
    builds = take(home, ["2024-01", "2024-02", "2024-03"], source=folder)
    assert {key[1]: it.audit.clean.rows for key, it in builds.items()} == {
        "2024-01": 300,
        "2024-02": 100,
    }
    (home.root / "receipts" / "exports.json").write_text("{")
    due, request = ask(home)
    assert (due, "7 stray rows in green 2024-03" in request.notes[0]) == ([], True)


def test_each_unused_file_is_named_once_and_stops_no_other(home, folder, tmp_path):
    frame([green()]).write_csv(folder / "green_2024-01.csv")
    (tmp_path / "elsewhere").mkdir()
    (folder / "linked").symlink_to(tmp_path / "elsewhere")
    (folder / "gone.csv").symlink_to(tmp_path / "nowhere")
    unused = [
        "linked",
        "gone.csv",
        "trips.xlsx",
        "green_notes_2024-01.csv",
        "2023-citibike-tripdata.zip",
        "a.zip",
    ]
    for name in unused[2:]:
        (folder / name).write_text("name,age\nx,3\n")
    assert take(home, source=folder)["green", "2024-01"].audit.clean.rows == 1
    notes = " ".join(ask(home)[1].notes).replace("tripdata.zip", "tripdata zip")
    assert [notes.count(it.replace("tripdata.zip", "tripdata zip")) for it in unused] == [1] * len(
        unused
    )


def test_a_zip_packed_with_deflate64_gets_one_sentence(tmp_path):
    for name, service in (("a.csv.zip", None), ("202401-citibike-tripdata.zip", "citibike")):
        with zipfile.ZipFile(path := tmp_path / name, "w") as archive:
            archive.writestr("a.csv", "ride_id")
            archive.filelist[0].compress_type = 9
        with pytest.raises(CityflowError, match="unzip it first"):
            judge_file(path, service=service)


def test_accents_and_line_breaks_in_a_value_are_kept(tmp_path):
    rows = frame([green(it, request_source=name) for it, name in enumerate(["Café", 'a,\n"b"'])])
    for encoding in ("cp1252", "utf-8", "utf-16"):
        (tmp_path / "a.csv").write_bytes(rows.write_csv().encode(encoding))
        assert judge_file(tmp_path / "a.csv").trips["request_source"].to_list() == [
            "Café",
            'a,\n"b"',
        ]


@settings(max_examples=60)
@given(
    st.lists(
        st.sampled_from(["1,2,3", '1,"2,3', "1,2", '1,"2",3', '1,2"x,3', "1,2,3,,", "1,2,3,4"])
    )
)
def test_a_damaged_line_never_takes_another_with_it(tmp_path_factory, lines):
    (path := tmp_path_factory.mktemp("csv") / "a.csv").write_text("\n".join(["a,b,c", *lines]))
    records = list(read_records(path, read_header(path, "abc")))
    assert [(number, text.strip()) for number, text, _ in records] == list(enumerate(lines, 2))
    assert [it[2] is None for it in records] == [it in ('1,"2,3', "1,2", "1,2,3,4") for it in lines]


def test_a_users_own_file_in_raw_is_never_deleted(home, real_data):
    home.create()
    Settings(keep_raw=False).save(home)
    home.raw.mkdir()
    frame([green()]).write_csv(own := home.raw / "green_2024-01.csv")
    frame([green(start=datetime(2024, 2, 9, 8))]).write_csv(export := home.raw / "export.csv")
    builds = take(home, ["2024-01", "2024-02"], source=home.raw, zones=real_data / "tlc")
    commit(home, builds)
    for build in builds.values():
        discard_raw(home, build)
    assert {it for it in home.raw.rglob("*") if it.is_file()} == {own, export}


def test_a_home_with_its_own_zones_outlives_their_folder(home, folder, tmp_path):
    frame([green()]).write_csv(path := tmp_path / "green_2024-01.csv")
    ask(home, source=path, zones=folder)
    shutil.rmtree(folder)
    assert take(home)["green", "2024-01"].audit.clean.rows == 1


def test_an_ascii_locale_prints_accents(tmp_path):
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [*COMMAND, "sql", "select 'Café' as name", "--home", tmp_path]
    assert (
        "Café".encode()
        in subprocess.run(command, env=plain, capture_output=True, check=True).stdout
    )
