"""Starts each run of `cityflow dev` as a fork of a process that has Dagster and the engines loaded.

Dagster's own launcher imports them anew for each run, which takes longer than most months do.
"""

import os
import signal
from collections.abc import Mapping
from typing import Any, Self

import dagster as dg
from dagster._cli.api import _execute_run_command_body
from dagster._core.instance.ref import InstanceRef
from dagster._core.launcher import LaunchRunContext, RunLauncher
from dagster._serdes import ConfigurableClass, ConfigurableClassData

from cityflow_assets.defs.liveness import claim_run, is_claimed
from cityflow_assets.defs.workers import fork_server, tie_to_owner

_PID_TAG = ".dagster/cityflow_pid"


def _execute(ref: InstanceRef, run_id: str) -> None:
    tie_to_owner()
    with dg.DagsterInstance.from_ref(ref) as instance:
        claim_run(instance, run_id)
        instance.add_run_tags(run_id, {_PID_TAG: str(os.getpid())})
        _execute_run_command_body(run_id, instance, lambda _: None, False)


class ForkingRunLauncher(RunLauncher[dg.DagsterInstance], ConfigurableClass):
    def __init__(self, inst_data: ConfigurableClassData | None = None) -> None:
        self._inst_data = inst_data
        super().__init__()  # type: ignore[no-untyped-call]

    @property
    def inst_data(self) -> ConfigurableClassData | None:
        return self._inst_data

    @classmethod
    def config_type(cls) -> dict[str, Any]:
        return {}

    @classmethod
    def from_config_value(
        cls, inst_data: ConfigurableClassData, config_value: Mapping[str, Any]
    ) -> Self:
        return cls(inst_data)

    def launch_run(self, context: LaunchRunContext) -> None:
        arguments = (self._instance.get_ref(), context.dagster_run.run_id)
        fork_server().Process(target=_execute, args=arguments, daemon=True).start()

    def terminate(self, run_id: str) -> bool:
        run = self._instance.get_run_by_id(run_id)
        if not run or _PID_TAG not in run.tags or not is_claimed(self._instance, run_id):
            return False
        self._instance.report_run_canceling(run)
        self._instance.report_run_canceled(run)
        os.kill(int(run.tags[_PID_TAG]), signal.SIGKILL)
        return True
