"""Tells a run that is at work from one whose process was killed, on this machine or another.

Dagster's storage shows both as started. So a process holds an OS lock named for its run.
"""

from contextlib import ExitStack
from pathlib import Path

import dagster as dg

from cityflow_assets.home.paths import Home, file_lock

UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]

_held = ExitStack()


def _claims(instance: dg.DagsterInstance) -> Path:
    return Path(instance.root_directory) / "running"


def claim_run(instance: dg.DagsterInstance, run_id: str) -> None:
    """The claim lasts until this process ends, or claims another run."""
    with file_lock(_claims(instance).with_suffix(".lock")):
        _held.close()
        _held.enter_context(file_lock(_claims(instance) / run_id))


def is_claimed(instance: dg.DagsterInstance, run_id: str) -> bool:
    claim = _claims(instance) / run_id
    with file_lock(claim.parent.with_suffix(".lock")):
        if not claim.exists():
            return False
        with file_lock(claim, wait=False) as is_free:
            return not is_free


def fail_abandoned_runs(instance: dg.DagsterInstance) -> None:
    """Left as started, such a run would hold up the queue and the release for ever."""
    with file_lock(_claims(instance).with_suffix(".lock")):
        for claim in _claims(instance).glob("*"):
            with file_lock(claim, wait=False) as is_free:
                if is_free:
                    if (run := instance.get_run_by_id(claim.name)) and not run.is_finished:
                        instance.report_run_failed(run, "The process that ran this was stopped.")
                    claim.unlink()


def is_busy(home: Home, instance: dg.DagsterInstance) -> bool:
    fail_abandoned_runs(instance)
    with home.lock("build", wait=False) as no_cli_build:
        return not no_cli_build or bool(
            instance.get_runs(dg.RunsFilter(statuses=UNFINISHED), limit=1)
        )
