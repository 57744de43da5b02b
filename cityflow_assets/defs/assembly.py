"""Assembles the assets, resources, jobs and automation of one home."""

import warnings
from collections.abc import Sequence
from contextlib import suppress

import dagster as dg
from dagster_duckdb import DuckDBResource

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.defs.automation import refresh_schedule, release_sensor
from cityflow_assets.defs.bike_assets import bike_assets, poll_schedule
from cityflow_assets.defs.dimension_assets import dimension_assets
from cityflow_assets.defs.history import history_sensor
from cityflow_assets.defs.jobs import define_jobs
from cityflow_assets.defs.month_assets import month_assets
from cityflow_assets.defs.overview import OVERVIEW, overview_sensor
from cityflow_assets.defs.release_assets import dbt_resource, release_assets, releasing_resource
from cityflow_assets.defs.reporting import DBT_ID
from cityflow_assets.defs.translator import source_specs
from cityflow_assets.home.paths import Home
from cityflow_assets.publish.site_index import Asset, Lineage
from cityflow_assets.publish.stage import project_to_release
from cityflow_assets.warehouse.project import load_project
from cityflow_assets.warehouse.user_project import definitions_version

# Partitioned checks are a preview, which is why Dagster is pinned.
warnings.filterwarnings("ignore", category=dg.PreviewWarning)
warnings.filterwarnings("ignore", category=dg.BetaWarning)

# The database of the `month` target in profiles.yml. Each connection finds it empty.
DUCKDB = DuckDBResource(database=":memory:cityflow/memory")


def _lineage(specs: Sequence[dg.AssetSpec]) -> Lineage:
    """The graph as the dashboard draws it, without the user's models."""
    ours = {
        it.key: it
        for it in specs
        if it.metadata.get(DBT_ID, ".cityflow").split(".")[1] == "cityflow"
    }
    return [
        Asset(
            name=spec.key.to_user_string(),
            group=spec.group_name or "",
            description=(spec.description or "").partition("\n\n```")[0],
            parents=[dep.asset_key.to_user_string() for dep in spec.deps if dep.asset_key in ours],
        )
        for spec in ours.values()
    ]


def build_definitions(home: Home) -> dg.Definitions:
    version, project = definitions_version(home), load_project(home, "release")
    # A mistake in the user's project fails the release, which says what it is, and stops no month.
    with suppress(CityflowError):
        project = project_to_release(home)
    dimensions, months = dimension_assets(home), month_assets(home)
    release = release_assets(home, project)
    assets = [*dimensions, *months, *release, *bike_assets(home)]
    specs = [spec for it in assets for spec in it.specs]
    lineage = _lineage([*specs, *source_specs(load_project(home).manifest)])
    taken = {it.key for it in specs}
    sources = {it.key: it for it in source_specs(project.manifest) if it.key not in taken}
    jobs = define_jobs(dimensions, months, release)
    return dg.Definitions(
        assets=[*assets, *sources.values(), OVERVIEW],
        resources={
            "duckdb": DUCKDB,
            "dbt": dbt_resource(project),
            "releasing": releasing_resource(home, lineage),
        },
        jobs=list(jobs.values()),
        schedules=[refresh_schedule(home), poll_schedule(home)],
        sensors=[
            release_sensor(home, jobs, version),
            overview_sensor(home, jobs, months),
            history_sensor(home),
        ],
        # Starting a process costs more than most steps do, and the engines use every core anyway.
        executor=dg.in_process_executor,
    )
