"""Finding a month's rides in Citi Bike's files, and judging them."""

import io
import shutil
import zipfile
from urllib.parse import quote

import polars as pl
import pytest
from ingesting import ask, judge_file, take
from standin import standin

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.bike_settings import BikeSettings
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import read_receipt, write_receipt
from cityflow_assets.home.settings import Scope, Settings
from cityflow_assets.ingest.discard import discard_raw
from cityflow_assets.sources.bike_files import choose_archives, read_name, unpacked
from cityflow_assets.sources.probe import probe
from cityflow_assets.synthetic import bikes
from cityflow_assets.synthetic.month import generate_month
from cityflow_assets.synthetic.schematic import write_schematic
from cityflow_assets.synthetic.truth import read_truth

NEW = (
    "ride_id,rideable_type,started_at,ended_at,start_station_name,start_station_id,"
    "end_station_name,end_station_id,start_lat,start_lng,end_lat,end_lng,member_casual\n"
)
OLD = (
    "Trip Duration,Start Time,Stop Time,Start Station ID,Start Station Name,"
    "Start Station Latitude,Start Station Longitude,End Station ID,End Station Name,"
    "End Station Latitude,End Station Longitude,Bike ID,User Type,Birth Year,Gender\n"
)


def ride(name="A", start="2020-03-15 08:00:00", end="2020-03-15 08:10:00", station="5379.10"):
    return f"{name},classic_bike,{start},{end},Pier,{station},Park,JC1,40.75,-73.98,40.72,-74.04,member\n"


def old_ride(born="1980"):
    times = "3/15/2020 9:00,3/15/2020 9:10"
    return f"615,{times},72,Pier,40.75,-73.98,3186.0,Park,40.72,-74.04,7,Customer,{born},2\n"


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, zipped(content) if isinstance(content, dict) else content)
    return packed.getvalue()


def save(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        packed = zipped(content) if isinstance(content, dict) else content
        (folder / name).write_bytes(packed if isinstance(packed, bytes) else packed.encode())
    return [folder / name for name in files]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("202401-citibike-tripdata.zip", (False, "2024-01", 1, None)),
        ("JC-202207-citbike-tripdata.csv.zip", (True, "2022-07", 1, None)),
        ("JC-201708 citibike-tripdata.csv.zip", (True, "2017-08", 1, None)),
        ("2013-07 - Citi Bike trip data.csv", (False, "2013-07", 1, None)),
        ("202405-citibike-tripdata_3.CSV", (False, "2024-05", 1, 3)),
        ("201704-citibike-tripdata.csv_2.csv", (False, "2017-04", 1, 2)),
        ("202604-citibike-tripdata-part2.csv", (False, "2026-04", 1, 2)),
        ("202405-citibike-tripdata (1).csv", (False, "2024-05", 1, None)),
        ("2019-citibike-tripdata.zip", (False, "2019-01", 12, None)),
        ("201307-201402-citibike-tripdata.zip", (False, "2013-07", 8, None)),
        ("__MACOSX/._202401-citibike-tripdata.csv", None),
        ("citibike_station_status_2024-03.zip", None),
        ("green_tripdata_2024-01.csv", None),
        ("index.html", None),
    ],
)
def test_names(name, expected):
    it = read_name(name)
    assert (it and (it.is_jersey, it.months[0], len(it.months), it.part)) == expected


def test_a_listing_prefers_a_months_own_file():
    names = ["2023-citibike.zip", "202312-citibike.zip", "JC-202311-citibike.csv.zip"]
    chosen = choose_archives(names)
    assert (chosen["2023-11"], chosen["2023-12"]) == ([names[0], names[2]], [names[1]])


