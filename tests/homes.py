"""A small home that tests may break, and the command run in this process, which saves its imports."""

import io
import os
import shutil
import socket
import sys
import time
from concurrent.futures import Future
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import CompletedProcess
from unittest import mock

import pyarrow.parquet as pq
from support import query

from cityflow_assets.cli import main
from cityflow_assets.home.paths import Home
from cityflow_assets.synthetic.month import generate_month
from cityflow_assets.synthetic.schematic import write_schematic
from cityflow_assets.warehouse.project import DBT_OUTPUT, SHIPPED
from cityflow_assets.warehouse.reading import open_warehouse

SCALES = {"yellow": 0.0002, "green": 0.01, "fhv": 0.0003, "fhvhv": 0.00003}
"""Each gives about 500 rows a month."""
JANUARY, FEBRUARY = "2025-01", "2025-02"


class _ThisProcess:
    def submit(self, function, *arguments):
        future = Future()
        future.set_result(function(*arguments))
        return future


@contextmanager
def _no_pool(workers):
    yield _ThisProcess()


def run(*arguments, fails=False):
    """Like `support.cityflow`, with the workers' part done here too. `fails=None` allows either."""
    out, err, code = io.StringIO(), io.StringIO(), 0
    with (
        mock.patch("cityflow_assets.defs.build.worker_pool", _no_pool),
        mock.patch.object(sys, "argv", ["cityflow", *map(str, arguments)]),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            code = stop.code
            if isinstance(code, str):
                print(code, file=err)
    assert fails in (None, bool(code)), out.getvalue() + err.getvalue()
    assert "Traceback" not in err.getvalue(), err.getvalue()
    return CompletedProcess(arguments, int(bool(code)), out.getvalue(), err.getvalue())


def fingerprint(home):
    """Equal for two warehouses with the same rows, in whatever order and files."""
    with open_warehouse(home) as (db, catalogue):
        return {
            name: db.execute(f"select count(*), sum(hash(it)) from {name} as it").fetchall()[0]
            for name in ("fct_trip", "quarantine", "flagged", *catalogue.rollups)
        }


def trips(home):
    """Trips and revenue in each service-month of the release."""
    sql = "select service, strftime(source_month, '%Y-%m'), count(*), sum(total_usd) from fct_trip"
    return {row[:2]: row[2:] for row in query(home, f"{sql} group by all")}


def rewrite(path, change):
    """Replace a Parquet file by `change` of its Arrow table, keeping its metadata."""
    metadata = pq.read_metadata(path).metadata or {}
    kept = {key: value for key, value in metadata.items() if key != b"ARROW:schema"}
    pq.write_table(change(pq.ParquetFile(path).read()).replace_schema_metadata(kept), path)


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def edited_project(folder, files):
    """The environment in which cityflow takes a copy of cityflow_dbt/, with these files, for its own."""
    shutil.copytree(SHIPPED, folder / "cityflow_dbt", ignore=shutil.ignore_patterns(*DBT_OUTPUT))
    write_files(folder / "cityflow_dbt", files)
    # Python looks in the working folder first, which may be the checkout.
    return os.environ | {
        "PYTHONPATH": str(folder),
        "PYTHONSAFEPATH": "1",
        "XDG_CACHE_HOME": str(folder),
    }


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, what, seconds=600, pause=0.2):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(pause)
    return found


@dataclass
class Small:
    """Four services. January is released, and February is in the source and pending."""

    root: Path
    before: dict = field(default_factory=dict)
    finished: dict = field(default_factory=dict)
    """The fingerprints of January alone, and of an undisturbed build of both months."""

    @property
    def home(self):
        return Home(self.root / "now" / "it's a [home]")

    @property
    def source(self):
        return self.root / "now" / "source"

    def file(self, service, month):
        return self.source / f"{service}_tripdata_{month}.parquet"

    def generate(self, service, month, seed=0):
        return generate_month(service, month, self.source, self.source, SCALES[service], seed)

    def run(self, *arguments, fails=False):
        return run(*arguments, "--home", self.home.root, fails=fails)

    def create(self):
        write_schematic(self.source)
        for service in SCALES:
            self.generate(service, JANUARY)
            self.generate(service, FEBRUARY)
        self.run("build", "--source", self.source, "--months", JANUARY)
        self.before = fingerprint(self.home)
        history = shutil.ignore_patterns("dagster")
        shutil.copytree(self.root / "now", self.root / "saved", symlinks=True, ignore=history)
        self.run("build")
        self.finished = fingerprint(self.home)
        return self

    def restore(self):
        """To the same path, as a moved home needs a new release. Dagster's history stays open."""
        shutil.rmtree(self.source, ignore_errors=True)
        for path in self.home.root.iterdir():
            if path.is_symlink() or path.is_file():
                path.unlink()
            elif path.name != "dagster":
                shutil.rmtree(path)
        shutil.copytree(self.root / "saved", self.root / "now", symlinks=True, dirs_exist_ok=True)
        return self

    def withdraw_february(self):
        for service in SCALES:
            self.file(service, FEBRUARY).unlink()
