"""Names for the logic that built a thing, so that it is rebuilt when that logic changes."""

from cityflow_assets.core.services import SERVICES
from cityflow_assets.core.zones.facts import LOOKUP_FILE, ZONE_KINDS
from cityflow_assets.home.paths import Home
from cityflow_assets.home.stamps import digest, sha256
from cityflow_assets.warehouse.project import load_project


def _zones_version(home: Home) -> str:
    lookup = home.zones / LOOKUP_FILE
    return digest(lookup.exists() and sha256(lookup), ZONE_KINDS)


def dimensions_version(home: Home) -> str:
    return digest(_zones_version(home), SERVICES, load_project(home).version("dimensions"))


def model_version(home: Home) -> str:
    """Changes with anything that a month's rollups, or the tests of its trips, depend on."""
    return digest(_zones_version(home), load_project(home).version("month"))
