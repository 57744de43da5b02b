"""The two steps of a month: fetch and ingest each service, then model and reconcile them together."""

from collections.abc import Iterator
from contextlib import suppress

import dagster as dg
from dagster_duckdb import DuckDBResource
from pydantic import Field

from cityflow_assets.core.checks import Outcome
from cityflow_assets.core.engine import Connect
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.services import SERVICES
from cityflow_assets.defs.holdings import TRIPS, loaded_assets, modelled_assets, service_assets
from cityflow_assets.defs.reporting import (
    MONTHS,
    Events,
    attempt,
    column_schema,
    materialization,
    report,
    report_rechecks,
)
from cityflow_assets.defs.translator import stage_assets
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import INGESTED_FILES, read_receipts
from cityflow_assets.ingest import identity
from cityflow_assets.ingest.rules import MAX_QUARANTINED_SHARE, MAX_RESTATEMENT_LOSS
from cityflow_assets.ingest.stage import ingest, recheck_ingest
from cityflow_assets.sources.stage import fetch
from cityflow_assets.warehouse.dimensions import build_dimensions, has_dimensions
from cityflow_assets.warehouse.month import RECONCILE, model_month, recheck_models
from cityflow_assets.warehouse.project import load_project

LOAD_STEP = "load_month"
_CHECKS = {
    identity.IDENTITY: "The source's rows and cents, as DuckDB counts them, equal those written.",
    identity.PLAUSIBLE: f"The file has rows, and at most {MAX_QUARANTINED_SHARE:.0%} are quarantined.",
    identity.RESTATEMENT: f"A new version loses at most {MAX_RESTATEMENT_LOSS:.0%} of the trips.",
}


class LoadConfig(dg.Config):
    force: bool = Field(False, description="Accept a new version that loses over 20% of its trips.")


def _held_months(home: Home) -> list[str]:
    return sorted({month for _, month in read_receipts(home)})


def _load_specs(home: Home) -> Iterator[dg.AssetSpec]:
    nodes = load_project(home).manifest.nodes

    def lake_spec(name: str, kind: str, label: str, deps: list[str]) -> dg.AssetSpec:
        source = nodes[f"source.cityflow.lake.{kind}"]
        return dg.AssetSpec(
            name,
            description=f"{label}. {source['description']}",
            deps=deps,
            metadata=column_schema(source["columns"].values()),
            group_name="lake",
            kinds={"polars", "parquet"},
        )

    for name, service in SERVICES.items():
        yield dg.AssetSpec(
            f"raw_{name}",
            description=f"{service.label}: the month's source file, fetched and hashed.",
            deps=["zone_shapes"],
            group_name="sources",
            kinds={"file"},
        )
        for kind in INGESTED_FILES:
            yield lake_spec(f"{kind}_{name}", kind, service.label, [f"raw_{name}"])
    yield lake_spec(TRIPS, "trips", "Every service", [f"trips_{name}" for name in SERVICES])


def _load(home: Home, month: str, selected: set[str], connect: Connect, force: bool) -> Outcome:
    """Ingest always fetches first, so that a retry reads the file as it is now."""
    outcome, done = Outcome(), {TRIPS}
    for service in SERVICES:
        raw, *lake = service_assets(service)
        try:
            if selected & {raw, *lake}:
                fetch(home, service, month)
                done.add(raw)
            if selected & {*lake}:
                outcome.checks += ingest(home, service, month, connect, force)
                done.update(lake)
        except CityflowError as error:
            outcome.add_failure(error)
    if outcome.errors or not (TRIPS in selected or outcome.checks):
        done.remove(TRIPS)
    held = loaded_assets(home, read_receipts(home, month).values())
    outcome.assets = {name: it for name, it in held.items() if name in done}
    return outcome


