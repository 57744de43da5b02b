"""The poller against a loopback feed, and departures from the levels that it keeps."""

import gzip
import json
import os
import threading
import zipfile
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import dagster as dg
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cityflow_assets.bikes import departures, gbfs, snapshots
from cityflow_assets.bikes.files import LOCK, BikeFiles
from cityflow_assets.bikes.poller import poll
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.defs.bike_assets import bike_assets, poll_schedule
from cityflow_assets.defs.jobs import POLL_JOB
from cityflow_assets.home.bike_settings import BikeSettings
from cityflow_assets.home.paths import Home
from cityflow_assets.home.settings import Settings

# Five minutes before a midnight in UTC, where both the hour's and the day's files change.
START = 1_710_287_700


def stamp(minute, version=2):
    seconds = START + 60 * minute
    return datetime.fromtimestamp(seconds, UTC).isoformat() if version == 3 else seconds


def status(minute, level, version=2, reported=None, disabled=0, **more):
    """A snapshot of the dock under test, beside one that never changes."""
    kind = "vehicles" if version == 3 else "bikes"

    def dock(name, bikes, broken, at):
        return {
            "station_id": name,
            f"num_{kind}_available": bikes,
            f"num_{kind}_disabled": broken,
            "num_docks_available": 9,
            "is_installed": True if version == 3 else 1,
            "is_renting": True if version == 3 else 1,
            "last_reported": stamp(at, version),
        }

    tested = dock("a", level, disabled, minute if reported is None else reported) | more
    docks = [tested, dock("b", 7, 0, minute)] if level is not None else [dock("b", 7, 0, minute)]
    return {"last_updated": stamp(minute, version), "data": {"stations": docks}}


class Feed(BaseHTTPRequestHandler):
    def do_GET(self):
        answer = self.server.documents.get(self.path, 404)
        if callable(answer):
            answer(self)
        elif isinstance(answer, int):
            self.send_error(answer)
        else:
            body = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Live:
    def __init__(self, home, server, version):
        self.home, self.files, self.version = home, BikeFiles(home), version
        self.documents = server.documents = {}
        self.url = f"http://127.0.0.1:{server.server_port}"
        names = ("station_information", "station_status")
        feeds = {"feeds": [{"name": it, "url": f"{self.url}/{it}"} for it in names]}
        self.documents["/gbfs.json"] = {"data": feeds if version == 3 else {"fr": feeds}}

        def text(it):
            return [{"text": it, "language": "en"}] if version == 3 else it

        dock = {"station_id": "a", "short_name": text("5379.10"), "name": text("Pier")}
        listed = [dock | {"lat": 40.7, "lon": -74.0, "capacity": 30}]
        self.documents["/station_information"] = {"data": {"stations": listed}}
        home.create()
        self.configure()

    def configure(self, **knobs):
        knobs = {"feed_url": f"{self.url}/gbfs.json", **knobs}
        Settings(bikes=BikeSettings(**knobs)).save(self.home)

    def show(self, minute, level, **more):
        self.documents["/station_status"] = status(minute, level, self.version, **more)

    def tick(self, minute, level, **more):
        self.show(minute, level, **more)
        return poll(self.home)


def total(files):
    days = departures.by_day(files, departures.watched(files))
    return sum(day["departures"].sum() for day in days)


@pytest.fixture(params=[2, 3], ids=["gbfs2", "gbfs3"])
def live(request, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Feed) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Live(Home(tmp_path / "home"), server, request.param)
        server.shutdown()


def test_falls_become_departures_once(live):
    levels = [10, 8, 8, 11, 10, 9, 7]
    assert [live.tick(*it).departures for it in enumerate(levels)] == [0, 2, 0, 0, 1, 1, 2]
    assert poll(live.home).skipped
    assert departures.derive(live.files, BikeSettings(), since=0) == 0
    assert total(live.files) == 6
    assert pl.read_parquet(live.files.stations).rows() == [("a", "5379.10", "Pier", 40.7, -74, 30)]


