"""Tells Dagster what a stage did: the assets that now hold data, and the checks that ran."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from graphlib import TopologicalSorter
from typing import Any

import dagster as dg

from cityflow_assets.core.checks import Check, Figures, Outcome
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import FIRST_MONTH
from cityflow_assets.defs.liveness import claim_run

# Services start in different years, but assets can share a job only if they share a calendar.
MONTHS = dg.MonthlyPartitionsDefinition(FIRST_MONTH, fmt="%Y-%m", end_offset=1)
DBT_ID = "dagster_dbt/unique_id"

Events = Iterator[dg.MaterializeResult[Any] | dg.AssetCheckResult]


def _metadata(figures: Figures, month: str | None) -> Figures:
    rows = "dagster/partition_row_count" if month else "dagster/row_count"
    return {
        rows if name == "rows" else name: it for name, it in figures.items() if name != "version"
    }


def materialization(
    key: str | dg.AssetKey, figures: Figures, month: str | None = None
) -> dg.AssetMaterialization:
    """For an asset that changed outside the selection of any run."""
    tags = {"dagster/data_version": figures["version"]} if "version" in figures else None
    return dg.AssetMaterialization(
        key, metadata=_metadata(figures, month), partition=month, tags=tags
    )


def attempt(context: dg.AssetExecutionContext, stage: Callable[[], Outcome]) -> Outcome:
    claim_run(context.instance, context.run.run_id)
    try:
        return stage()
    except CityflowError as error:
        outcome = Outcome()
        outcome.add_failure(error)
        return outcome


def _verdicts(
    context: dg.AssetExecutionContext, checks: list[Check]
) -> Iterator[tuple[dg.AssetCheckSpec, Check]]:
    """For each selected check that ran, its worst result."""
    for spec in context.assets_def.check_specs:
        subjects = ("", spec.asset_key.to_user_string(), spec.metadata.get(DBT_ID))
        ran = [
            it for it in checks if it.name == spec.name and it.subject in subjects and it.has_run
        ]
        if ran and spec.key in context.selected_asset_check_keys:
            yield spec, min(ran, key=lambda it: it.passed)


def _result(spec: dg.AssetCheckSpec, check: Check) -> dict[str, Any]:
    is_error = spec.blocking and not check.is_warning
    return {
        "asset_key": spec.asset_key,
        "check_name": spec.name,
        "passed": check.passed,
        "description": check.message,
        "metadata": check.figures,
        "severity": dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
    }


def report(context: dg.AssetExecutionContext, outcome: Outcome) -> Events:
    """An asset that the outcome lacks is skipped. One that changed unselected is recorded all the same.

    A stage runs all its checks whichever were selected, so no selection can publish what fails them.
    """
    month = (
        context.partition_key
        if context.assets_def.partitions_def and context.has_partition_key
        else None
    )
    graph = context.job_def.asset_layer.asset_graph
    assets = {dg.AssetKey.from_user_string(name): it for name, it in outcome.assets.items()}
    parents = {key: graph.get(key).parent_keys for key in context.selected_asset_keys}
    for key in assets.keys() - parents.keys():
        context.log_event(materialization(key, assets[key], month))
    for key in TopologicalSorter(parents).static_order():
        if key in assets and key in parents:
            version = assets[key].get("version")
            yield dg.MaterializeResult(
                asset_key=key,
                metadata=_metadata(assets[key], month),
                data_version=dg.DataVersion(version) if version else None,
            )
    for spec, check in _verdicts(context, outcome.checks):
        yield dg.AssetCheckResult(**_result(spec, check))
    if outcome.errors:
        raise dg.Failure("\n".join(outcome.errors), allow_retries=False)


def report_rechecks(
    context: dg.AssetExecutionContext, months: list[str], recheck: Callable[[str], Outcome]
) -> Events:
    """A run of checks alone may name no month. It then checks, and records, each of `months`."""
    if context.has_partition_key:
        yield from report(context, attempt(context, partial(recheck, context.partition_key)))
        return
    outcomes = {month: attempt(context, partial(recheck, month)) for month in months}
    checks: dict[str | None, list[Check]] = {month: it.checks for month, it in outcomes.items()}
    checks[None] = [check for it in outcomes.values() for check in it.checks]
    # Dagster cannot make a check's result without a partition, but it takes evaluations as they are.
    for month, ran in checks.items():
        for spec, check in _verdicts(context, ran):
            context.log_event(dg.AssetCheckEvaluation(**_result(spec, check), partition=month))
    errors = [error for it in outcomes.values() for error in it.errors]
    errors += [it.message for it in checks[None] if not (it.passed or it.is_warning or errors)]
    yield from report(context, Outcome(errors=errors))


def column_schema(columns: Iterable[dict[str, Any]]) -> dict[str, dg.TableSchema]:
    listed = [
        dg.TableColumn(it["name"], it["data_type"] or "?", it["description"]) for it in columns
    ]
    return {"dagster/column_schema": dg.TableSchema(listed)}
