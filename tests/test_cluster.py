"""A backfill on two workers, with real Redis and Postgres, outlives the death of one of them."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import dagster as dg
import psutil
import pytest
from daemons import dev, running
from homes import FEBRUARY, JANUARY, fingerprint, free_port, run, wait_for
from support import COMMAND

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.defs.cluster import POSTGRES, REDIS, require_cluster
from cityflow_assets.defs.instance import open_instance
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import current_release
from cityflow_assets.home.settings import Settings

pytestmark = pytest.mark.slow


def servers_answer():
    with suppress(CityflowError):
        require_cluster()
        return True


@pytest.fixture
def servers(monkeypatch):
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not initdb or not shutil.which("redis-server"):
        pytest.skip("install Redis and Postgres to test a cluster")
    postgres, redis = free_port(), free_port()
    monkeypatch.setenv(POSTGRES, f"postgresql://cityflow@127.0.0.1:{postgres}/postgres")
    monkeypatch.setenv(REDIS, f"redis://127.0.0.1:{redis}")
    with tempfile.TemporaryDirectory() as data:
        options = {"cwd": data, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # Postgres refuses to run as root.
            shutil.chown(data, "nobody")
            options["user"] = "nobody"
        create = [initdb, "--no-sync", "-A", "trust", "-U", "cityflow", "-E", "UTF8", "--no-locale"]
        subprocess.run([*create, "db"], check=True, **options)
        serve = [Path(initdb).resolve().with_name("postgres"), "-D", "db", "-F", "-k", data]
        with (
            running([*serve, "-h", "127.0.0.1", "-p", postgres], **options) as database,
            running(
                ["redis-server", "--bind", "127.0.0.1", "--port", redis, "--save", ""], **options
            ),
        ):
            wait_for(servers_answer, "Redis and Postgres")
            yield
            database.send_signal(signal.SIGQUIT)
            database.wait(600)


def worker_in_month(workers, home):
    """The worker that holds February's lock."""
    lock = str(home.root / "locks" / FEBRUARY)
    for worker in workers:
        for child in psutil.Process(worker.pid).children():
            if any(file.path == lock for file in child.open_files()):
                return worker
    return None


def test_a_cluster_that_loses_a_worker_builds_the_same_warehouse(small, servers, tmp_path):
    home = Home(tmp_path / "shared")
    home.create()
    Settings(source=str(small.source)).save(home)
    with ExitStack() as stack:
        ui = stack.enter_context(dev(home, "--cluster"))
        command = [*COMMAND, "worker", "--slots", 1, "--home", home.root]
        workers = [stack.enter_context(running(command)) for _ in range(2)]
        # Each ingest needs this lock between writing its files and committing them.
        with home.lock("kind"):
            ui.backfill([JANUARY, FEBRUARY])
            for month in (JANUARY, FEBRUARY):
                folder = home.root / "staging" / month
                wait_for(lambda it=folder: any(it.glob("*.parquet")), f"a worker in {month}")
            os.killpg(worker_in_month(workers, home).pid, signal.SIGKILL)
        wait_for(lambda: current_release(home), "the release")
        with open_instance(home, cluster=True) as instance:
            runs = instance.get_runs(dg.RunsFilter(tags={"dagster/partition": FEBRUARY}))
    assert fingerprint(home) == small.finished
    retried, killed = runs
    assert (killed.is_failure, retried.is_success) == (True, True)
    assert retried.parent_run_id == killed.run_id
    assert all("dagster-celery/task_id" in it.tags for it in runs)
    run("verify", "--home", home.root)


def test_a_server_that_does_not_answer_is_named_without_its_password(monkeypatch):
    monkeypatch.setenv(POSTGRES, f"postgresql://me:secret@127.0.0.1:{free_port()}/db")
    monkeypatch.setenv(REDIS, f"redis://127.0.0.1:{free_port()}")
    with pytest.raises(CityflowError, match=f"{POSTGRES} cannot be used") as caught:
        require_cluster()
    assert "secret" not in str(caught.value)