@pytest.mark.parametrize(
    ("ticks", "expected"),
    [
        pytest.param([(0, 10), (4, 7)], 3, id="missed ticks are caught up"),
        pytest.param([(0, 10), (0, 6), (1, 10)], 0, id="repeated"),
        pytest.param([(0, 10), (2, 10), (1, 13), (3, 10)], 0, id="out of order"),
        pytest.param([(0, 10), (200, 4), (201, 3)], 1, id="outage"),
        pytest.param([(0, 30), (1, 12), (2, 11)], 1, id="truck"),
        pytest.param([(0, 30), (20, 18)], 12, id="a slow poll allows a larger fall"),
        pytest.param([(0, 10), (1, 8, {"disabled": 2})], 0, id="bikes marked broken"),
        pytest.param([(0, 10), (1, 8, {"reported": -90}), (2, 7)], 0, id="stale dock"),
        pytest.param([(0, 9), (1, 9), (2, 11, {"reported": -1}), (3, 9)], 0, id="cached dock"),
        pytest.param([(0, 10), (1, 8, {"is_renting": 0}), (2, 7)], 0, id="closed dock"),
        pytest.param([(0, 4), (1, 0, {"num_docks_available": 0}), (2, 4)], 0, id="blank dock"),
        pytest.param([(0, 4), (1, None), (2, 2), (3, 1)], 1, id="absent dock"),
    ],
)
def test_only_real_falls_are_rides(live, ticks, expected):
    for minute, level, *more in ticks:
        live.tick(minute, level, **(more[0] if more else {}))
    assert total(live.files) == expected


