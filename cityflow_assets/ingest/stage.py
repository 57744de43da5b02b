"""The ingest stage of one service-month: write to staging, audit there, then commit."""

from functools import cache
from pathlib import Path

from cityflow_assets.core.checks import Check, require
from cityflow_assets.core.engine import borrow
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.zones.facts import SHAPES_FILE
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import (
    Build,
    Fetched,
    Restatement,
    read_receipt,
    recording_failure,
    write_receipt,
)
from cityflow_assets.home.stamps import sha256, store
from cityflow_assets.ingest import identity
from cityflow_assets.ingest.judge import write_lake_files
from cityflow_assets.ingest.normalise import Locate
from cityflow_assets.ingest.rules import attempt, rules_version
from cityflow_assets.sources.files.reader import open_source, reading
from cityflow_assets.sources.zones import claim_kind


@cache
def locator(shapes: Path, version: str = "") -> Locate:
    """`version` tells the cache when the file at that path has changed."""
    from cityflow_assets.core.zones.shapes import read_shapes
    from cityflow_assets.ingest.locate import Locator

    return Locator(read_shapes(shapes)).zones


def _restates(previous: Build | None, fetched: Fetched) -> Restatement | None:
    if previous is None or previous.fetched.sha256 == fetched.sha256:
        return previous.restates if previous else None
    return Restatement(sha256=previous.fetched.sha256, clean=previous.audit.clean)


def ingest(
    home: Home, service: str, month: str, force: bool = False
) -> tuple[Build, list[Check]] | None:
    """Turn the fetched files into lake files, or raise. None if nothing has been fetched."""
    with home.staging(month) as staging:
        receipt = read_receipt(home, service, month)
        fetched = receipt.fetched
        if fetched is None:
            return None
        paths = [file.file(home) for file in fetched.files]
        name = ", ".join(path.name for path in paths)
        with recording_failure(home, receipt, "ingest", attempt(service, fetched.sha256)):
            with reading(name):
                source = open_source(paths, service, [month], staging)
                shapes = home.zones / SHAPES_FILE
                shapes_sha256 = (
                    sha256(shapes) if "pickup_longitude" in source.match.fields else None
                )
                locate = locator(shapes, shapes_sha256) if shapes_sha256 else None
                files = write_lake_files(source.rows, source.match, month, staging, locate)
            with borrow(staging) as db:
                audit = identity.recount(db, source.sql, source.match, files)
            checks = require(
                [
                    identity.check_identity(audit),
                    identity.check_plausible(audit, name),
                    identity.check_restatement(audit, receipt.committed, force),
                ]
            )
            if not all(file.holds(home) for file in fetched.files):
                raise CityflowError(f"{name} changed while it was being read.")
            claim_kind(home, source.synthetic, name)
            receipt.ingested = Build(
                service=service,
                month=month,
                fetched=fetched,
                synthetic=source.synthetic,
                layout=source.match.layout.name,
                unknown_columns=source.match.unknown,
                rules_version=rules_version(service),
                shapes_sha256=shapes_sha256,
                audit=audit,
                files=store(home, files, home.lake(month), f"{service}-"),
                restates=_restates(receipt.committed, fetched),
            )
            receipt.failure = None
            write_receipt(home, receipt)
        return receipt.ingested, checks
