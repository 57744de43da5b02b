"""Folders of real files: every layout, exports, bad files, and the TLC's report."""

import csv
import re
import shutil
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
from ingesting import ask, frame, green, judge, take
from support import cityflow, cityflow_json, query

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import parse_months
from cityflow_assets.home.paths import Home
from cityflow_assets.sources.files.layouts import recognise
from cityflow_assets.sources.names import named_month
from cityflow_assets.sources.report import read_report, report_rows
from cityflow_assets.sources.stage import fetch

EXPORT = "2017_Yellow_Taxi_Trip_Data.csv"


@pytest.fixture
def home(tmp_path):
    return Home.at(tmp_path / "home")


@pytest.fixture
def folder(tmp_path, real_data):
    """A source with the zone files in it, and a name that needs quoting everywhere."""
    path = tmp_path / 'it\'s "my" [data] *'
    (path / "2024" / "01").mkdir(parents=True)
    for name in ("taxi_zone_lookup.csv", "taxi_zones.zip"):
        shutil.copyfile(real_data / "tlc" / name, path / name)
    return path


@pytest.fixture(scope="module")
def samples(built_once, real_data):
    return built_once(
        "samples",
        "build",
        "--source",
        real_data / "samples",
        "--zones",
        real_data / "tlc",
        "--services",
        "yellow,green,fhv,fhvhv",
        "--report",
        real_data / "reference" / "data_reports_monthly.csv",
    )


def test_every_sample_builds_and_holds_the_identity(samples, real_data):
    audit = {
        row[0]: row[1:]
        for row in query(
            samples,
            """select source_file, source_rows,
        clean_rows + quarantined_rows, source_usd, clean_usd + withheld_usd + quarantined_usd,
        unknown_columns from mart_source_audit""",
        )
    }
    files = list((real_data / "samples").glob("*_tripdata_*"))
    assert audit.keys() == {path.name for path in files}
    for path in files:
        rows, written_rows, usd, written_usd, unknown = audit[path.name]
        assert (rows, usd, unknown) == (written_rows, written_usd, [])
        if path.suffix == ".csv":
            header, *lines = filter(None, csv.reader(path.read_text().splitlines()))
            assert rows == len(lines)
            totals = [at for at, name in enumerate(header) if re.match(r" ?total_a", name.lower())]
            for at in totals:
                assert float(usd) == pytest.approx(
                    sum(float(line[at]) for line in lines), abs=0.001
                )


def test_old_codes_and_coordinates_are_understood(samples):
    first = """select operator, payment_type, pickup_borough, tip_usd, total_usd::double, zone
        from fct_trip inner join dim_zone on zone_id = pickup_zone_id
        where service = 'yellow' and source_month = '2009-01-01' and source_row = 0"""
    assert query(samples, first) == [("Curb", "cash", "Manhattan", None, 9.4, "Lower East Side")]
    [(placed, payments)] = query(
        samples,
        """select avg((pickup_borough = 'Manhattan')::int),
        list(distinct payment_type order by payment_type)
        from fct_trip where service = 'yellow' and source_month < '2016-01-01'""",
    )
    assert placed > 0.8
    assert "unknown" not in payments


def test_every_official_column_list_has_a_layout(real_data):
    with (real_data / "reference" / "tlc_files.csv").open() as file:
        listed = list(csv.DictReader(file))
    assert len(listed) > 400
    for row in listed:
        match = recognise(row["columns"].split(","), row["file"], row["file"].split("_")[0])
        assert match.unknown == []


def test_app_companies_inside_fhv_and_its_impossible_dropoffs():
    rows = [
        {
            "dispatching_base_num": base,
            "pickup_datetime": datetime(2018, 6, 1, 8),
            "dropOff_datetime": datetime(year, 1, 1),
            "Affiliated_base_number": None,
        }
        for base, year in (("B02510", 1989), ("b02764 ", 3019), ("B00013", 1989))
    ]
    judged = judge(rows, "2018-06")
    assert judged.trips["operator"].to_list() == ["Lyft", "Uber", "Other bases"]
    assert judged.trips["duration_seconds"].null_count() == 3
    assert judged.flags == {1: ["duration_invalid"]}


@pytest.mark.parametrize(
    ("name", "month"),
    [
        ("green_tripdata_2024-01.parquet", "2024-01"),
        ("202401 Green (1).csv", "2024-01"),
        ("2017_Yellow_Taxi_Trip_Data_20240115.csv", None),
        ("yellow_2024-01-15.csv", None),
        ("green_2024-01_2024-03.csv", None),
        ("puYear=2018/puMonth=6/part-00000-tid-202103a.c000.snappy.parquet", "2018-06"),
        ("2021/03/data_0.parquet", "2021-03"),
        ("pickup_date=2021-03-05/trips.parquet", "2021-03"),
        ("2024-05/export.csv", None),
    ],
)
def test_the_month_in_a_name(name, month):
    assert named_month(Path(name)) == month


