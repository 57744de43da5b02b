"""Builds the warehouse's catalog: views of the lake, the dimensions and the marts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cityflow_assets.bikes.files import BikeFiles
from cityflow_assets.core.checks import Check
from cityflow_assets.core.months import first_day
from cityflow_assets.core.sql_text import literal, read_parquet
from cityflow_assets.home.receipts import INGESTED_FILES, Build
from cityflow_assets.home.settings import Settings
from cityflow_assets.ingest.rules import has_current_rules
from cityflow_assets.publish.contents import Contents
from cityflow_assets.sources.report import report_rows
from cityflow_assets.warehouse.dimensions import load_dimensions
from cityflow_assets.warehouse.metrics.catalogue import Catalogue
from cityflow_assets.warehouse.session import Session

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


def _add_feed(session: Session) -> None:
    files = BikeFiles(session.home)
    session.add_rows("feed.feed_stations", [])
    if files.sim_trips.exists() and files.stations.exists():
        session.db.execute(
            f"""insert into feed.feed_stations by name from {read_parquet([files.stations])};
            create view feed.simulated_rides as from {read_parquet([files.sim_trips])}"""
        )
    else:
        session.add_rows("feed.simulated_rides", [])


def add_sources(session: Session, contents: Contents) -> None:
    builds = contents.builds
    for kind in INGESTED_FILES:
        session.add_lake(kind, builds)
    for name, rows in {"builds": _builds, "tallies": _tallies, "null_counts": _null_counts}.items():
        keyed = (_key(build.service, build.month) | row for build in builds for row in rows(build))
        session.add_rows(f"receipts.{name}", keyed)
    session.add_rows(
        "receipts.failures",
        (
            _key(*key) | {"stage": it.stage, "message": it.message}
            for key, it in contents.failures.items()
        ),
    )
    _add_feed(session)
    session.add_rows("receipts.tlc_report", report_rows(Settings.load(session.home).report))


def build_warehouse(session: Session, catalogue: Catalogue, contents: Contents) -> list[Check]:
    builds = contents.builds
    load_dimensions(session)
    add_sources(session, contents)
    held = catalogue.for_services([build.service for build in builds]).rollups
    for name, table in held.items():
        paths = (it.files[name].file(session.home) for it in builds if table.holds(it.service))
        session.db.execute(f"create view {name} as from {read_parquet(paths)}")
    # The trips were tested month by month. Here they only need their views.
    views = ["stg_trips", "fct_trip"]
    return session.build("release", also=[*views, *(catalogue.rollups.keys() - held.keys())])


def save_warehouse(session: Session, path: Path) -> None:
    session.db.execute(
        f"""drop schema receipts cascade;
        attach {literal(path)} as saved (storage_version 'v1.2.0', block_size 16384);
        copy from database memory to saved;
        detach saved"""
    )
