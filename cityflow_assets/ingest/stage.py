"""The ingest stage of one service-month: write to staging, audit there, then commit."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import polars as pl

from cityflow_assets.core.checks import Check, require
from cityflow_assets.core.engine import Connect, workspace
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.zones.facts import SHAPES_FILE
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import (
    INGESTED_FILES,
    Audit,
    Build,
    Fetched,
    Restatement,
    Tally,
    read_receipt,
    recording_failure,
    write_receipt,
)
from cityflow_assets.home.settings import Settings
from cityflow_assets.home.stamps import sha256, store
from cityflow_assets.ingest import identity
from cityflow_assets.ingest.judge import write_lake_files
from cityflow_assets.ingest.lake import read_zones, store_trips
from cityflow_assets.ingest.lake_columns import lake_version
from cityflow_assets.ingest.normalise import Locate
from cityflow_assets.ingest.rules import attempt, rules_version
from cityflow_assets.sources.bike_files import read_name
from cityflow_assets.sources.files.opened import scan
from cityflow_assets.sources.files.reader import open_files, reading
from cityflow_assets.sources.files.totals import count_source
from cityflow_assets.sources.names import name_files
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


def _require_every_part(home: Home, built: Fetched, fetched: Fetched) -> None:
    """A file that has gone needs a new one in its place, and for bikes one of the same city."""

    def city(path: Path) -> bool:
        return bool((named := read_name(path.name)) and named.is_jersey)

    before, after = ({it.file(home): it.sha256 for it in each.files} for each in (built, fetched))
    new = {city(path) for path in after.keys() - before.keys()}
    for path, content in before.items():
        if path not in after and content not in after.values() and city(path) not in new:
            raise CityflowError(
                f"{path.name} was part of this month, and is gone: put it back, or build with "
                "--force to do without it."
            )


def _require_yellow(trips: Path, zones: pl.DataFrame, name: str) -> None:
    """Green taxis may not pick up in central Manhattan or at the airports, where yellow ones mostly do."""
    pickups = scan(trips).select(zone_id="pickup_zone_id")
    placed = pickups.join(zones.lazy().filter("is_mapped"), "zone_id")
    share = placed.select((pl.col("service_zone") == "Boro Zone").mean()).collect().item()
    if share and share > 0.5:
        raise CityflowError(
            f"{name} does not say whether it is of yellow or green taxis, and {share:.0%} of its "
            "pickups are where green ones work: put green or yellow in its name."
        )


def _checks(
    audit: Audit, service: str, name: str, before: Tally | None, force: bool
) -> list[Check]:
    checks = [
        identity.check_identity(audit),
        identity.check_plausible(audit, name),
        identity.check_restatement(audit, before, force),
    ]
    return [replace(it, subject=f"trips_{service}") for it in checks]


def recheck_ingest(home: Home, build: Build, connect: Connect) -> list[Check]:
    """Count a build's lake files again, against what its source was found to hold."""
    if build.lake_version is None or build.lost:
        return []
    with home.staging(build.month) as staging, workspace(connect, staging) as db:
        files = {kind: build.files[kind].file(home) for kind in INGESTED_FILES}
        audit = identity.recount(db, build.audit.source, files, build.audit.nulls)
    name = ", ".join(Path(it.path).name for it in build.fetched.files)
    # A loss that it was built with was accepted then.
    before = build.restates.clean if build.restates else None
    return _checks(audit, build.service, name, before, force=True)


def ingest(
    home: Home, service: str, month: str, connect: Connect, force: bool = False
) -> list[Check]:
    """Turn the fetched files into lake files, or raise. No check runs if there are none."""
    with home.staging(month) as staging:
        receipt = read_receipt(home, service, month)
        fetched = receipt.fetched
        if fetched is None:
            return []
        paths = [file.file(home) for file in fetched.files]
        name = name_files(paths)
        with recording_failure(home, receipt, "ingest", attempt(service, fetched.sha256)):
            if receipt.committed and not force:
                _require_every_part(home, receipt.committed.fetched, fetched)
            with reading(name):
                source = open_files(
                    paths, service, [month], month, staging, Settings.load(home).clock
                )
                shapes = home.zones / SHAPES_FILE
                shapes_sha256 = (
                    sha256(shapes) if "pickup_longitude" in source.match.fields else None
                )
                locate = locator(shapes, shapes_sha256) if shapes_sha256 else None
                zones = read_zones(home)
                files, filled = write_lake_files(
                    source.rows, source.match, month, staging, zones, locate
                )
            if source.match.could_be_green and "yellow" not in fetched.origin.lower():
                _require_yellow(files["trips"], zones, name)
            with workspace(connect, staging) as db:
                audit = identity.recount(
                    db, count_source(db, source.sql, source.match), files, filled
                )
            before = receipt.committed.audit.clean if receipt.committed else None
            checks = require(_checks(audit, service, name, before, force))
            if not all(file.holds(home) for file in fetched.files):
                raise CityflowError(f"{name} changed while it was being read.")
            claim_kind(home, source.synthetic, name)
            receipt.ingested = Build(
                service=service,
                month=month,
                fetched=fetched,
                synthetic=source.synthetic,
                layout=source.match.layout,
                clock=source.clock,
                unknown_columns=source.match.unknown,
                rules_version=rules_version(service),
                shapes_sha256=shapes_sha256,
                audit=audit,
                lake_version=lake_version(home),
                files=store_trips(home, files.pop("trips"), service, month)
                | store(home, files, home.lake(month), f"{service}-"),
                restates=_restates(receipt.committed, fetched),
            )
            receipt.failure = None
            write_receipt(home, receipt)
        return checks
