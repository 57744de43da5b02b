"""Runs the jobs inside a worker process of the CLI, which stays alive from month to month."""

import uuid
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import dagster as dg

from cityflow_assets.defs.assembly import build_definitions
from cityflow_assets.defs.history import prune_history
from cityflow_assets.defs.instance import open_instance
from cityflow_assets.defs.jobs import DIMENSIONS_JOB, MONTH_JOB, RELEASE_JOB, month_selection
from cityflow_assets.defs.liveness import claim_run, fail_abandoned_runs
from cityflow_assets.defs.month_assets import LOAD_STEP
from cityflow_assets.defs.release_assets import STEPS
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import read_receipts
from cityflow_assets.warehouse.plan import pending
from cityflow_assets.warehouse.user_project import definitions_version

_SILENT = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Runner:
    def __init__(self, home: Home) -> None:
        self.definitions = build_definitions(home)
        self.instance = open_instance(home)
        fail_abandoned_runs(self.instance)
        self._job = cache(self._resolve)

    def _resolve(self, name: str, selection: frozenset[dg.AssetKey]) -> dg.JobDefinition:
        job = self.definitions.resolve_job_def(name)
        return job.get_subset(asset_selection=selection) if selection else job

    def run(
        self,
        job: str,
        month: str | None = None,
        selection: Sequence[dg.AssetKey] = (),
        config: dict[str, Any] | None = None,
    ) -> list[str]:
        """The errors of the steps that failed. `config` is by step."""
        run_id = str(uuid.uuid4())
        claim_run(self.instance, run_id)
        result = self._job(job, frozenset(selection)).execute_in_process(
            _SILENT | {"ops": {step: {"config": it} for step, it in (config or {}).items()}},
            self.instance,
            run_id=run_id,
            partition_key=month,
            raise_on_error=False,
            tags={"cityflow/cli": "true"},
        )
        errors = []
        for event in result.get_step_failure_events():
            error = event.step_failure_data.error
            assert error is not None
            said = (error.cause or error).message.partition(": ")[2].strip()
            errors.append(said or "The run was interrupted.")
        return errors or ([] if result.success else ["The run failed: see it in cityflow dev."])


@lru_cache(4)
def _cached_runner(home: Home, version: str) -> Runner:
    return Runner(home)


def _runner(home: Home) -> Runner:
    return _cached_runner(home, definitions_version(home))


def run_dimensions(home: Home) -> list[str]:
    return _runner(home).run(DIMENSIONS_JOB)


def run_month(home: Home, month: str, services: Sequence[str], force: bool) -> list[str]:
    runner, config = _runner(home), {LOAD_STEP: {"force": force}}
    errors = runner.run(MONTH_JOB, month, month_selection(home, month, services), config)
    # One failed service stops the month's shared dbt step. The others go on without it.
    if errors and pending(home, read_receipts(home, month), {}, None, retry=False):
        errors += runner.run(MONTH_JOB, month, month_selection(home, month, []))
    return errors


def run_release(home: Home, full_refresh: bool = False) -> list[str]:
    runner = _runner(home)
    errors = runner.run(RELEASE_JOB, config={STEPS[0]: {"full_refresh": full_refresh}})
    prune_history(home, runner.instance)
    return errors
