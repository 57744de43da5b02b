"""An in-memory database that cityflow fills with sources, and in which dbt's models are built."""

from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import duckdb
import pyarrow as pa

from cityflow_assets.core.checks import Check, require
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.sql_text import literal, read_parquet
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Build
from cityflow_assets.warehouse.project import Project, load_project


@dataclass
class Session:
    home: Home
    db: duckdb.DuckDBPyConnection

    @cached_property
    def project(self) -> Project:
        return load_project(self.home)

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
        alike: dict[tuple[str, ...], list[Build]] = {}
        for build in builds:
            has = tuple(sorted(build.audit.nulls if kind == "trips" else columns))
            if unknown := [name for name in has if name not in columns]:
                raise CityflowError(
                    f"{build.service} {build.month} has the lake column {unknown[0]}, which this "
                    "version of cityflow does not know: build the month again from its source."
                )
            alike.setdefault((build.service, *has), []).append(build)
        selects = []
        for (service, *present), own in alike.items():
            # A constant service lets DuckDB skip the other services' files unopened.
            values = {name: name for name in present} | {"service": literal(service)}
            if len(own) == 1:  # A constant month is quicker to group by.
                values["source_month"] = literal(f"{own[0].month}-01")
            paths = (it.files[kind].file(self.home) for it in own)
            listed = (f"{values.get(name, 'null')}::{it} as {name}" for name, it in columns.items())
            selects.append(f"select {', '.join(listed)} from {read_parquet(paths)}")
        self.db.execute("create schema if not exists lake")
        self.db.execute(f"create view lake.{kind} as {' union all '.join(selects)}")

    def build(
        self, stage: str, also: Collection[str] = (), skip: Container[str] = ()
    ) -> list[Check]:
        """As `dbt build` of a stage, and `also` these models untested, from the SQL that dbt compiled.

        Returns the tests. A failed one raises before anything else is built.
        """
        checks: list[Check] = []
        for node in self.project.in_build_order(stage, also, skip):
            name, sql = node["name"], node["compiled_code"]
            try:
                if node["resource_type"] == "model":
                    require(checks)
                    self.db.execute(f"create {node['config']['materialized']} {name} as {sql}")
                else:
                    failures = self.count(f"({sql})")
                    message = f"The dbt test {name} found {failures:,} failing rows."
                    checks.append(Check(name, not failures, message, {"failing_rows": failures}))
            except duckdb.Error as error:
                cause = " ".join(str(error).split())
                raise CityflowError(f"dbt could not build {name}: {cause}") from None
        return require(checks)

    def count(self, relation: str) -> int:
        return int(self.db.execute(f"select count(*) from {relation}").fetchall()[0][0])
