"""Holds the counts in receipts to the lake's files, so that edited ones are never released."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import duckdb

from cityflow_assets.core.engine import Connect, workspace
from cityflow_assets.home.inventory import Inventory
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import (
    INGESTED_FILES,
    Audit,
    Build,
    Tally,
    read_receipt,
    write_receipt,
)
from cityflow_assets.ingest.identity import recount


def audit_of_files(home: Home, db: duckdb.DuckDBPyConnection, build: Build) -> Audit:
    """The source's side is what the rest adds up to, as it did when the month was ingested."""
    files = {kind: build.files[kind].file(home) for kind in INGESTED_FILES}
    audit = recount(db, Tally(), files, build.audit.nulls)
    rows = [audit.clean, *audit.quarantined.values()]
    audit.source = Tally(
        rows=sum(it.rows for it in rows),
        total_cents=sum(it.total_cents for it in (*rows, audit.withheld)),
        fare_cents=sum(it.fare_cents for it in (*rows, audit.withheld)),
    )
    return audit


def edited_receipts(home: Home) -> Iterator[Build]:
    """The builds whose counts differ from those that the same files were released with."""
    with suppress(FileNotFoundError, ValueError):
        for released in Inventory.read(home.current).builds:
            build = read_receipt(home, released.service, released.month).committed
            is_same = build and all(
                build.files[it].path == released.files[it].path for it in INGESTED_FILES
            )
            if build and is_same and build.audit != released.audit:
                yield build


def repair_receipts(home: Home, connect: Connect, scratch: Path) -> None:
    for build in edited_receipts(home):
        with home.lock(build.month), workspace(connect, scratch) as db:
            receipt = read_receipt(home, build.service, build.month)
            if (held := receipt.committed) and held.has_trips(home) and not held.lost:
                held.audit = audit_of_files(home, db, held)
                write_receipt(home, receipt)