def test_a_dock_that_never_reported_makes_no_rides(live):
    never = stamp((86_400 - START) // 60, live.version)
    live.tick(0, 5, last_reported=never)
    assert live.tick(1, 3, last_reported=never).departures == 0


def test_a_removed_station_keeps_its_place(live):
    live.tick(0, 5)
    live.documents["/station_information"]["data"]["stations"][0]["station_id"] = "b"
    os.utime(live.files.stations, (0, 0))
    live.tick(1, 4)
    kept = pl.read_parquet(live.files.stations).select("feed_id", "capacity")
    assert kept.rows() == [("b", 30), ("a", 0)]


def cut_off(handler):
    handler.wfile.write(b'HTTP/1.0 200 OK\r\nContent-Length: 999\r\n\r\n{"data"')


def test_a_failing_feed_is_named_and_loses_nothing(live):
    live.tick(0, 10)
    for answer, cause in [
        (503, "HTTP 503"),
        (b"<html>Just a moment</html>", "not JSON"),
        (cut_off, "cannot be read"),
        ({"data": {"stations": []}}, "no dock levels"),
        (status(1, "many", live.version), "wrong kind"),
        (status(10**8, 9, live.version), "in the future"),
    ]:
        live.documents["/station_status"] = answer
        with pytest.raises(CityflowError, match=cause):
            poll(live.home)
    assert live.tick(7, 6).departures == 4


def test_a_silent_or_absent_feed_ends_the_poll(live):
    release = threading.Event()
    live.documents["/gbfs.json"] = lambda handler: release.wait(60)
    live.configure(poll_timeout_seconds=0.1)
    with pytest.raises(CityflowError, match="did not answer in time"):
        poll(live.home)
    release.set()
    live.configure()
    live.documents["/gbfs.json"] = {"data": {"feeds": []}}
    with pytest.raises(CityflowError, match="lacks 'station_information'"):
        poll(live.home)


def test_a_crash_before_the_mark_moves_doubles_nothing(live):
    live.tick(0, 10)
    live.tick(1, 9)
    before = live.files.watched.read_bytes()
    live.tick(2, 7)
    live.files.watched.write_bytes(before)
    assert total(live.files) == 1
    live.tick(3, 6)
    assert total(live.files) == 4


def test_old_snapshots_go_and_their_departures_stay(live):
    live.configure(retention_days=1)
    for minute, level in [(0, 10), (1, 8), (600, 8), (1600, 5), (1601, 4)]:
        live.tick(minute, level)
    kept = snapshots.read([*snapshots.hours(live.files).values()])["seen"].unique().sort()
    assert kept.to_list() == [stamp(600), stamp(1600), stamp(1601)]
    assert total(live.files) == 3


def test_the_schedule_is_off_and_never_queues(live, monkeypatch):
    schedule = poll_schedule(live.home)
    definitions = dg.Definitions(
        bike_assets(live.home),
        [schedule],
        jobs=[dg.define_asset_job(POLL_JOB, ["bike_snapshots", "bike_departures"])],
    )
    job = definitions.resolve_job_def(POLL_JOB)
    assert schedule.default_status == dg.DefaultScheduleStatus.STOPPED
    assert schedule.cron_schedule == "* * * * *"
    with dg.instance_for_test() as instance:
        live.tick(0, 10)
        live.show(1, 7)
        assert job.execute_in_process(instance=instance).success
        assert total(live.files) == 3
        assert isinstance(schedule(dg.build_schedule_context(instance)), dg.RunRequest)
        monkeypatch.setattr("cityflow_assets.defs.bike_assets.KEPT_POLLS", 1)
        latest = instance.create_run_for_job(job, status=dg.DagsterRunStatus.FAILURE)
        schedule(dg.build_schedule_context(instance))
        assert instance.get_run_ids() == [latest.run_id]
        instance.create_run_for_job(job, status=dg.DagsterRunStatus.STARTED)
        assert isinstance(schedule(dg.build_schedule_context(instance)), dg.SkipReason)
    with live.home.lock(LOCK):
        assert "Another poll" in live.tick(2, 1).skipped


def load(files, source):
    loaded = snapshots.load(files, source)
    departures.derive(files, BikeSettings(), min(loaded.times))
    return loaded


def test_saved_snapshots_load_alike_from_a_folder_and_a_zip(tmp_path):
    saved = {f"{9 - n}.json": json.dumps(status(3 * n, 20 - n)).encode() for n in range(6)}
    saved["7.json.gz"] = gzip.compress(saved.pop("7.json"))
    saved |= {"cut.json": b'{"data": {"st', "._9.json": b"\0", "gbfs.json": b'{"data": {}}'}
    (tmp_path / "folder").mkdir()
    with zipfile.ZipFile(tmp_path / "saved.zip", "w") as archive:
        for name, body in saved.items():
            archive.writestr(name, body)
            (tmp_path / "folder" / name).write_bytes(body)
    for source in ("folder", "saved.zip"):
        files = BikeFiles(Home(tmp_path / f"home-{source}"))
        for _ in range(2):
            loaded = load(files, tmp_path / source)
            assert (len(loaded.times), len(loaded.problems), total(files)) == (6, 1, 5)
    with pytest.raises(CityflowError, match="no station_status"):
        load(files, tmp_path / "home-folder")


def readings(minute, level):
    return gbfs.read_status(json.dumps(status(minute, level)).encode(), "it")


def test_a_frozen_feed_is_an_outage_however_it_is_stamped():
    frozen = [
        readings(minute, 9).with_columns(reported=pl.lit(START, pl.Int64))
        for minute in range(0, 240, 10)
    ]
    intervals, falls = departures.find_falls(pl.concat([*frozen, readings(240, 5)]), BikeSettings())
    assert intervals["until"].max() == stamp(30)
    assert falls.is_empty()


@settings(max_examples=15)
@given(st.lists(st.integers(0, 5), min_size=2, max_size=12), st.randoms())
def test_no_order_of_arrival_counts_a_moment_twice(tmp_path_factory, levels, random):
    files = BikeFiles(Home(tmp_path_factory.mktemp("home")))
    ticks = [*enumerate(levels)] * 2
    random.shuffle(ticks)
    for minute, level in ticks:
        snapshots.keep(files, readings(minute, level))
        departures.derive(files, BikeSettings(), stamp(minute))
    since, until = departures.watched(files).get_columns()
    assert since[1:].to_list() == until[:-1].to_list()
    assert (since[0], until[-1]) == (stamp(0), stamp(len(levels) - 1))
    ends = [levels[(it - START) // 60] for it in (since[0], *until)]
    assert total(files) == sum(max(a - b, 0) for a, b in pairwise(ends))
