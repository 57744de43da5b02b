import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real TLC files. CI must have it; elsewhere its tests are skipped."""
    folder = os.environ.get("CITYFLOW_TEST_DATA")
    if not folder:
        if os.environ.get("CITYFLOW_REQUIRE_TEST_DATA"):
            pytest.fail("CITYFLOW_TEST_DATA is not set, and real-file tests may not be skipped")
        pytest.skip("set CITYFLOW_TEST_DATA to run the tests on real files")
    return Path(folder).resolve()
