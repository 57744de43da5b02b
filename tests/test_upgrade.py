"""A home that a released cityflow really built opens and builds, with its source gone."""

import io
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import dagster as dg
import pytest
from homes import JANUARY, SCALES, fingerprint, run
from support import COMMAND

from cityflow_assets.defs.instance import open_instance
from cityflow_assets.home.paths import Home
from cityflow_assets.synthetic.month import generate_month
from cityflow_assets.synthetic.schematic import write_schematic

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


def test_a_home_of_format_1_answers_at_once_and_builds_with_its_history(released, tmp_path):
    source, home = tmp_path / "source", Home(tmp_path / "home")
    write_schematic(source)
    for service, scale in SCALES.items():
        generate_month(service, JANUARY, source, source, scale)
    released("build", "--source", source, "--home", home.root)
    shutil.rmtree(source)
    before = fingerprint(home)
    assert (
        str(before["fct_trip"][0])
        in run("sql", "select count(*) from trips", "--home", home.root).stdout
    )
    assert str(before["fct_trip"][0]) in run("metric", "trips", "--home", home.root).stdout

    assert "Released" in run("build", "--home", home.root).stdout
    assert fingerprint(home) == before
    run("verify", "--home", home.root)
    with open_instance(home) as instance:
        releases = instance.get_runs(dg.RunsFilter(job_name="publish_release"))
        assert [it.is_success for it in releases] == [True, True]
        assert instance.all_logs(releases[-1].run_id)
