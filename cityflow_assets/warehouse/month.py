"""The model stage of one month: dbt builds and tests, the rollups are reconciled, then committed."""

from contextlib import suppress
from pathlib import Path

from cityflow_assets.core.checks import Check, Outcome, require
from cityflow_assets.core.engine import Connect, workspace
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.services import SERVICES
from cityflow_assets.core.sql_text import literal
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import (
    INGESTED_FILES,
    Build,
    Receipt,
    committed_builds,
    read_receipts,
    recording_failure,
    write_receipt,
)
from cityflow_assets.home.settings import Settings
from cityflow_assets.home.stamps import store
from cityflow_assets.ingest.amend import with_lost_files_empty, without_shared_rides
from cityflow_assets.ingest.discard import discard_raw
from cityflow_assets.ingest.lake import with_current_lake
from cityflow_assets.ingest.shared_rides import counted_twice
from cityflow_assets.warehouse.control_totals import reconcile_rollups
from cityflow_assets.warehouse.dbt_runs import build_in_process
from cityflow_assets.warehouse.dimensions import load_dimensions
from cityflow_assets.warehouse.manifest import parents
from cityflow_assets.warehouse.metrics.catalogue import load_catalogue
from cityflow_assets.warehouse.project import load_project
from cityflow_assets.warehouse.reconcile import compare_written
from cityflow_assets.warehouse.sources import Sources
from cityflow_assets.warehouse.versions import model_version

RECONCILE = "rollups_reconcile_with_trips"
# Sums are packed as differences, since they seldom repeat.
_PARQUET = """parquet_version v2, dictionary_size_limit 300,
    compression zstd, compression_level 1, write_bloom_filter false"""


Staged = dict[str, dict[str, Path]]
"""For each service, the file of each of its rollups."""


def _model(
    home: Home, builds: list[Build], connect: Connect, staging: Path, tested: bool = True
) -> tuple[Staged, list[Check]]:
    """Build, test, write and reconcile the rollups of these builds, or raise."""
    project, whole = load_project(home), load_catalogue(home)
    catalogue = whole.for_services([build.service for build in builds])
    unused = {f"model.cityflow.{name}" for name in whole.rollups.keys() - catalogue.rollups.keys()}
    nodes = [
        node
        for node in (
            *project.manifest.relations("month"),
            *project.manifest.tests("month") * tested,
        )
        if unused.isdisjoint([node["unique_id"], *parents(node)])
    ]
    staged = {
        build.service: {
            name: staging / f"{build.service}-{name}.parquet"
            for name in whole.for_services([build.service]).rollups
        }
        for build in builds
    }
    with workspace(connect, staging) as db:
        load_dimensions(home, db)
        Sources(home, db, project.manifest).add_lake("trips", builds)
        checks = build_in_process(db, project, nodes, staging)
        for service, paths in staged.items():
            for name, path in paths.items():
                rows = f"from {name} where service = '{service}'"
                db.execute(f"copy ({rows}) to {literal(path)} ({_PARQUET})")
        written = {
            name: [it[name] for it in staged.values() if name in it] for name in catalogue.rollups
        }
        differences = reconcile_rollups(db, home, catalogue, builds, written)
        for name, files in written.items():
            differences += compare_written(db, catalogue.rollups[name], files)
    message = " ".join(differences[:3]) or "Every rollup adds up to the lake's own totals."
    return staged, require([*checks, Check(RECONCILE, not differences, message)])


def _commit(
    home: Home, receipt: Receipt, build: Build, rollups: dict[str, Path], version: str
) -> None:
    files = {kind: build.files[kind] for kind in INGESTED_FILES}
    files |= store(home, rollups, home.lake(build.month))
    receipt.committed = build.model_copy(update={"files": files, "model_version": version})
    write_receipt(home, receipt)
    if not Settings.load(home).keep_raw:
        discard_raw(home, build)


def _amended(home: Home, build: Build, connect: Connect, staging: Path) -> Build:
    """With its lake files as a release needs them."""
    build = with_current_lake(home, with_lost_files_empty(home, build, staging), connect, staging)
    return without_shared_rides(home, build, _neighbours(home, build), connect, staging)


def _neighbours(home: Home, build: Build) -> list[Build]:
    shares_rides = SERVICES[build.service].is_filed_by_end
    return committed_builds(read_receipts(home, service=build.service)) if shares_rides else []


def _model_newest(
    home: Home, receipts: list[Receipt], connect: Connect, staging: Path, version: str
) -> list[Check]:
    builds = [_amended(home, it.newest, connect, staging) for it in receipts if it.newest]
    staged, checks = _model(home, builds, connect, staging)
    for receipt, build in zip(receipts, builds, strict=True):
        receipt.ingested = None
        if receipt.failure and receipt.failure.stage == "model":
            receipt.failure = None
        _commit(home, receipt, build, staged[build.service], version)
    return checks


def _is_waiting(home: Home, build: Build, version: str) -> bool:
    return build.needs_model(home, version) or bool(counted_twice(_neighbours(home, build), build))


def _keep_last_good(
    home: Home, receipt: Receipt, connect: Connect, staging: Path, version: str
) -> None:
    """After a failure, which stays on record: a release needs the released version's rollups current.

    Trips whose source is gone cannot be mended to pass a new test, so only reconcile can refuse them.
    """
    last = receipt.committed
    if last and _is_waiting(home, last, version) and last.can_model(home):
        has_source = all(file.holds(home) for file in last.fetched.files)
        if receipt.ingested or not has_source:
            with suppress(CityflowError):
                last = _amended(home, last, connect, staging)
                staged, _ = _model(home, [last], connect, staging, tested=has_source)
                _commit(home, receipt, last, staged[last.service], version)


def model_month(home: Home, month: str, connect: Connect) -> Outcome:
    """Model the services of a month that wait for it; if none does, all that it holds.

    Only what passed the identity is read, whatever run this is part of. If one service fails, the
    others are still committed.
    """
    with home.staging(month) as staging:
        version = model_version(home)
        held = [
            it
            for it in read_receipts(home, month).values()
            if it.newest and it.newest.can_model(home)
        ]
        waiting = [it for it in held if it.newest and _is_waiting(home, it.newest, version)] or held
        if len(waiting) > 1:
            # One dbt run for all of them is the fast way. Running each alone finds the culprit.
            with suppress(CityflowError):
                return Outcome(checks=_model_newest(home, waiting, connect, staging, version))
        outcome = Outcome()
        for receipt in waiting:
            try:
                with recording_failure(home, receipt, "model", version):
                    outcome.checks += _model_newest(home, [receipt], connect, staging, version)
            except CityflowError as error:
                outcome.add_failure(error)
                _keep_last_good(home, receipt, connect, staging, version)
        return outcome


def recheck_models(home: Home, month: str, connect: Connect) -> Outcome:
    """Run a month's tests and reconcile on its newest trips, and change nothing."""
    outcome = Outcome()
    with home.staging(month) as staging:
        newest = (it.newest for it in read_receipts(home, month).values())
        try:
            if builds := [
                with_current_lake(home, it, connect, staging)
                for it in newest
                if it and it.has_trips(home)
            ]:
                outcome.checks = _model(home, builds, connect, staging)[1]
        except CityflowError as error:
            outcome.add_failure(error)
    return outcome
