"""The model stage of one month: dbt builds and tests, the rollups are reconciled, then committed."""

from contextlib import suppress
from pathlib import Path

from cityflow_assets.core.checks import Check, ChecksFailed, Outcome, require
from cityflow_assets.core.engine import borrow
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.sql_text import literal, read_parquet
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import (
    INGESTED_FILES,
    Receipt,
    read_receipts,
    recording_failure,
    write_receipt,
)
from cityflow_assets.home.settings import Settings
from cityflow_assets.home.stamps import store
from cityflow_assets.ingest.discard import discard_raw
from cityflow_assets.warehouse.dimensions import ensure_dimensions, load_dimensions
from cityflow_assets.warehouse.metrics.catalogue import load_catalogue
from cityflow_assets.warehouse.reconcile import reconcile_rollups
from cityflow_assets.warehouse.session import Session
from cityflow_assets.warehouse.versions import model_version

RECONCILE = "rollups_reconcile_with_trips"
# Sums are packed as differences, since they seldom repeat.
_PARQUET = """parquet_version v2, dictionary_size_limit 300,
    compression zstd, compression_level 1, write_bloom_filter false"""


def _model(home: Home, receipts: list[Receipt], staging: Path, version: str) -> Outcome:
    builds = [build for receipt in receipts if (build := receipt.newest)]
    whole = load_catalogue(home)
    catalogue = whole.for_services([build.service for build in builds])
    staged = {
        build.service: {
            name: staging / f"{build.service}-{name}.parquet"
            for name in whole.for_services([build.service]).rollups
        }
        for build in builds
    }
    with borrow(staging) as db:
        session = Session(home, db)
        load_dimensions(session)
        session.add_lake("trips", builds)
        checks = session.build("month", skip=whole.rollups.keys() - catalogue.rollups.keys())
        figures = {name: {"rows": session.count(name)} for name in catalogue.rollups}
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
    checks = require(
        [*checks, Check(RECONCILE, not differences, message, {"rollups": len(figures)})]
    )

    keep_raw = Settings.load(home).keep_raw
    for receipt, build in zip(receipts, builds, strict=True):
        files = {kind: build.files[kind] for kind in INGESTED_FILES}
        files |= store(home, staged[build.service], home.lake(build.month))
        # Modelling the last good version again says nothing about a newer file that failed.
        is_newest = not receipt.fetched or receipt.fetched.sha256 == build.fetched.sha256
        if is_newest and receipt.failure and receipt.failure.stage == "model":
            receipt.failure = None
        receipt.committed = build.model_copy(update={"files": files, "model_version": version})
        receipt.ingested = None
        write_receipt(home, receipt)
        if not keep_raw:
            discard_raw(home, build)
    services = {"services": ", ".join(build.service for build in builds), "rows": trips}
    return Outcome({"stg_trips": services, "fct_trip": services, **figures}, checks)


def _as_one(errors: list[CityflowError]) -> ChecksFailed:
    """A check that any service failed has failed for the month."""
    ran = [check for it in errors if isinstance(it, ChecksFailed) for check in it.checks]
    worst = {check.name: check for check in sorted(ran, key=lambda it: not it.passed)}
    return ChecksFailed(list(worst.values()), " ".join(map(str, errors)))


def model_month(home: Home, month: str) -> Outcome | None:
    """Model the services of a month that wait for it; if none does, all that it holds.

    Only a receipt that passed the identity is read, whatever run this is part of. If one service
    fails, the others are still committed, and its error is raised. None if there is nothing to do.
    """
    ensure_dimensions(home)
    with home.staging(month) as staging:
        version = model_version(home)
        held = [it for it in read_receipts(home, month).values() if it.can_model(home)]
        receipts = [it for it in held if it.needs_model(home, version)] or held
        if len(receipts) > 1:
            # One dbt run for all of them is the fast way. Running each alone finds the culprit.
            with suppress(CityflowError):
                return _model(home, receipts, staging, version)
        outcome, errors = None, []
        for receipt in receipts:
            try:
                with recording_failure(home, receipt, "model", version):
                    outcome = _model(home, [receipt], staging, version)
            except CityflowError as error:
                errors.append(error)
        if errors:
            raise _as_one(errors)
        return outcome
