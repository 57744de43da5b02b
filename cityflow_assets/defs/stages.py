"""Turns a stage into assets."""

from collections.abc import Callable, Iterator, Sequence
from graphlib import TopologicalSorter
from typing import Any, cast

import dagster as dg

from cityflow_assets.core.checks import Check, ChecksFailed, Outcome
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import FIRST_MONTH
from cityflow_assets.defs.liveness import claim_run

# Services start in different years, but assets can share a job only if they share a calendar.
MONTHS = dg.MonthlyPartitionsDefinition(FIRST_MONTH, fmt="%Y-%m", end_offset=1)
MONTH_TAG = "dagster/partition"

Work = Callable[[dg.AssetExecutionContext], Outcome | None]
Event = dg.MaterializeResult[Any] | dg.AssetCheckResult


def _result(spec: dg.AssetCheckSpec, check: Check) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        asset_key=spec.asset_key,
        check_name=spec.name,
        passed=check.passed,
        description=check.message,
        metadata=check.figures,
        severity=dg.AssetCheckSeverity.ERROR if spec.blocking else dg.AssetCheckSeverity.WARN,
    )


def _tag_with_month(context: dg.AssetExecutionContext) -> None:
    """An asset backfill names its month as a range, and its checks would be filed under none.

    The tag stays in memory, as Dagster cannot retry a stored run that has both kinds.
    """
    cast(dict[str, str], context.run.tags).setdefault(MONTH_TAG, context.partition_key)


def stage_assets(
    name: str,
    specs: Sequence[dg.AssetSpec],
    check_specs: Sequence[dg.AssetCheckSpec],
    work: Work,
    nothing: str = "",
) -> dg.AssetsDefinition:
    """One op for a whole stage.

    The stage runs all its checks and commits only if they pass, whichever of its assets and checks
    were selected: a selection decides what is reported, never what is skipped. `nothing` says why,
    when `work` has nothing to do. The assets then still materialise, as a skipped output would
    silently skip everything downstream.
    """
    parents = {spec.key: [dep.asset_key for dep in spec.deps] for spec in specs}
    in_order = [key for key in TopologicalSorter(parents).static_order() if key in parents]
    monthly = specs[0].partitions_def is not None

    @dg.multi_asset(
        name=name,
        specs=specs,
        check_specs=check_specs,
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.multi_run(1) if monthly else None,
    )
    def assets(context: dg.AssetExecutionContext) -> Iterator[Event]:
        claim_run(context.instance, context.run.run_id)
        if monthly:
            _tag_with_month(context)
        selected = {
            it.name: it for it in check_specs if it.key in context.selected_asset_check_keys
        }
        try:
            outcome = work(context)
        except CityflowError as error:
            ran = error.checks if isinstance(error, ChecksFailed) else []
            yield from (_result(selected[it.name], it) for it in ran if it.name in selected)
            raise dg.Failure(str(error), allow_retries=False) from None
        for key in in_order:
            if key in context.selected_asset_keys:
                figures = (
                    dict(outcome.assets.get(key.path[-1], {"rows": 0}))
                    if outcome
                    else {"rows": 0, "note": nothing}
                )
                if "rows" in figures:
                    label = "dagster/partition_row_count" if monthly else "dagster/row_count"
                    figures[label] = figures.pop("rows")
                yield dg.MaterializeResult(asset_key=key, metadata=figures)
        checks = {check.name: check for check in outcome.checks} if outcome else {}
        for spec in selected.values():
            yield _result(spec, checks[spec.name] if outcome else Check(spec.name, True, nothing))

    return assets


def column_schema(columns: Sequence[dict[str, Any]]) -> dict[str, dg.TableSchema]:
    listed = [
        dg.TableColumn(it["name"], it.get("data_type") or "?", it["description"]) for it in columns
    ]
    return {"dagster/column_schema": dg.TableSchema(listed)}
