"""All that cityflow takes from Dagster's private modules. docs/architecture.md says why."""

import os
import signal
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self

import dagster as dg
import sqlalchemy as sa
from dagster._cli.api import _execute_run_command_body
from dagster._core.instance.ref import InstanceRef
from dagster._core.launcher import LaunchRunContext, RunLauncher
from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage
from dagster._core.storage.event_log.polling_event_watcher import SqlPollingEventWatcher
from dagster._serdes import ConfigurableClass, ConfigurableClassData

from cityflow_assets.defs.liveness import claim_run, is_claimed
from cityflow_assets.defs.workers import fork_server, tie_to_owner

_PID_TAG = ".dagster/cityflow_pid"


class EventLog(ConsolidatedSqliteEventLogStorage):
    """One SQLite file, on connections that stay open. Dagster's own opens an engine for each event."""

    @cached_property
    def _engine(self) -> sa.Engine:
        def connect() -> sqlite3.Connection:
            path = os.fspath(self.get_db_path())  # type: ignore[no-untyped-call]
            connection = sqlite3.connect(path, timeout=60, check_same_thread=False)
            # A power cut may lose the last events, but cannot damage the file.
            connection.execute("pragma synchronous = normal")
            return connection

        return sa.create_engine(
            "sqlite://", creator=connect, poolclass=sa.QueuePool, max_overflow=-1
        )

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        with self._engine.begin() as connection:
            yield connection

    # Dagster inspects the schema for each event, to allow for one that has not been migrated.
    @cached_property
    def _schema(self) -> sa.Inspector:
        return sa.inspect(self._engine)

    def has_table(self, table_name: str) -> bool:
        return self._schema.has_table(table_name)

    def _has_asset_key_col_on_connection(self, conn: sa.Connection, column_name: str) -> bool:
        return any(it["name"] == column_name for it in self._schema.get_columns("asset_keys"))

    # The file itself now changes only at a checkpoint, so the UI cannot watch it for new events.
    @cached_property
    def _watcher(self) -> SqlPollingEventWatcher:
        return SqlPollingEventWatcher(self)

    def watch(self, run_id: str, cursor: str | None, callback: Any) -> None:
        self._watcher.watch_run(run_id, cursor, callback)

    def end_watch(self, run_id: str, handler: Any) -> None:
        self._watcher.unwatch_run(run_id, handler)

    def dispose(self) -> None:
        self._watcher.close()
        self._engine.dispose()


def _execute(ref: InstanceRef, run_id: str) -> None:
    tie_to_owner()
    with dg.DagsterInstance.from_ref(ref) as instance:
        claim_run(instance, run_id)
        instance.add_run_tags(run_id, {_PID_TAG: str(os.getpid())})
        _execute_run_command_body(run_id, instance, lambda _: None, False)


class ForkingRunLauncher(RunLauncher[dg.DagsterInstance], ConfigurableClass):
    """Forks each run from a process that has Dagster, dbt and the engines imported already."""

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
