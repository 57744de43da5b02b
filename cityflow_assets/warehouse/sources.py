"""Fills a database with the dbt project's sources: the lake's files, the receipts and the zones."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from cityflow_assets.bikes.files import BikeFiles
from cityflow_assets.core.months import first_day
from cityflow_assets.core.services import SERVICES
from cityflow_assets.core.sql_text import read_parquet
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import INGESTED_FILES, Build, Failure, Key
from cityflow_assets.home.settings import Settings
from cityflow_assets.ingest.lake import read_zones
from cityflow_assets.ingest.rules import has_current_rules
from cityflow_assets.sources.report import report_rows
from cityflow_assets.warehouse.manifest import Manifest

SCHEMAS = ("lake", "reference", "feed", "receipts")
PRIVATE_COLUMNS = {"mart_source_freshness": "exclude (failure)"}
"""A failure's message can name a folder or an address of the user's, so what is for sharing lacks it."""

Row = dict[str, Any]


def _key(service: str, month: str) -> Row:
    return {"service": service, "source_month": first_day(month)}


def _builds(build: Build) -> Iterator[Row]:
    before = build.restates.clean if build.restates else None
    yield {
        "sha256": build.fetched.sha256,
        "source_file": ", ".join(Path(file.path).name for file in build.fetched.files),
        "layout": build.layout,
        "unknown_columns": build.unknown_columns,
        "is_synthetic": build.synthetic,
        "has_current_rules": has_current_rules(build),
        "built_at": build.built_at.replace(tzinfo=None),
        "previous_clean_rows": before.rows if before else None,
        "previous_clean_cents": before.total_cents if before else None,
    }


def _tallies(build: Build) -> Iterator[Row]:
    audit = build.audit
    for kind, tallies in {
        "source": {"": audit.source},
        "clean": {"": audit.clean},
        "withheld": {"": audit.withheld},
        "quarantined": audit.quarantined,
        "flag": audit.flags,
    }.items():
        for rule, it in tallies.items():
            yield {"kind": kind, "rule": rule, "row_count": it.rows, "total_cents": it.total_cents}


def _null_counts(build: Build) -> Iterator[Row]:
    for column, nulls in build.audit.nulls.items():
        yield {"column_name": column, "null_rows": nulls}


@dataclass(frozen=True)
class Sources:
    home: Home
    db: duckdb.DuckDBPyConnection
    manifest: Manifest

    def _add_rows(self, source: str, rows: Iterable[Mapping[str, Any]]) -> None:
        columns = self.manifest.source_columns(source)
        self.db.execute(f"create schema if not exists {source.split('.')[0]}")
        self.db.execute(f"create table {source} ({', '.join(map(' '.join, columns.items()))})")
        if listed := list(rows):
            self.db.register("given", pa.Table.from_pylist(listed))
            self.db.execute(f"insert into {source} by name from given")
            self.db.unregister("given")

    def add_reference(self) -> None:
        self._add_rows("reference.zone_lookup", read_zones(self.home).to_dicts())
        self._add_rows(
            "reference.services",
            (
                {
                    "service": name,
                    "label": it.label,
                    "kind": it.kind,
                    "first_month": first_day(it.first_month),
                }
                for name, it in SERVICES.items()
            ),
        )

    def add_lake(self, kind: str, builds: list[Build]) -> None:
        """Make the source `lake.<kind>`, a view of exactly these builds' files."""
        paths = [it.files[kind].file(self.home) for it in builds]
        # With the folders as columns, DuckDB leaves other services' and months' files unopened.
        files = read_parquet(
            paths, "service: varchar, source_month: date" if kind == "trips" else ""
        )
        columns = self.manifest.source_columns(f"lake.{kind}")
        listed = ", ".join(f"{name}::{it} as {name}" for name, it in columns.items())
        self.db.execute(
            f"create schema if not exists lake; create view lake.{kind} as select {listed} from {files}"
        )

    def _add_feed(self) -> None:
        files = BikeFiles(self.home)
        self._add_rows("feed.feed_stations", [])
        if files.sim_trips.exists() and files.stations.exists():
            # The next simulation replaces these files, so a release holds a copy.
            self.db.execute(
                f"""insert into feed.feed_stations by name from {read_parquet([files.stations])};
                create table feed.simulated_rides as from {read_parquet([files.sim_trips])}"""
            )
        else:
            self._add_rows("feed.simulated_rides", [])

    def add_all(self, builds: list[Build], failures: Mapping[Key, Failure]) -> None:
        """Every source of a release, in place of any that the database has."""
        for schema in SCHEMAS:
            self.db.execute(f"drop schema if exists {schema} cascade")
        self.add_reference()
        self._add_feed()
        for kind in INGESTED_FILES:
            self.add_lake(kind, builds)
        for name, rows in {
            "builds": _builds,
            "tallies": _tallies,
            "null_counts": _null_counts,
        }.items():
            keyed = (
                _key(build.service, build.month) | row for build in builds for row in rows(build)
            )
            self._add_rows(f"receipts.{name}", keyed)
        self._add_rows(
            "receipts.failures",
            (
                _key(*key) | {"stage": it.stage, "message": it.message}
                for key, it in failures.items()
            ),
        )
        self._add_rows("receipts.tlc_report", report_rows(Settings.load(self.home).report))
