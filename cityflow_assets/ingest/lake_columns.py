"""The columns of a trips file, which are `fct_trip`'s own in their final types.

The file's folders give `service` and `source_month`, and `fct_trip` adds each trip's two ratios.
"""

from pathlib import Path

from cityflow_assets.core.zones.facts import LOOKUP_FILE, ZONE_KINDS
from cityflow_assets.home.paths import Home
from cityflow_assets.home.stamps import digest, sha256
from cityflow_assets.sources.files.columns import FIELDS

_BY_TYPE = {
    "integer": """source_row rate_code_id duration_seconds wait_seconds on_scene_seconds
        passenger_count shared_riders birth_year""",
    "smallint": "pickup_zone_id dropoff_zone_id",
    "timestamp": "pickup_at dropoff_at",
    "date": "pickup_date",
    "tinyint": "pickup_hour",
    "miles": "distance_miles",
    "double": "pickup_longitude pickup_latitude dropoff_longitude dropoff_latitude",
    "varchar": """operator payment_type pickup_borough dropoff_borough congestion_flow trip_type
        bike_type rider_type gender""",
    "boolean": "is_airport_trip",
}
_OF_FIELDS = {"money": ("{}_usd", "dollars"), "flag": ("{}", "boolean"), "text": ("{}", "varchar")}

COLUMNS = {name: kind for kind, names in _BY_TYPE.items() for name in names.split()} | {
    _OF_FIELDS[kind][0].format(field): _OF_FIELDS[kind][1]
    for field, kind in FIELDS.items()
    if kind in _OF_FIELDS
}
OF_ZONES = ("pickup_borough", "dropoff_borough", "is_airport_trip", "congestion_flow")
"""These follow from a trip's two zones."""


def zones_version(home: Home) -> str:
    lookup = home.zones / LOOKUP_FILE
    return digest(lookup.exists() and sha256(lookup), ZONE_KINDS)


def lake_version(home: Home) -> str:
    """A trips file of another version is written again from itself, with no source."""
    return digest(COLUMNS, zones_version(home))


def partition(service: str, month: str) -> Path:
    """The folders of a trips file, as Hive names them."""
    return Path(f"service={service}", f"source_month={month}-01")