YEAR, MONTH = "2020-citibike-tripdata", "202003-citibike-tripdata"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        pytest.param(
            {
                f"JC-{MONTH}.csv.zip": {"rides.csv": "J", "__MACOSX/._rides.csv": "junk"},
                f"{YEAR}.zip": {
                    f"{YEAR}/{MONTH}.zip": {f"{MONTH}_{n}.csv": f"{n} " for n in range(11, 0, -1)},
                    f"{YEAR}/202004-citibike-tripdata.zip": "not opened",
                },
            },
            "1 2 3 4 5 6 7 8 9 10 11 J",
            id="nested parts, then Jersey City",
        ),
        pytest.param(
            {
                f"{YEAR}.zip": {
                    f"3_March/{MONTH}_1.csv": "a",
                    f"3_March/{MONTH}_2.csv": "b",
                    f"{MONTH}.csv": "whole",
                }
            },
            "whole",
            id="a month held twice",
        ),
        pytest.param(
            {f"{MONTH}.zip": {f"{MONTH}.csv": "a"}, f"{MONTH}.csv": "a"}, "a", id="unzipped beside"
        ),
        pytest.param({f"{MONTH}.csv": "a", f"{MONTH}_2.csv": "b"}, "ab", id="part 1 unnumbered"),
    ],
)
def test_each_ride_file_is_read_once(tmp_path, files, expected):
    parts = unpacked(save(tmp_path, files), "2020-03", tmp_path / "scratch")
    assert "".join(path.read_text() for path in parts) == expected


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({f"{MONTH}.zip": {f"{MONTH}.csv": "a"}, f"{MONTH}.csv": "b"}, "different files"),
        ({f"{MONTH}.zip": {"one.csv": "a", "other.csv": "b"}}, "different files"),
        ({f"{MONTH}_1.csv": "a", f"{MONTH}_3.csv": "c"}, "part 2 is missing"),
        ({f"{MONTH}.zip": zipped({f"{MONTH}.csv": "a"})[:-9]}, "cannot be read as a zip"),
        ({f"{MONTH}.zip": {"README.txt": "a"}}, "no CSV file for 2020-03"),
        ({f"{MONTH}.zip": {"a.zip": {"b.zip": {"c.zip": {"d.csv": "a"}}}}}, "nested over 3"),
    ],
)
def test_a_doubtful_month_is_refused(tmp_path, files, cause):
    with pytest.raises(CityflowError, match=cause):
        list(unpacked(save(tmp_path, files), "2020-03", tmp_path / "scratch"))


def test_a_zip_that_expands_beyond_reason_is_refused_unopened(tmp_path):
    paths = save(tmp_path, {f"{MONTH}.zip": {f"{MONTH}.csv": bytes(101 * 10**6)}})
    with pytest.raises(CityflowError, match="100 times its packed size"):
        list(unpacked(paths, "2020-03", tmp_path / "scratch"))
    assert not (tmp_path / "scratch").exists()


def test_the_rules_for_bikes(tmp_path):
    rides = [
        ride(),
        ride(),
        ride("B", station="5379.1"),
        ride("C", "2020-02-29 23:55:00", "2020-03-01 00:05:00"),
        ride("D", "2020-03-31 23:55:00", "2020-04-01 00:05:00"),
        ride("E", "2020-02-29 23:00:00", "2020-02-29 23:10:00"),
        ride("F", "1970-01-01 00:00:00"),
        ride("G", "2020-03-08 01:55:00", "2020-03-08 03:05:00"),
        ride("H", end="2020-03-16 09:00:00", station=""),
        "I,classic_bike\n",
    ]
    [path] = save(tmp_path, {f"{MONTH}.csv": NEW + "".join(rides) + "".join(map(ride, "JKLMNO"))})
    judged = judge_file(path, "2020-03", "citibike")
    assert judged.rules == {1: "duplicate", 5: "outside_month", 6: "outside_month", 9: "unreadable"}
    assert judged.flags == {8: ["duration_invalid"]}
    assert judged.trips.select("ride_id", "start_station_id", "duration_seconds").rows()[:6] == [
        ("A", "5379.10", 600),
        ("B", "5379.10", 600),
        ("C", "5379.10", 600),
        ("D", "5379.10", 600),
        ("G", "5379.10", 600),
        ("H", None, None),
    ]
    assert not [it for it in judged.trips.columns if it.endswith(("_usd", "_miles"))]


