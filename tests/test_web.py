"""Downloads and the monthly refresh, against a loopback stand-in for the TLC's host."""

import os
import shutil
from datetime import datetime

import pytest
from ingesting import ask, frame, green, take
from standin import REFUSALS, standin
from support import cityflow, cityflow_json, query

from cityflow_assets.cli.summary import describe_download
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import shift, span, this_month
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import read_receipt
from cityflow_assets.home.settings import Settings
from cityflow_assets.sources import download
from cityflow_assets.sources.disk import require_room
from cityflow_assets.sources.stage import fetch

JANUARY = "green_tripdata_2024-01.parquet"


@pytest.fixture
def host(real_data, tmp_path):
    with standin() as host:

        def put(service, month, trips=20):
            rows = frame([green(it, datetime.fromisoformat(f"{month}-02")) for it in range(trips)])
            if service == "yellow":
                rows = rows.rename(lambda name: name.replace("lpep", "tpep"))
            rows.write_parquet(path := tmp_path / f"{service}_tripdata_{month}.parquet")
            host.publish(path)

        host.put = put
        host.publish(*(real_data / "tlc").glob("taxi_zone*"))
        put("green", "2024-01")
        yield host


@pytest.fixture
def home(tmp_path):
    home = Home.at(tmp_path / "home")
    home.create()
    Settings(backoff_seconds=[0, 0]).save(home)
    return home


def raw_files(home):
    return sorted(path.name for path in home.raw.glob("[!.]*"))


@pytest.mark.slow
def test_the_refresh_takes_new_republished_and_late_months(host, home):
    def build(*arguments):
        host.requests.clear()
        done = cityflow("build", *arguments, "--home", home.root)
        held = query(home, "select service, month(source_month), clean_rows from mart_source_audit")
        return done, held

    host.put("yellow", "2024-01")
    done, held = build("--source", host.url, "--months", "2024-01..2024-02")
    assert held == [("green", 1, 20), ("yellow", 1, 20)]
    assert "Not in the source: green 2024-02; yellow 2024-02" in done.stderr
    assert "To download:" in done.stderr

    host.put("green", "2024-01", trips=25)
    host.put("green", "2024-02")
    host.put("green", "2024-03")
    del host.files["/trip-data/yellow_tripdata_2024-01.parquet"]
    done, held = build()
    assert held == [("green", 1, 25), ("green", 2, 20), ("green", 3, 20), ("yellow", 1, 20)]
    assert (
        "green 2024-01: +5 trips, +86.75 dollars" in cityflow("status", "--home", home.root).stdout
    )

    host.put("yellow", "2024-02")
    home.root.joinpath("cityflow.toml").open("a").write("keep_raw = false\n")
    done, held = build()
    assert held[-1] == ("yellow", 2, 20)
    assert host.downloads() == ["yellow_tripdata_2024-02.parquet"]
    assert "yellow_tripdata_2024-02.parquet" not in raw_files(home)
    assert "Nothing to do" in build()[0].stdout
    assert host.downloads() == []


def test_a_first_build_takes_the_last_twelve_months_of_each_taxi_service(host, home):
    months = span(shift(this_month(), -16), shift(this_month(), -2))
    for month in months:
        host.put("green", month, 1)
        host.put("yellow", shift(month, -1), 1)
    due, _ = ask(home, source=host.url)
    assert [month for service, month in due if service == "green"] == months[-12:]
    assert len(due) == 24


def test_an_unpublished_month_is_a_quiet_skip(host, home):
    ask(home, ["2024-01"], source=host.url)
    assert fetch(home, "green", "2024-02") is None
    assert read_receipt(home, "green", "2024-02").failure is None


@pytest.mark.parametrize("refusal", [*list(REFUSALS)[1:], "dropped"])
def test_a_refusal_is_retried_then_reported_and_never_saved(host, home, refusal):
    ask(home, ["2024-01"], source=host.url)
    host.faults[JANUARY] = [refusal] * 3
    with pytest.raises(CityflowError, match="was blocked"):
        fetch(home, "green", "2024-01")
    assert read_receipt(home, "green", "2024-01").failure.stage == "fetch"
    assert JANUARY not in raw_files(home)
    assert not any(b"<html" in path.read_bytes() for path in home.raw.iterdir())

    os.utime(home.raw / ".refused", (0, 0))
    host.faults[JANUARY] = [refusal] * 2
    assert take(home)["green", "2024-01"].audit.clean.rows == 20
    assert raw_files(home) == [JANUARY]


def test_a_dropped_download_resumes_where_it_stopped(host, home):
    ask(home, ["2024-01"], source=host.url)
    host.faults[JANUARY] = ["dropped"]
    fetch(home, "green", "2024-01")
    whole = host.files[f"/trip-data/{JANUARY}"]
    assert host.requests[-1] == (JANUARY, f"bytes={len(whole) // 2}-")
    assert (home.raw / JANUARY).read_bytes() == whole


