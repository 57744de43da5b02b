"""A home that a released cityflow really built opens and builds, with its source gone."""

import io
import os
import shutil
import signal
import subprocess
import tarfile
from pathlib import Path

import dagster as dg
import pytest
from forks import build_until
from homes import SCALES, run
from support import COMMAND

from cityflow_assets.defs.instance import open_instance
from cityflow_assets.defs.workers import fork_server
from cityflow_assets.home.paths import Home
from cityflow_assets.synthetic.month import generate_month
from cityflow_assets.synthetic.schematic import write_schematic
from cityflow_assets.warehouse.reading import open_warehouse

pytestmark = pytest.mark.slow

FORMAT_1 = "2b7a78b"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Runs the command of format 1, with today's libraries."""
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(
        ["git", "archive", FORMAT_1], cwd=Path(__file__).parents[1], capture_output=True
    )
    if archive.returncode:
        pytest.skip("the upgrade is tested in a clone with its history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tree:
        tree.extractall(folder, filter="fully_trusted")
    (folder / "cityflow_metrics").symlink_to("metrics")
    environment = os.environ | {"PYTHONPATH": str(folder), "XDG_CACHE_HOME": str(folder)}

    def command(*arguments):
        subprocess.run([*COMMAND, *map(str, arguments)], cwd=folder, env=environment, check=True)

    return command


def rows(home):
    """Every value of every trip, quarantined row, flag and simulated ride, with its column's type."""
    names = (
        "fct_trip",
        "quarantine",
        "flagged",
        "sim_trips",
        "mart_source_audit",
        "mart_null_rates",
    )
    with open_warehouse(home) as (db, _):
        # The rules have changed since, which the audit says.
        columns = "columns(lambda name: name <> 'has_current_rules')"
        found = {name: db.sql(f"select {columns} from {name} order by all") for name in names}
        return {
            name: (it.columns, list(map(str, it.types)), it.fetchall())
            for name, it in found.items()
        }


def test_a_home_of_format_1_answers_at_once_and_converts_itself_under_kills(
    released, real_data, tmp_path
):
    source, home = tmp_path / "source", Home(tmp_path / "home")
    write_schematic(source)
    for service, scale in (SCALES | {"citibike": 0.0003}).items():
        generate_month(service, "2025-03", source, source, scale)
    generate_month("fhv", "2015-06", source, source, 0.001)
    stations = real_data / "citibike" / "station_information.json"
    released("simulate", "--stations", stations, "--days", 1, "--home", home.root)
    released("build", "--source", source, "--home", home.root)
    shutil.rmtree(source)
    before = rows(home)
    assert all(held for *_, held in before.values())
    count = str(len(before["fct_trip"][2]))
    assert count in run("sql", "select count(*) from trips", "--home", home.root).stdout
    assert "fhvhv" in run("metric", "trips", "--by", "service", "--home", home.root).stdout
    run("verify", "--home", home.root)
    run("pin", "before", "--home", home.root)

    for moment in ("*/source_month=2025-03-01/trips-*", "*/receipts/2025-03/green.json"):
        killed = fork_server().Process(target=build_until, args=(home.root, "os.rename", moment))
        killed.start()
        killed.join(600)
        assert killed.exitcode == -signal.SIGKILL
        assert rows(home) == before
    assert "Released" in run("build", "--home", home.root).stdout
    assert rows(home) == before
    assert (home.root / "FORMAT").read_text() == "2\n"
    run("verify", "--home", home.root)
    assert rows(Home(home.root, "before")) == before
    run("verify", "--release", "before", "--home", home.root)
    assert "format 1" in run("diff", "before", "--home", home.root).stdout
    run(
        "export",
        "warehouse",
        tmp_path / "before.duckdb",
        "--release",
        "before",
        "--home",
        home.root,
    )
    with open_instance(home) as instance:
        releases = instance.get_runs(dg.RunsFilter(job_name="publish_release"))
        assert [it.is_success for it in releases] == [True, True]
        assert instance.all_logs(releases[-1].run_id)
    moved = Home(home.root.rename(tmp_path / "moved"), "before")
    assert rows(moved) == before
