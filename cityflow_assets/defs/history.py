"""Prunes Dagster's history, which a daily schedule would otherwise grow for ever."""

import time
from datetime import UTC, datetime, timedelta

import dagster as dg

from cityflow_assets.home.paths import Home
from cityflow_assets.home.settings import Settings

_FINISHED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]
_PARTITION = "dagster/partition"
_MOST_SECONDS = 20
"""Dagster allows a sensor a minute. What is left waits for the next time."""


def _is_last_word(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """Whether Dagster would show the home otherwise without this run."""
    tags = {_PARTITION: run.tags[_PARTITION]} if _PARTITION in run.tags else None
    [newest] = instance.get_runs(dg.RunsFilter(job_name=run.job_name, tags=tags), limit=1)
    if newest.run_id == run.run_id:
        return True
    made = instance.get_records_for_run(
        run.run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION
    )
    for record in made.records:
        assert record.asset_key is not None
        partitions = [record.partition_key] if record.partition_key else None
        asked = dg.AssetRecordsFilter(record.asset_key, asset_partitions=partitions)
        if any(
            it.run_id == run.run_id
            for it in instance.fetch_materializations(asked, limit=1).records
        ):
            return True
    return False


def prune_history(home: Home, instance: dg.DagsterInstance) -> int:
    """Delete the runs and ticks from before `history_days`. Returns how many runs went."""
    cutoff = datetime.now(UTC) - timedelta(Settings.load(home).history_days)
    for state in instance.all_instigator_state():
        instance.purge_ticks(state.instigator_origin_id, state.selector_id, cutoff.timestamp())
    deadline, deleted = time.monotonic() + _MOST_SECONDS, 0
    for run in instance.get_runs(
        dg.RunsFilter(statuses=_FINISHED, updated_before=cutoff), limit=5000
    ):
        if time.monotonic() > deadline:
            break
        if not _is_last_word(instance, run):
            instance.delete_run(run.run_id)
            deleted += 1
    return deleted


def history_sensor(home: Home) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=3600, default_status=dg.DefaultSensorStatus.RUNNING)
    def prune_old_runs(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Deletes runs older than `history_days`, but for the last to have built each asset's partition."""
        return dg.SkipReason(f"Deleted {prune_history(home, context.instance)} old runs.")

    return prune_old_runs
