"""Dagster's event log in one SQLite file, on connections that stay open.

Its default storage makes a database for each run, and an engine and a connection for each event,
which takes longer than the rest of a small month.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage
from dagster._core.storage.event_log.polling_event_watcher import SqlPollingEventWatcher


class EventLog(ConsolidatedSqliteEventLogStorage):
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