def _recheck_load(home: Home, month: str, selected: set[str], connect: Connect) -> Outcome:
    """A service that failed keeps that result, since its last good version would pass."""
    outcome = Outcome()
    for receipt in read_receipts(home, month).values():
        build, has_failed = receipt.newest, receipt.failure and receipt.failure.stage != "model"
        if (
            build
            and f"trips_{build.service}" in selected
            and build.has_trips(home)
            and not has_failed
        ):
            outcome.checks += recheck_ingest(home, build, connect)
    return outcome


def _take_mended_files(context: dg.AssetExecutionContext, home: Home, connect: Connect) -> None:
    """A retry of the model step alone must see a file that was mended after dbt refused it."""
    month = context.partition_key
    for (service, _), receipt in read_receipts(home, month).items():
        if receipt.ingested and receipt.failure and receipt.failure.stage == "model":
            with suppress(CityflowError):  # It is in the receipt.
                fetched = fetch(home, service, month)
                if fetched and fetched.sha256 != receipt.ingested.fetched.sha256:
                    loaded = _load(home, month, {f"trips_{service}"}, connect, force=False)
                    for name, figures in loaded.assets.items():
                        context.log_event(materialization(name, figures, month))


def month_assets(home: Home) -> list[dg.AssetsDefinition]:
    @dg.multi_asset(
        name=LOAD_STEP,
        specs=[
            it.replace_attributes(partitions_def=MONTHS, skippable=True) for it in _load_specs(home)
        ],
        check_specs=[
            dg.AssetCheckSpec(
                name,
                asset=f"trips_{service}",
                description=text,
                blocking=True,
                partitions_def=MONTHS,
            )
            for service in SERVICES
            for name, text in _CHECKS.items()
        ],
        can_subset=True,
        # It goes first even in a selection that leaves out `trips`, which links the two steps.
        op_tags={"dagster/priority": "1"},
    )
    def load(
        context: dg.AssetExecutionContext, config: LoadConfig, duckdb: DuckDBResource
    ) -> Events:
        connect = duckdb.get_connection
        if selected := {key.to_user_string() for key in context.selected_asset_keys}:
            outcome = attempt(
                context, lambda: _load(home, context.partition_key, selected, connect, config.force)
            )
            yield from report(context, outcome)
        else:
            checked = {it.asset_key.to_user_string() for it in context.selected_asset_check_keys}
            yield from report_rechecks(
                context,
                _held_months(home),
                lambda month: _recheck_load(home, month, checked, connect),
            )

    def model(context: dg.AssetExecutionContext, connect: Connect) -> Outcome:
        month = context.partition_key
        _take_mended_files(context, home, connect)
        before = loaded_assets(home, read_receipts(home, month).values())
        outcome = model_month(home, month, connect)
        receipts = read_receipts(home, month).values()
        if not outcome.errors:
            amended = {
                name: it
                for name, it in loaded_assets(home, receipts).items()
                if before.get(name) != it
            }
            outcome.assets = amended | modelled_assets(home, receipts)
        if not outcome.assets:
            outcome.errors = outcome.errors or [it.failure.message for it in receipts if it.failure]
        return outcome

    def model_month_step(context: dg.AssetExecutionContext, duckdb: DuckDBResource) -> Events:
        connect = duckdb.get_connection
        if not has_dimensions(home) and _held_months(home):
            for name, figures in build_dimensions(home, connect).assets.items():
                context.log_event(materialization(name, figures))
        if context.selected_asset_keys:
            yield from report(context, attempt(context, lambda: model(context, connect)))
        else:
            yield from report_rechecks(
                context, _held_months(home), lambda month: recheck_models(home, month, connect)
            )

    reconcile = dg.AssetCheckSpec(
        RECONCILE,
        asset="fct_trip",
        description="Each rollup's written files add up to the lake's own totals.",
        blocking=True,
        partitions_def=MONTHS,
    )
    return [
        load,
        stage_assets(
            "model_month", load_project(home), "month", model_month_step, "fct_trip", [reconcile]
        ),
    ]
