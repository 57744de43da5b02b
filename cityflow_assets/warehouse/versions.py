"""Names for the logic that built a thing, so that it is rebuilt when that logic changes."""

from cityflow_assets.core.services import SERVICES
from cityflow_assets.home.paths import Home
from cityflow_assets.home.stamps import digest
from cityflow_assets.ingest.lake_columns import lake_version, zones_version
from cityflow_assets.warehouse.project import load_project


def dimensions_version(home: Home) -> str:
    return digest(zones_version(home), SERVICES, load_project(home).version("dimensions"))


def model_version(home: Home) -> str:
    """Changes with anything that a month's rollups, or the tests of its trips, depend on."""
    return digest(lake_version(home), load_project(home).version("month"))
