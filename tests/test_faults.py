"""Whatever befalls a build, readers see whole releases, and the next build finishes the job."""

import os
import re
import shutil
import signal
import subprocess
import sys

import dagster as dg
import duckdb
import psutil
import pytest
from forks import backfill, build, build_until
from homes import FEBRUARY, JANUARY, fingerprint, run, wait_for
from starlette.testclient import TestClient
from support import COMMAND, cityflow

from cityflow_assets.defs.instance import open_instance
from cityflow_assets.defs.liveness import UNFINISHED
from cityflow_assets.defs.workers import fork_server
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import current_release
from cityflow_assets.publish.server import build_app

pytestmark = pytest.mark.slow


def start(function, *arguments):
    """A process of its own, without the seconds of imports that a new one costs."""
    process = fork_server().Process(target=function, args=arguments, daemon=True)
    process.start()
    return process


def exit_code(process):
    process.join(600)
    return process.exitcode


def page_files(dashboard):
    """What a page that opens now will go on to ask for."""
    return re.findall(r'"([^"]+\.parquet)"', dashboard.get("/data/manifest.json").text)


def assert_whole(small, opened_before=()):
    assert fingerprint(small.home) in (small.before, small.finished)
    dashboard = browser(small.home)
    files = {*opened_before, *page_files(dashboard)}
    assert files
    assert all(dashboard.get(f"/data/{name}").content.endswith(b"PAR1") for name in files)


def browser(home):
    return TestClient(build_app(home), "http://localhost")


def assert_finishes(small, home=None):
    home = home or small.home
    run("build", "--home", home.root)
    assert fingerprint(home) == small.finished
    assert not list(home.root.glob("staging/*"))
    assert len(list(home.root.glob(f"lake/{FEBRUARY}/**/*"))) == len(
        list(home.root.glob(f"lake/{JANUARY}/**/*"))
    )


def test_kill_9_at_each_stage(small):
    moments = {
        "the fetch's receipt": f"*/receipts/{FEBRUARY}/*.json",
        "between two lake files": "*/lake/*/green-quarantine-*",
        "between two services' rollups": "*/lake/*/yellow-rollup_*",
        "before the swap": "*/current",
        "in the clean-up": "*/releases/*2/manifest.json",
    }
    for moment, path in moments.items():
        event = "open" if "clean-up" in moment else "os.rename"
        process = start(build_until, small.home.root, event, path)
        assert exit_code(process) == -signal.SIGKILL, moment
        assert fingerprint(small.home) == (small.finished if "clean-up" in moment else small.before)
        assert_whole(small)
    assert_finishes(small)
    small.run("verify")
    assert len(list(small.home.releases.iterdir())) == 2
    with open_instance(small.home) as instance:
        killed = instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))
    assert len(killed) <= 1  # The last is noticed by the next build that has work, or the sensor.


def test_ctrl_c_stops_every_process_quietly(small):
    command = [*COMMAND, "build", "--home", small.home.root]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for((small.home.root / "receipts" / FEBRUARY).exists, "the month to start", pause=0.02)
        family = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        said = process.communicate(timeout=600)[1]
    assert process.returncode
    assert said.splitlines()[-1] == "Aborted!"
    assert "Traceback" not in said
    assert family
    wait_for(lambda: not any(map(is_alive, family)), "the workers to end")
    assert_whole(small)
    assert_finishes(small)


