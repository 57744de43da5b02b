"""An in-memory database that cityflow fills with sources, and in which dbt then builds."""

import uuid
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from cityflow_assets.checks import Check, require
from cityflow_assets.engine import connect
from cityflow_assets.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Build
from cityflow_assets.models.project import Project, load_project
from cityflow_assets.sqltext import literal, read_parquet


def _unbuilt(name: str, cause: object) -> CityflowError:
    return CityflowError(f"dbt could not build {name}: {' '.join(str(cause).split())}")


def _tested(name: str, failures: int) -> Check:
    message = f"The dbt test {name} found {failures:,} failing rows."
    return Check(name, not failures, message, {"failing_rows": failures})


@dataclass
class Session:
    home: Home
    db: duckdb.DuckDBPyConnection
    project: Project
    scratch: Path
    database: str = ""
    """The name by which dbt opens it."""

    def add_rows(self, source: str, rows: Iterable[Mapping[str, Any]]) -> None:
        """Make a dbt source from Python values."""
        columns = self.project.source_columns(source)
        self.db.execute(f"create schema if not exists {source.split('.')[0]}")
        self.db.execute(f"create table {source} ({', '.join(map(' '.join, columns.items()))})")
        if listed := list(rows):
            self.db.register("given", pa.Table.from_pylist(listed))
            self.db.execute(f"insert into {source} by name from given")
            self.db.unregister("given")

    def add_lake(self, kind: str, builds: list[Build]) -> None:
        """Make the source `lake.<kind>`, a view of exactly these builds' files."""
        columns = self.project.source_columns(f"lake.{kind}")
        # A trips file has only its layout's columns, and files are read together only if alike.
        alike: dict[tuple[str, ...], list[Path]] = {}
        for build in builds:
            has = tuple(sorted(build.audit.nulls if kind == "trips" else columns))
            alike.setdefault((build.service, *has), []).append(build.files[kind].file(self.home))
        selects = []
        for (service, *present), paths in alike.items():
            # A constant service lets DuckDB skip the other services' files unopened.
            values = {name: name for name in present} | {"service": literal(service)}
            listed = (f"{values.get(name, 'null')}::{it} as {name}" for name, it in columns.items())
            selects.append(f"select {', '.join(listed)} from {read_parquet(paths)}")
        self.db.execute("create schema if not exists lake")
        self.db.execute(f"create view lake.{kind} as {' union all '.join(selects)}")

    def dbt(self, stage: str, also: Iterable[str] = (), skip: Container[str] = ()) -> list[Check]:
        """Build a stage's models, and `also` these untested. Returns its tests, or raises."""
        from dbt.artifacts.schemas.run import RunExecutionResult
        from dbt.cli.main import dbtRunner

        tests = {node["unique_id"]: node for node in self.project.tests(stage)}
        names = [
            node["name"]
            for node in (*self.project.models(stage), *tests.values())
            if node["name"] not in skip
        ]
        outcome = dbtRunner(self.project.manifest).invoke(
            [
                "build",
                *("--select", *names, *also, "--indirect-selection", "empty"),
                *("--vars", f"{{database: '{self.database}'}}"),
                *("--no-write-json", "--no-populate-cache"),
                *self.project.arguments(self.scratch),
            ]
        )
        if outcome.exception:
            raise outcome.exception
        assert isinstance(outcome.result, RunExecutionResult)
        checks = []
        for result in outcome.result:
            if result.status == "error":
                raise _unbuilt(result.node.name, result.message)
            if result.node.unique_id in tests and result.status != "skipped":
                checks.append(_tested(result.node.name, result.failures or 0))
        return require(checks)

    def compiled_dbt(self, stage: str, skip: Container[str] = ()) -> list[Check]:
        """As `dbt`, from the SQL that dbt has compiled already. It is the same for every month."""
        models = {it["unique_id"]: it for it in self.project.models(stage)}
        order = TopologicalSorter({key: it["depends_on"]["nodes"] for key, it in models.items()})
        checks = []
        try:
            for node in (models[key] for key in order.static_order() if key in models):
                if (name := node["name"]) in skip:
                    continue
                kind = node["config"]["materialized"]
                self.db.execute(f"create {kind} {name} as {node['compiled_code']}")
                for test in self.project.tests(stage):
                    if test["attached_node"] == node["unique_id"]:
                        name = test["name"]
                        checks.append(_tested(name, self.count(f"({test['compiled_code']})")))
                require(checks)
        except duckdb.Error as error:
            raise _unbuilt(name, error) from None
        return checks

    def count(self, relation: str) -> int:
        return int(self.db.execute(f"select count(*) from {relation}").fetchall()[0][0])


@contextmanager
def open_session(home: Home, scratch: Path) -> Iterator[Session]:
    # dbt opens the same database by this name, and takes what follows the slash as its catalog.
    database = f":memory:{uuid.uuid4().hex}/memory"
    with connect(scratch, database) as db:
        yield Session(home, db, load_project(home), scratch, database)