def test_an_export_is_split_by_month_and_the_rest_is_reported(home, folder, real_data):
    shutil.copyfile(real_data / "samples" / EXPORT, folder / EXPORT)
    with pytest.raises(CityflowError, match="give --months"):
        ask(home, source=folder)
    with (folder / EXPORT).open() as file:
        months = [row["tpep_pickup_datetime"][:2] for row in csv.DictReader(file)]
    builds = take(home, ["2017-03", "2017-04"], source=folder)
    counts = {month: it.audit.source.rows for (_, month), it in builds.items()}
    assert counts == {f"2017-{it}": months.count(it) for it in ("03", "04")}
    trips = pl.read_parquet(builds["yellow", "2017-04"].files["trips"].file(home))
    assert trips.row(0, named=True)["pickup_at"] == datetime(2017, 4, 11, 14, 53)
    assert trips["source_row"][0] == months.index("04")
    due, request = ask(home)
    assert due == []
    assert f"{len(months) - sum(counts.values()):,} of its 22,699 rows outside" in request.notes[0]
    assert take(home, parse_months("2017-03..2017-05")).keys() == {("yellow", "2017-05")}


def test_an_exports_misdated_rows_do_not_displace_a_months_own_file(home, folder):
    rows = [green(it) for it in range(300)]
    rows += [green(lpep_pickup_datetime=None), green(start=datetime(2024, 2, 9))]
    frame(rows).write_parquet(folder / "export.parquet")
    frame([green(it, datetime(2024, 2, 1)) for it in range(7)]).write_csv(
        folder / "rides 2024-02.csv"
    )
    builds = take(home, ["2024-01", "2024-02"], source=folder)
    assert [(it.audit.source.rows, it.audit.quarantined_rows) for it in builds.values()] == [
        (301, 1),
        (7, 0),
    ]
    shutil.rmtree(home.raw)
    assert fetch(home, "green", "2024-01").sha256 == builds["green", "2024-01"].fetched.sha256


def test_a_copy_counts_once_and_two_versions_are_refused(home, folder):
    first, second = folder / "green_2024-01.csv", folder / "2024" / "01" / "GREEN_202401.CSV"
    frame([green()]).write_csv(first)
    shutil.copyfile(first, second)
    assert take(home, source=folder)["green", "2024-01"].audit.clean.rows == 1
    frame([green(), green(1)]).write_csv(second)
    with pytest.raises(CityflowError, match=r"GREEN_202401\.CSV overlap, in 1 trips"):
        take(home)


@pytest.mark.slow
def test_bad_files_fail_alone_each_with_its_cause(home, folder, real_data):
    real = (real_data / "tlc" / "green_tripdata_2024-01.parquet").read_bytes()
    bad = {
        "green_tripdata_2024-02.parquet": (real[:-999], "is cut short"),
        "green_tripdata_2024-03.parquet": (b"", "is empty"),
        "green_tripdata_2024-04.parquet": (b"<html>403</html>", "is a web page"),
        "green_tripdata_2024-05.parquet": (
            real[:9000] + bytes(900_000) + real[909_000:],
            "cannot be read",
        ),
        "green_tripdata_2024-06.csv": (frame([green()])[:0].write_csv().encode(), "has no rows"),
        "yellow_tripdata_2024-01.parquet": (real, "has the columns of a green file"),
    }
    for name, (content, _) in bad.items():
        (folder / name).write_bytes(content)
    frame([green(surprise="x")]).write_csv(folder / "2024" / "01" / "green_tripdata_2024-01.csv")
    failed = cityflow("build", "--source", folder, "--home", home.root, fails=True).stderr
    for name, (_, cause) in bad.items():
        assert f"{name} {cause}" in failed
    assert "unknown column surprise" in failed
    assert query(home, "select count(*) from fct_trip") == [(1,)]
    doctor = cityflow("doctor", "--home", home.root, fails=True).stdout
    assert re.search(r"fail +home .* 6 failed\n +cityflow status gives", doctor)
    problems = {it["file"]: it["problem"] for it in cityflow_json("probe", "--home", home.root)}
    assert "is cut short" in problems["green_tripdata_2024-02.parquet"]


def test_probe_shows_drift_and_makes_no_home(home, real_data):
    found = cityflow_json("probe", real_data / "tlc", "--home", home.root)
    assert sum(it["rows"] for it in found) == 2_879_055
    drift = {it["month"]: it["drift"] for it in found if it["drift"]}
    assert drift["2025-01"] == "+cbd_congestion_fee"
    assert "RatecodeID double to int64" in drift["2023-02"]
    assert not home.root.exists()


def test_green_agrees_with_the_tlcs_report(green_home):
    [(months, trips, farebox)] = query(
        green_home,
        "select count(*), max(abs(trips_gap)), max(abs(farebox_gap)) from mart_tlc_report",
    )
    assert (months, trips < 0.02, farebox < 0.035) == (41, True, True)
    assert "TLC's report" not in cityflow("status", "--home", green_home.root).stdout


def test_a_month_far_from_the_report_is_a_warning(samples, real_data):
    assert query(
        samples, "select max(trips_gap) < -0.9 from mart_tlc_report where service = 'yellow'"
    ) == [(True,)]
    assert "from the TLC's report in trips" in cityflow("status", "--home", samples.root).stdout


def test_the_report_after_a_spreadsheet(tmp_path):
    path = tmp_path / "report.csv"
    path.write_text(
        "Month/Year;License Class;Trips Per Day;Farebox Per Day;Hours\nMay-25;Green;1.746;-;3,8\n"
    )
    [row] = read_report(path)
    assert (str(row["source_month"]), row["trips_per_day"], row["farebox_per_day_usd"]) == (
        "2025-05-01",
        1746,
        None,
    )
    path.unlink()
    assert "cannot be read" in report_rows(str(path))[0]["problem"]
