"""Runs the jobs inside a worker process of the CLI, which stays alive from month to month."""

import uuid
from collections.abc import Sequence
from functools import cache

import dagster as dg

from cityflow_assets.defs.assembly import build_definitions, model_keys
from cityflow_assets.defs.instance import open_instance
from cityflow_assets.defs.jobs import MONTH_JOB, RELEASE_JOB, ZONES_JOB, month_selection
from cityflow_assets.defs.liveness import claim_run, fail_abandoned_runs
from cityflow_assets.defs.source_assets import FORCE_TAG
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import read_receipts

CLI_TAG = "cityflow/cli"
_SILENT = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Runner:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.definitions = build_definitions(home)
        self.instance = open_instance(home)
        fail_abandoned_runs(self.instance)
        self.job = cache(self._job)

    def _job(self, name: str, services: tuple[str, ...] | None = None) -> dg.JobDefinition:
        job = self.definitions.resolve_job_def(name)
        if services is None:
            return job
        return job.get_subset(asset_selection=set(month_selection(model_keys(self.home), services)))

    def run(
        self, job: dg.JobDefinition, month: str | None = None, force: bool = False
    ) -> list[str]:
        """The error of each step that failed."""
        run_id = str(uuid.uuid4())
        claim_run(self.instance, run_id)
        result = job.execute_in_process(
            _SILENT,
            self.instance,
            run_id=run_id,
            partition_key=month,
            raise_on_error=False,
            tags={CLI_TAG: "true", **({FORCE_TAG: "true"} if force else {})},
        )
        errors = []
        for event in result.get_step_failure_events():
            error = event.step_failure_data.error
            assert error is not None
            errors.append((error.cause or error).message.partition(": ")[2].strip())
        return errors or ([] if result.success else ["The run failed: see it in cityflow dev."])


_runner = cache(Runner)


def run_dimensions(home: Home) -> list[str]:
    runner = _runner(home)
    return runner.run(runner.job(ZONES_JOB.name))


def run_month(home: Home, month: str, services: Sequence[str], force: bool) -> list[str]:
    runner = _runner(home)
    errors = runner.run(runner.job(MONTH_JOB.name, tuple(services)), month, force)
    # One failed service stops the month's shared dbt step. The others go on without it.
    if errors and any(receipt.ingested for receipt in read_receipts(home, month).values()):
        errors += runner.run(runner.job(MONTH_JOB.name, ()), month)
    return errors


def run_release(home: Home) -> list[str]:
    runner = _runner(home)
    return runner.run(runner.job(RELEASE_JOB.name))