def test_parts_of_one_month_may_differ_in_layout(tmp_path):
    members = {f"{MONTH}.csv": NEW + ride(), f"JC-{MONTH}.csv": OLD + old_ride() + old_ride(r"\N")}
    [path] = save(tmp_path, {f"{MONTH}.zip": members})
    judged = judge_file(path, "2020-03", "citibike")
    names = "source_row duration_seconds end_station_id rider_type bike_type birth_year gender"
    assert judged.trips.select(names.split()).rows() == [
        (0, 600, "JC1", "member", "classic", None, None),
        (1, 615, "3186", "casual", None, 1980, "female"),
        (2, 615, "3186", "casual", None, None, "female"),
    ]
    assert judged.match.layout == "citibike+citibike_2013"


def test_a_spreadsheets_save_gives_the_same_rides(tmp_path):
    clean = OLD + old_ride()
    european = "Rides\n\n" + clean.upper().replace(",", ";").replace(".", ",") + ";;;\n"
    paths = save(tmp_path, {f"{MONTH}.csv": clean, f"JC-{MONTH}.csv": european})
    ours, theirs = (judge_file(it, "2020-03", "citibike").trips for it in paths)
    assert ours.with_columns(pl.col("^.*_name$").str.to_uppercase()).equals(theirs)


def test_the_sample_that_lost_its_dates_is_refused(real_data):
    path = real_data / "samples" / "JC-202001-citibike-tripdata.csv"
    with pytest.raises(CityflowError, match=r"line 2 has .*: a spreadsheet has dropped the date"):
        judge_file(path, "2020-01", "citibike")


@pytest.mark.parametrize("month", ["2016-11", "2024-03", "2024-11"])
def test_a_generated_month_holds_what_it_says(tmp_path, monkeypatch, month):
    monkeypatch.setattr(bikes, "PART_ROWS", 4000)
    write_schematic(tmp_path)
    path = generate_month("citibike", month, tmp_path, tmp_path, 0.005)
    truth, judged = read_truth(path), judge_file(path, month, "citibike")
    assert len(zipfile.ZipFile(path).namelist()) > 1
    assert judged.audit.source.rows == truth.rows
    for tallies, planted in (
        (judged.audit.quarantined, truth.quarantined),
        (judged.audit.flags, truth.flags),
    ):
        assert {k: it.rows for k, it in tallies.items()} == {k: n for k, n in planted.items() if n}
    assert not judged.match.unknown
    again = generate_month("citibike", month, tmp_path / "again", tmp_path, 0.005)
    assert again.read_bytes() == path.read_bytes()


def test_generated_rides_stay_marked_out_of_their_zip(tmp_path):
    write_schematic(source := tmp_path / "source")
    shutil.unpack_archive(generate_month("citibike", "2024-03", tmp_path, source, 0.0002), source)
    [build] = take(Home(tmp_path / "home"), source=source).values()
    assert build.synthetic
    save(source, {"JC-202403-citibike-tripdata.csv": NEW + ride().replace("2020", "2024")})
    with pytest.raises(CityflowError, match="generated, and some real"):
        take(Home(tmp_path / "home"))


def test_deleting_one_of_a_months_files_deletes_no_rides(tmp_path, real_data):
    home, source = Home(tmp_path / "home"), tmp_path / "source"
    _, jersey = save(source, {f"{MONTH}.csv": NEW + ride(), f"JC-{MONTH}.csv": NEW + ride("J")})
    [build] = take(home, source=source, zones=real_data / "tlc").values()
    jersey.unlink()
    assert (build.audit.clean.rows, ask(home)[0]) == (2, [])


def listing(files, token=None):
    entries = "".join(
        f"<Contents><Key>{name}</Key><ETag>{hash(body)}</ETag><Size>{len(body)}</Size></Contents>"
        for name, body in files.items()
    )
    more = f"<IsTruncated>true</IsTruncated><NextContinuationToken>{token}</NextContinuationToken>"
    space = "http://s3.amazonaws.com/doc/2006-03-01/"
    return f'<ListBucketResult xmlns="{space}">{entries}{more * bool(token)}</ListBucketResult>'


