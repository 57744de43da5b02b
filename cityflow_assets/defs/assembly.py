"""Assembles the assets, jobs and automation of one home."""

import warnings

import dagster as dg

from cityflow_assets.defs.automation import refresh_schedule, release_sensor
from cityflow_assets.defs.bike_assets import bike_assets, poll_schedule
from cityflow_assets.defs.column_types import with_column_types
from cityflow_assets.defs.jobs import MONTH_JOB, POLL_JOB, RELEASE_JOB, ZONES_JOB
from cityflow_assets.defs.source_assets import source_assets
from cityflow_assets.defs.warehouse_assets import warehouse_assets
from cityflow_assets.home.paths import Home
from cityflow_assets.warehouse.project import load_project

# Partitioned checks are a preview, which is why Dagster is pinned.
warnings.filterwarnings("ignore", category=dg.PreviewWarning)
warnings.filterwarnings("ignore", category=dg.BetaWarning)


def model_keys(home: Home) -> list[dg.AssetKey]:
    return [dg.AssetKey(model["name"]) for model in load_project(home).models("month")]


def build_definitions(home: Home, for_ui: bool = False) -> dg.Definitions:
    project = load_project(home)
    sources = [*source_assets(home, project), *bike_assets(home)]
    assets = [*sources, *warehouse_assets(home, project, sources)]
    return dg.Definitions(
        assets=with_column_types(home, assets) if for_ui else assets,
        jobs=[ZONES_JOB, MONTH_JOB, RELEASE_JOB, POLL_JOB],
        schedules=[refresh_schedule(home, model_keys(home)), poll_schedule(home)],
        sensors=[release_sensor(home, model_keys(home))],
        # Starting a process costs more than most steps do, and the engines use every core anyway.
        executor=dg.in_process_executor,
    )
