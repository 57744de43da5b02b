"""The jobs that the CLI, the schedule and the sensors all run."""

from collections.abc import Collection, Sequence
from typing import Any

import dagster as dg

from cityflow_assets.defs.holdings import TRIPS, service_assets
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import read_receipts
from cityflow_assets.warehouse.metrics.catalogue import load_catalogue
from cityflow_assets.warehouse.project import load_project

DIMENSIONS_JOB, MONTH_JOB, RELEASE_JOB, POLL_JOB = (
    "build_dimensions",
    "build_month",
    "publish_release",
    "poll_bikes",
)

Jobs = dict[str, Any]
"""By name. Dagster does not export the type of an unresolved job."""


def define_jobs(
    dimensions: Sequence[dg.AssetsDefinition],
    months: Sequence[dg.AssetsDefinition],
    release: Sequence[dg.AssetsDefinition],
) -> Jobs:
    jobs = [
        dg.define_asset_job(DIMENSIONS_JOB, dimensions, description="Zones and dimensions."),
        dg.define_asset_job(
            MONTH_JOB, months, description="Fetch, ingest, model and reconcile one month."
        ),
        dg.define_asset_job(RELEASE_JOB, release, description="Release every committed month."),
        dg.define_asset_job(
            POLL_JOB,
            ["bike_snapshots", "bike_departures"],
            description="Take one snapshot of Citi Bike's docks, and derive its departures.",
            run_tags={"dagster/priority": "1"},
        ),
    ]
    return {it.name: it for it in jobs}


def month_selection(home: Home, month: str, services: Collection[str]) -> list[dg.AssetKey]:
    """The fetch and ingest of these services alone, and the models that the month can have.

    If a run fails, Dagster shows every asset that it selected and did not materialise as failed.
    """
    catalogue = load_catalogue(home)
    held = [service for service, _ in read_receipts(home, month)]
    unused = catalogue.rollups.keys() - catalogue.for_services([*services, *held]).rollups.keys()
    models = [
        it["name"]
        for it in load_project(home).manifest.relations("month")
        if it["name"] not in unused
    ]
    names = [*(name for service in services for name in service_assets(service)), TRIPS, *models]
    return [dg.AssetKey(name) for name in names]