def test_ctrl_c_in_a_query_is_quiet_too(tmp_path):
    endless = "select sum(hash(range)) from range(1000000000000000)"
    marker = tmp_path / "started.csv"
    with subprocess.Popen(
        [*COMMAND, "sql", f"copy (select 1) to '{marker}'; {endless}", "--home", tmp_path],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for(marker.exists, "the query to start", pause=0.02)
        process.send_signal(signal.SIGINT)
        try:
            assert process.communicate(timeout=60)[1].strip() == "Aborted!"
        finally:
            process.kill()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root on Linux")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_is_named_and_loses_nothing(small, disk):
    home = Home(disk / "home")
    shutil.copytree(small.home.root, home.root, symlinks=True, ignore=lambda *_: ["dagster"])
    with open_instance(home):
        pass
    released = current_release(home)
    ballast = disk / "ballast"
    for spare in (0, 300_000, 1_200_000):
        ballast.unlink(missing_ok=True)
        ballast.write_bytes(bytes(shutil.disk_usage(disk).free - spare))
        said = disk.parent / "said"
        assert exit_code(start(build, home.root, said)) == 1
        print(said.read_text())
        assert re.search("No space left|disk is full", said.read_text().splitlines()[-1])
        assert current_release(home) == released
    ballast.unlink()
    assert_finishes(small, home)


HOLD = """import duckdb, sys
db = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "read")
if sys.argv[2] == "write":
    db.execute("create table mine as select 42 as answer")
for _ in sys.stdin:
    print(*db.execute("select count(*), sum(hash(it)) from fct_trip as it").fetchall(), flush=True)
"""


def analyst(home, mode):
    command = [sys.executable, "-c", HOLD, home.root / "warehouse.duckdb", mode]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ask(client):
    print(file=client.stdin, flush=True)
    return client.stdout.readline().strip()


def test_two_builds_and_a_backfill_at_once_beside_readers(small, tmp_path):
    with analyst(small.home, "read") as client:
        assert ask(client) == str(small.before["fct_trip"])
        page = page_files(browser(small.home))
        writers = [start(build, small.home.root, tmp_path / name) for name in "ab"]
        writers.append(start(backfill, small.home.root, [FEBRUARY]))
        wait_for(
            lambda: assert_whole(small) or not any(it.is_alive() for it in writers),
            "the builds",
            pause=2,
        )
        assert [it.exitcode for it in writers] == [0, 0, 0]
        assert ask(client) == str(small.before["fct_trip"])
    assert_whole(small, page)
    assert fingerprint(small.home) == small.finished
    # A backfill leaves its release to the sensor or the next build, but no month undone.
    assert "To build" not in small.run("build").stderr
    assert fingerprint(small.home) == small.finished
    small.run("verify")


def test_an_analyst_who_writes_blocks_nothing_and_loses_nothing(small):
    small.withdraw_february()

    def restate(seed):
        small.generate("green", JANUARY, seed)
        small.run("build")

    with analyst(small.home, "write") as client:
        assert ask(client) == str(small.before["fct_trip"])
        restate(1)
        restate(2)
        assert ask(client) == str(small.before["fct_trip"])
        client.kill()  # This leaves its table in a write-ahead log.
    with analyst(small.home, "read") as client:
        assert ask(client) == str(fingerprint(small.home)["fct_trip"])
    (small.home.root / "warehouse.duckdb").unlink()
    assert "warehouse.duckdb is missing" in small.run("verify", fails=True).stderr
    assert "Released" in small.run("build").stdout
    [kept] = small.home.root.glob("kept/*.duckdb")
    assert str(kept) in small.run("status").stdout
    with duckdb.connect(kept) as db:
        assert db.execute("from mine").fetchall() == [(42,)]


def corrupt(path):
    """As a failing disk does it: the size and the modification time stay."""
    before, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_verify_names_damaged_files_and_build_repairs_them(small):
    small.withdraw_february()
    patterns = (
        "lake/*/service=yellow/*/trips-*",
        "lake/*/fhv-rollup_hour-*",
        "lake/*/service=green/*/trips-*",
        "lake/*/fhvhv-rollup_day-*",
        "releases/*/site/data/*.parquet",
    )
    damaged = [next(small.home.root.glob(pattern)) for pattern in patterns]
    for path in damaged[:2]:
        path.unlink()
    for path in damaged[2:]:
        corrupt(path)
    next(small.home.root.glob("lake/dimensions/*")).unlink()

    said = cityflow("verify", "--home", small.home.root, fails=True).stderr
    assert all(
        f"{path.relative_to(small.home.root)} is missing or damaged" in said for path in damaged
    )
    said = small.run("build").stderr
    assert f"green {JANUARY}; yellow {JANUARY} (lake file damaged)" in said
    assert f"fhv {JANUARY}; fhvhv {JANUARY} (rollups out of date)" in said
    small.run("verify")
    assert fingerprint(small.home) == small.before


def test_a_moved_home_is_relinked_without_ingesting(small, tmp_path):
    """As a zip file would move it, with copies in place of its links."""
    small.withdraw_february()
    moved = Home(tmp_path / "100% moved")
    shutil.copytree(small.home.root, moved.root, ignore=lambda *_: ["dagster"])
    shutil.rmtree(small.home.root / "lake")
    assert fingerprint(moved) == small.before
    assert "No month needed building" in run("build", "--home", moved.root).stdout
    assert fingerprint(moved) == small.before
    assert not (moved.root / "kept").exists()
    assert list(tmp_path.iterdir()) == [moved.root]
    run("verify", "--home", moved.root)
