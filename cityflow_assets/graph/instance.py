"""The home's Dagster instance, which the CLI and the UI share."""

from pathlib import Path

import dagster as dg
import yaml

from cityflow_assets.home.paths import Home, write_atomically
from cityflow_assets.home.settings import Settings
from cityflow_assets.machine import worker_count

CLI_TAG = "cityflow/cli"

UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]


def instance_folder(home: Home) -> Path:
    """Creates the instance on first use. Its dagster.yaml is the user's to edit from then on."""
    folder = home.root / "dagster"
    with home.lock("dagster"):
        if not (folder / "dagster.yaml").exists():
            config = {
                "telemetry": {"enabled": False},
                "concurrency": {"runs": {"max_concurrent_runs": worker_count(Settings.load(home))}},
                # Capturing output starts two processes for each run, and the stages print nothing.
                "compute_logs": {
                    "module": "dagster._core.storage.noop_compute_log_manager",
                    "class": "NoOpComputeLogManager",
                },
            }
            write_atomically(folder / "dagster.yaml", yaml.safe_dump(config))
    return folder


def open_instance(home: Home) -> dg.DagsterInstance:
    folder = instance_folder(home)
    with home.lock("dagster"):
        instance = dg.DagsterInstance.from_config(str(folder))
        instance.get_runs_count()  # Storage is set up lazily, and two processes must not race.
        instance.event_log_storage.all_asset_keys()
    return instance


def fail_abandoned_runs(home: Home, instance: dg.DagsterInstance) -> None:
    """A build that was killed leaves runs that look alive, and would hold up the queue for ever."""
    for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED)):
        if worker := run.tags.get(CLI_TAG):
            with home.lock(worker, wait=False) as is_dead:
                if is_dead:
                    instance.report_run_failed(run, "The cityflow build that ran this was stopped.")
