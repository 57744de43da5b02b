"""The schedule that finds new months, and the sensor that finishes what any run left undone."""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress

import dagster as dg
import httpx

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import NEW_YORK
from cityflow_assets.defs.jobs import DIMENSIONS_JOB, MONTH_JOB, RELEASE_JOB, Jobs, month_selection
from cityflow_assets.defs.liveness import UNFINISHED, is_busy
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import now, read_receipts
from cityflow_assets.home.release import current_release
from cityflow_assets.home.settings import Settings
from cityflow_assets.home.stamps import digest
from cityflow_assets.publish.contents import next_contents, release_is_due
from cityflow_assets.sources.stage import survey
from cityflow_assets.sources.zones import sync_zones
from cityflow_assets.warehouse.dimensions import has_dimensions
from cityflow_assets.warehouse.plan import by_month, pending
from cityflow_assets.warehouse.user_project import definitions_version

UI_ADDRESS = "CITYFLOW_UI"
"""The environment variable in which `cityflow dev` says where Dagster's webserver is."""

Tick = Iterator[dg.RunRequest | dg.SkipReason]


def refresh_schedule(home: Home) -> dg.ScheduleDefinition:
    def refresh(context: dg.ScheduleEvaluationContext) -> Tick:
        """Builds each service's new, missed and republished months. The sensor then releases."""
        settings = Settings.load(home)
        if settings.source is None:
            yield dg.SkipReason("This home has no source: run cityflow build --source once.")
            return
        receipts = read_receipts(home)
        try:
            sync_zones(home, settings)
            offers = survey(home, settings, settings.scope, receipts, patient=False)
        except CityflowError as error:
            raise dg.Failure(str(error)) from None
        running = context.instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))
        taken = {run.tags.get("dagster/partition") for run in running}
        tasks = pending(home, receipts, offers, settings.scope, retry=False)
        months = {month: it for month, it in by_month(tasks).items() if month not in taken}
        for month, services in months.items():
            yield dg.RunRequest(
                month, partition_key=month, asset_selection=month_selection(home, month, services)
            )
        if not months:
            yield dg.SkipReason("Nothing new is published yet.")

    line = Settings.load(home).schedule
    try:
        return dg.schedule(
            line,
            job_name=MONTH_JOB,
            execution_timezone=NEW_YORK.key,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )(refresh)
    except dg.DagsterInvalidDefinitionError:
        raise CityflowError(
            f"The schedule '{line}' is not a cron line, such as '17 6 * * *'."
        ) from None


def _reload_definitions(address: str) -> None:
    mutation = (
        'mutation { reloadRepositoryLocation(repositoryLocationName: "cityflow") { __typename } }'
    )
    with suppress(httpx.HTTPError):  # The reload replaces this process, so no answer need come.
        httpx.post(f"{address}/graphql", json={"query": mutation}, timeout=120, trust_env=False)


def release_sensor(home: Home, jobs: Jobs, version: str) -> dg.SensorDefinition:
    """`version` is that of the files from which the loaded assets were declared."""
    reloading: list[threading.Thread] = []

    @dg.sensor(
        jobs=[jobs[name] for name in (DIMENSIONS_JOB, MONTH_JOB, RELEASE_JOB)],
        minimum_interval_seconds=10,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def release_when_idle(context: dg.SensorEvaluationContext) -> Tick:
        """Once all runs have ended, builds the dimensions, models whatever passed ingest, and releases."""
        if is_busy(home, context.instance):
            yield dg.SkipReason("Work is in progress.")
            return
        if definitions_version(home) != version:
            if (address := os.environ.get(UI_ADDRESS)) and not any(
                it.is_alive() for it in reloading
            ):
                reloading.append(threading.Timer(1, _reload_definitions, [address]))
                reloading[-1].start()
            yield dg.SkipReason(
                "The dbt project or metrics.yml has changed: reload the definitions."
            )
            return
        receipts, current = read_receipts(home), current_release(home)
        contents = next_contents(home, receipts)
        # With this key, a run that fails or is killed is asked for again hourly, not on every tick.
        state = digest(current and current.name, contents.inputs, f"{now():%F %H}")
        is_shown = context.instance.get_latest_materialization_event(dg.AssetKey("zone_lookup"))
        if (receipts or Settings.load(home).source) and not (is_shown and has_dimensions(home)):
            yield dg.RunRequest(f"{state}-dimensions", job_name=DIMENSIONS_JOB)
        months = by_month(pending(home, receipts, {}, None, retry=False))
        for month in months:
            waiting = [
                it.newest.built_at for key, it in receipts.items() if key[1] == month and it.newest
            ]
            yield dg.RunRequest(
                digest(state, month, waiting),
                job_name=MONTH_JOB,
                partition_key=month,
                asset_selection=month_selection(home, month, []),
            )
        if not months and release_is_due(home, contents):
            yield dg.RunRequest(state, job_name=RELEASE_JOB)

    return release_when_idle
