"""The schedule that finds new months, and the sensor that finishes what any run left undone."""

from collections.abc import Iterator, Sequence

import dagster as dg
from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus
from dagster._utils.schedules import is_valid_cron_schedule

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import NEW_YORK
from cityflow_assets.defs.jobs import MONTH_JOB, RELEASE_JOB, month_selection
from cityflow_assets.defs.liveness import UNFINISHED, fail_abandoned_runs
from cityflow_assets.defs.stages import MONTH_TAG
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import now, read_receipts
from cityflow_assets.home.release import current_release
from cityflow_assets.home.settings import Settings
from cityflow_assets.home.stamps import digest
from cityflow_assets.publish.contents import next_contents, release_is_due
from cityflow_assets.sources.stage import survey
from cityflow_assets.sources.zones import sync_zones
from cityflow_assets.warehouse.plan import by_month, pending

Tick = Iterator[dg.RunRequest | dg.SkipReason]


def _is_busy(home: Home, instance: dg.DagsterInstance) -> bool:
    fail_abandoned_runs(instance)
    backfills = BulkActionsFilter(statuses=[BulkActionStatus.REQUESTED])
    with home.lock("build", wait=False) as no_cli_build:
        return not no_cli_build or bool(
            instance.get_runs(dg.RunsFilter(statuses=UNFINISHED), limit=1)
            or instance.get_backfills(backfills, limit=1)
        )


def checked_schedule(home: Home) -> str:
    if not is_valid_cron_schedule(line := Settings.load(home).schedule):
        raise CityflowError(f"The schedule '{line}' is not a cron line, such as '17 6 * * *'.")
    return line


def refresh_schedule(home: Home, models: Sequence[dg.AssetKey]) -> dg.ScheduleDefinition:
    @dg.schedule(
        job=MONTH_JOB,
        cron_schedule=checked_schedule(home),
        execution_timezone=NEW_YORK.key,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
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
        tags = (MONTH_TAG, "dagster/asset_partition_range_start")
        taken = {run.tags.get(tag) for run in running for tag in tags}
        tasks = pending(home, receipts, offers, settings.scope, retry=False)
        months = {month: it for month, it in by_month(tasks).items() if month not in taken}
        for month, services in months.items():
            yield dg.RunRequest(
                month, partition_key=month, asset_selection=month_selection(models, services)
            )
        if not months:
            yield dg.SkipReason("Nothing new is published yet.")

    return refresh


def release_sensor(home: Home, models: Sequence[dg.AssetKey]) -> dg.SensorDefinition:
    @dg.sensor(
        jobs=[MONTH_JOB, RELEASE_JOB],
        minimum_interval_seconds=10,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def release_when_idle(context: dg.SensorEvaluationContext) -> Tick:
        """Once all runs have ended, models whatever passed ingest, and then releases."""
        if not home.exists or _is_busy(home, context.instance):
            yield dg.SkipReason("There is no home yet, or work is in progress.")
            return
        receipts = read_receipts(home)
        current = current_release(home)
        contents = next_contents(home, receipts)
        months = by_month(pending(home, receipts, {}, None, retry=False))
        # With this key, a run that fails or is killed is asked for again hourly, not on every tick.
        state = digest(current and current.name, contents.inputs, f"{now():%F %H}")
        for month in months:
            waiting = [
                it.newest.built_at for key, it in receipts.items() if key[1] == month and it.newest
            ]
            key = digest(state, month, waiting)
            yield dg.RunRequest(
                key, job_name=MONTH_JOB.name, partition_key=month, asset_selection=models
            )
        if not months:
            due = release_is_due(home, contents)
            yield (
                dg.RunRequest(state, job_name=RELEASE_JOB.name)
                if due
                else dg.SkipReason("Up to date.")
            )

    return release_when_idle