def test_the_start_of_an_older_version_is_not_resumed(host, home):
    _, request = ask(home, ["2024-01"], source=host.url)
    host.faults[JANUARY] = ["dropped"] * 3
    with pytest.raises(CityflowError):
        fetch(home, "green", "2024-01")
    next(home.raw.glob("*.partial")).touch()
    assert describe_download(home, request).startswith("Downloading green 2024-01")
    host.put("green", "2024-01", trips=30)
    assert take(home)["green", "2024-01"].audit.clean.rows == 30


def test_a_corrupt_republication_leaves_the_good_file(host, home):
    take(home, ["2024-01"], source=host.url)
    good = host.files[f"/trip-data/{JANUARY}"]
    host.files[f"/trip-data/{JANUARY}"] = good[:-9]
    with pytest.raises(CityflowError, match="is corrupt: it is cut short"):
        take(home)
    assert [path.read_bytes() for path in home.raw.iterdir()] == [good]


def test_a_cached_file_is_reused_only_while_its_hash_holds(host, home):
    take(home, ["2024-01"], source=host.url)
    good = (home.raw / JANUARY).read_bytes()
    fetch(home, "green", "2024-01")
    assert host.downloads().count(JANUARY) == 1
    (home.raw / JANUARY).write_bytes(good[:99] + b"\xff" + good[100:])
    fetch(home, "green", "2024-01")
    assert host.downloads().count(JANUARY) == 2
    assert (home.raw / JANUARY).read_bytes() == good


def test_a_host_that_refuses_everything_is_not_taken_for_an_empty_one(host, home):
    take(home, ["2024-01"], ["green"], source=host.url)
    host.faults = {
        f"green_tripdata_{it}.parquet": ["403 html"] * 9 for it in span("2024-01", "2024-12")
    }
    host.requests.clear()
    with pytest.raises(CityflowError, match="was blocked"):
        ask(home)
    assert len(host.requests) == 5


def test_a_download_larger_than_the_disk_is_refused(home):
    require_room(home, [1000])
    with pytest.raises(CityflowError, match="ask for fewer months"):
        require_room(home, [shutil.disk_usage(home.root).free])


def test_probe_and_doctor_ask_the_host_and_download_nothing(host, home):
    host.put("green", "2024-02", trips=7)
    found = cityflow_json("probe", host.url, "--months", "2024-01..2024-03", "--home", home.root)
    assert [(it["month"], it["layout"], it["rows"]) for it in found] == [
        ("2024-01", "green_zones", 20),
        ("2024-02", "green_zones", 7),
    ]
    host.faults["taxi_zone_lookup.csv"] = ["202 challenge"]
    doctor = cityflow("doctor", "--source", host.url, "--home", home.root, fails=True).stdout
    assert "a challenge page" in doctor
    assert "answers" in cityflow("doctor", "--source", host.url, "--home", home.root).stdout
    assert host.downloads() == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("endless", "answered with over 1,000,000 bytes"),
        ("dripping body", "under 5,000 bytes a second"),
        ("dripping headers", "stopped answering"),
    ],
)
def test_an_answer_that_never_ends_is_given_up(host, tmp_path, monkeypatch, fault, cause):
    monkeypatch.setattr(download, "MAX_BYTES", 10**6)
    host.faults[JANUARY] = [fault]
    url, unknown = f"{host.url}/trip-data/{JANUARY}", download.Remote(None, None)
    with (
        download.open_client(Settings(timeout_seconds=0.5)) as client,
        pytest.raises(CityflowError, match=cause),
    ):
        download.download(client, url, unknown, tmp_path / "partial")


def test_downloads_go_through_the_proxy_that_the_environment_names(host, monkeypatch):
    with standin() as proxy:
        proxy.files[f"{host.url}/a"] = b"by proxy"
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        with download.open_client(Settings()) as client:
            assert download.read_document(client, f"{host.url}/a") == b"by proxy"
    monkeypatch.setenv("http_proxy", "nonsense://")
    with pytest.raises(CityflowError, match="not the address of a proxy"):
        download.open_client(Settings())


@pytest.mark.parametrize("url", ["http://", "http://[oops", "http://127.0.0.1:port", "http://a..b"])
def test_a_malformed_url_gets_one_sentence(home, url):
    with pytest.raises(CityflowError, match="Invalid option: source"):
        ask(home, source=url)


def test_a_download_sets_a_users_file_of_the_same_name_aside(host, home):
    home.raw.mkdir()
    (home.raw / JANUARY).write_text("mine")
    take(home, ["2024-01"], source=host.url)
    assert [it.read_text() for it in home.root.glob("kept/*")] == ["mine"]


def test_a_source_written_into_the_settings_takes_the_usual_services(host, home):
    Settings(source=host.url, months="2024-01").save(home)
    assert ask(home)[0] == [("green", "2024-01")]
