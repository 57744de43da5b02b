import fcntl
import os
from pathlib import Path

import pytest
from browser import launch, served
from hypothesis import settings
from playwright.sync_api import sync_playwright
from support import cityflow

from cityflow_assets.home.paths import Home
from cityflow_assets.sources.generated import DEMO_SCALE

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

os.environ.pop("CITYFLOW_HOME", None)


def pytest_runtest_makereport(item, call):
    skipped = call.excinfo and call.excinfo.errisinstance(pytest.skip.Exception)
    if skipped and os.environ.get("CITYFLOW_REQUIRE_ALL_TESTS"):
        report = pytest.TestReport.from_item_and_call(item, call)
        report.outcome, report.longrepr = "failed", f"No test may be skipped: {call.excinfo.value}"
        return report
    return None


@pytest.fixture(scope="session")
def real_data():
    """The folder of real TLC and Citi Bike files."""
    if not (folder := os.environ.get("CITYFLOW_TEST_DATA")):
        pytest.skip("set CITYFLOW_TEST_DATA to run the tests on real files")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def built_once(tmp_path_factory):
    """Builds a named home through the CLI, once for all test processes. Tests only read it.

    With CITYFLOW_TEST_HOMES set to a folder, the homes outlive the run and are only brought up to date.
    """
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    shared = Path(os.environ.get("CITYFLOW_TEST_HOMES", shared))

    def build(name, *arguments):
        home = shared / name
        with (shared / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            cityflow(*arguments, "--home", home)
        return Home.at(home)

    return build


@pytest.fixture(scope="session")
def demo_home(built_once):
    """As `cityflow demo` builds it, but from 2022-11, so that it has a yearly season and a placebo."""
    return built_once("demo", "build", "--source", "synthetic", "--scale", DEMO_SCALE)


@pytest.fixture(scope="session")
def green_home(built_once, real_data):
    """All 48 real green months."""
    report = real_data / "reference" / "data_reports_monthly.csv"
    return built_once("green", "build", "--source", real_data / "tlc", "--report", report)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="module")
def demo(demo_home):
    """The address of its dashboard."""
    with served(demo_home.root) as url:
        yield url


@pytest.fixture(scope="session")
def _small(tmp_path_factory):
    from homes import Small

    return Small(tmp_path_factory.mktemp("small")).create()


@pytest.fixture
def small(_small):
    """A small home of this test's own to break: see `homes.Small`."""
    return _small.restore()