def test_the_bucket_is_listed_and_each_file_is_downloaded_once(tmp_path, real_data):
    def rides(month, *names):
        return NEW + "".join(map(ride, names)).replace("2020-03", month)

    def publish(**jersey):
        pages = [{f"{YEAR}.zip": year}, {"JC-202003 citbike.csv.zip": zipped(jersey)}]
        host.files = {f"/b/{quote(k)}": body for page in pages for k, body in page.items()}
        host.files["/b/?list-type=2"] = listing(pages[0], "a/b+c").encode()
        host.files["/b/?list-type=2&continuation-token=a%2Fb%2Bc"] = listing(pages[1]).encode()

    year = zipped(
        {f"2020{m}-citibike.zip": {"part1.csv": rides(f"2020-{m}", "A")} for m in ("03", "04")}
    )
    home = Home(tmp_path / "home")
    home.create()
    with standin() as host:
        publish(**{"a.csv": rides("2020-03", "J")})
        Settings(backoff_seconds=[0]).save(home)
        host.faults[f"{YEAR}.zip"] = ["dropped"]
        given = {"source": f"{host.url}/b", "zones": real_data / "tlc"}
        with pytest.raises(CityflowError, match="has no trip files"):
            ask(home, ["2020-03"], **given)
        assert not [name for name, _ in host.requests if "list-type" in name]

        builds = take(home, ["2020-03", "2020-04"], ["citibike"], **given)
        assert [it.audit.clean.rows for it in builds.values()] == [2, 1]
        assert [it for it in host.requests if it[0] == f"{YEAR}.zip" and not it[1]] == [
            (f"{YEAR}.zip", None)
        ]
        assert ask(home, ["2020-03", "2020-04"])[0] == []

        publish(**{"a.csv": rides("2020-03", "J", "K")})
        [march] = take(home, ["2020-03", "2020-04"]).values()
        assert march.audit.clean.rows == 3

        host.faults["?list-type=2"] = ["200 html", "503"]
        with pytest.raises(CityflowError, match="blocked"):
            ask(home, ["2020-03"])

    for build, left in ((march, [f"{YEAR}.zip"]), (builds["citibike", "2020-04"], [])):
        receipt = read_receipt(home, "citibike", build.month)
        write_receipt(home, receipt.model_copy(update={"committed": build}))
        discard_raw(home, build)
        assert [path.name for path in home.raw.rglob("*.zip")] == left


def test_the_tlc_source_takes_bikes_from_the_bucket_in_the_settings(tmp_path, real_data):
    home = Home(tmp_path / "home")
    home.create()
    with standin() as host:
        files = {f"2024{m:02}-citibike.zip": b"" for m in range(1, 13)} | {f"{YEAR}.zip": b""}
        host.files["/?list-type=2"] = listing(files).encode()
        Settings(bikes=BikeSettings(archive_url=host.url)).save(home)
        keys, _ = ask(home, services=["citibike"], source="tlc", zones=real_data / "tlc")
    assert keys == [("citibike", f"2024-{m:02}") for m in range(1, 13)]


def test_probe_reads_the_headers_of_the_buckets_zips(tmp_path):
    files = {
        f"{MONTH}.zip": zipped({"a.csv": NEW + ride()}),
        f"JC-{MONTH}.zip": zipped({"a.csv": OLD}),
    }
    with standin() as host:
        host.files = {f"/{name}": body for name, body in files.items()}
        host.files["/?list-type=2"] = listing(files).encode()
        found = probe(Home(tmp_path), Settings(source=host.url), Scope(["citibike"], ["2020-03"]))
    assert [(it.month, it.layout) for it in found] == [
        ("2020-03", "citibike"),
        ("2020-03", "citibike_2013"),
    ]
    assert host.downloads() == ["?list-type=2"]
