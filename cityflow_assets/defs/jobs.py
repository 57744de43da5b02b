"""The jobs that the CLI, the schedule and the sensor all run."""

from collections.abc import Collection, Iterable

import dagster as dg

from cityflow_assets.core.services import BIKES
from cityflow_assets.home.receipts import INGESTED_FILES

_ZONES = dg.AssetSelection.assets("zone_lookup", "zone_shapes") | dg.AssetSelection.groups(
    "dimensions"
)
_MONTH = dg.AssetSelection.groups("sources", "lake", "trips", "rollups") - _ZONES

ZONES_JOB = dg.define_asset_job("build_dimensions", _ZONES, description="Zones and dimensions.")
MONTH_JOB = dg.define_asset_job(
    "build_month", _MONTH, description="Fetch, ingest, model and reconcile one month."
)
RELEASE_JOB = dg.define_asset_job(
    "publish_release",
    dg.AssetSelection.all() - _MONTH - _ZONES - dg.AssetSelection.groups("bike_feed"),
    description="Release every committed month.",
)
POLL_JOB = dg.define_asset_job(
    "poll_bikes",
    dg.AssetSelection.assets("bike_snapshots", "bike_departures"),
    description="Take one snapshot of Citi Bike's docks, and derive its departures.",
    run_tags={"dagster/priority": "1"},
)


def month_selection(models: Iterable[dg.AssetKey], services: Collection[str]) -> list[dg.AssetKey]:
    """The month's models, after the fetch and ingest of these services alone."""
    # Each asset that a run reports on costs it time, even with nothing in it.
    models = [it for it in models if BIKES in services or not it.path[-1].startswith("rollup_bike")]
    kinds = ("raw", *INGESTED_FILES)
    return [*(dg.AssetKey(f"{kind}_{service}") for service in services for kind in kinds), *models]
