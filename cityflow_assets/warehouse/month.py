"""The model stage of one month: dbt builds and tests, the rollups are reconciled, then committed."""

from contextlib import suppress
from pathlib import Path

from cityflow_assets.core.checks import Check, Outcome, require
from cityflow_assets.core.engine import Connect, workspace
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.sql_text import literal, read_parquet
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import (
    INGESTED_FILES,
    Build,
    Receipt,
    read_receipts,
    recording_failure,
    write_receipt,
)
from cityflow_assets.home.settings import Settings
from cityflow_assets.home.stamps import store
from cityflow_assets.ingest.discard import discard_raw
from cityflow_assets.warehouse.dbt_runs import build_in_process
from cityflow_assets.warehouse.dimensions import load_dimensions
from cityflow_assets.warehouse.manifest import parents
from cityflow_assets.warehouse.metrics.catalogue import load_catalogue
from cityflow_assets.warehouse.project import load_project
from cityflow_assets.warehouse.reconcile import reconcile_rollups
from cityflow_assets.warehouse.sources import Sources
from cityflow_assets.warehouse.versions import model_version

RECONCILE = "rollups_reconcile_with_trips"
# Sums are packed as differences, since they seldom repeat.
_PARQUET = """parquet_version v2, dictionary_size_limit 300,
    compression zstd, compression_level 1, write_bloom_filter false"""


Staged = dict[str, dict[str, Path]]
"""For each service, the file of each of its rollups."""


def _model(
    home: Home, builds: list[Build], connect: Connect, staging: Path
) -> tuple[Staged, list[Check]]:
    """Build, test, write and reconcile the rollups of these builds, or raise."""
    project, whole = load_project(home), load_catalogue(home)
    catalogue = whole.for_services([build.service for build in builds])
    unused = {f"model.cityflow.{name}" for name in whole.rollups.keys() - catalogue.rollups.keys()}
    nodes = [
        node
        for node in (*project.manifest.relations("month"), *project.manifest.tests("month"))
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
            it.service: {"trips": it.files["trips"].file(home), **staged[it.service]}
            for it in builds
        }
        differences = reconcile_rollups(db, catalogue, written)
        days = read_parquet(paths["rollup_day"] for paths in staged.values())
        [(counted,)] = db.execute(f"select coalesce(sum(trips), 0) from {days}").fetchall()
    trips = sum(build.audit.clean.rows for build in builds)
    if counted != trips:
        differences.append(f"fct_trip has {counted:,} trips, and ingest wrote {trips:,}.")
    message = " ".join(differences[:3]) or "Every rollup equals fct_trip at its own grain."
    return staged, require([*checks, Check(RECONCILE, not differences, message)])


def _commit(
    home: Home, receipt: Receipt, build: Build, rollups: dict[str, Path], version: str
) -> None:
    files = {kind: build.files[kind] for kind in INGESTED_FILES}
    files |= store(home, rollups, home.lake(build.month))
    # Modelling the last good version again says nothing about a newer one that failed.
    if build is receipt.newest:
        receipt.ingested = None
        if receipt.failure and receipt.failure.stage == "model":
            receipt.failure = None
    receipt.committed = build.model_copy(update={"files": files, "model_version": version})
    write_receipt(home, receipt)
    if not Settings.load(home).keep_raw:
        discard_raw(home, build)


def model_month(home: Home, month: str, connect: Connect) -> Outcome:
    """Model the services of a month that wait for it; if none does, all that it holds.

    Only what passed the identity is read, whatever run this is part of. If one service fails, the
    others are still committed.
    """
    with home.staging(month) as staging:
        version = model_version(home)

        def model(pairs: list[tuple[Receipt, Build]]) -> list[Check]:
            staged, checks = _model(home, [build for _, build in pairs], connect, staging)
            for receipt, build in pairs:
                _commit(home, receipt, build, staged[build.service], version)
            return checks

        receipts = read_receipts(home, month).values()
        held = [(it, it.newest) for it in receipts if it.newest and it.newest.has_trips(home)]
        waiting = [pair for pair in held if pair[1].needs_model(home, version)] or held
        if len(waiting) > 1:
            # One dbt run for all of them is the fast way. Running each alone finds the culprit.
            with suppress(CityflowError):
                return Outcome(checks=model(waiting))
        outcome = Outcome()
        for receipt, build in waiting:
            try:
                with recording_failure(home, receipt, "model", version):
                    outcome.checks += model([(receipt, build)])
            except CityflowError as error:
                outcome.add_failure(error)
                # A release needs the last good version's rollups to be current too.
                last = receipt.committed
                if (
                    last
                    and last is not build
                    and last.needs_model(home, version)
                    and last.has_trips(home)
                ):
                    with suppress(CityflowError):
                        model([(receipt, last)])
        return outcome


def recheck_models(home: Home, month: str, connect: Connect) -> Outcome:
    """Run a month's tests and reconcile on its newest trips, and change nothing."""
    outcome = Outcome()
    with home.staging(month) as staging:
        newest = (it.newest for it in read_receipts(home, month).values())
        try:
            if builds := [it for it in newest if it and it.has_trips(home)]:
                outcome.checks = _model(home, builds, connect, staging)[1]
        except CityflowError as error:
            outcome.add_failure(error)
    return outcome
