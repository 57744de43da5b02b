"""Keeps Dagster's picture of the months equal to the home, and gives one view of them all.

Runs alone cannot: a home may be older than its Dagster history, and when a run fails, Dagster marks
even the services that had no file as failed.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial

import dagster as dg

from cityflow_assets.core.checks import Figures
from cityflow_assets.core.months import describe, span
from cityflow_assets.core.services import SERVICES
from cityflow_assets.defs.holdings import loaded_assets, modelled_assets, service_assets
from cityflow_assets.defs.jobs import MONTH_JOB, Jobs
from cityflow_assets.defs.liveness import is_busy
from cityflow_assets.defs.reporting import MONTHS, materialization
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Key, Receipt, now, read_receipts
from cityflow_assets.home.settings import Settings
from cityflow_assets.home.stamps import digest
from cityflow_assets.sources.stage import survey
from cityflow_assets.warehouse.plan import Task, pending

OVERVIEW = dg.AssetSpec(
    "service_months",
    description="Which months of each service are loaded, missing, out of date or failed.",
    group_name="overview",
)

Receipts = Mapping[Key, Receipt]
_Status = dg.AssetPartitionStatus


def _states(receipts: Receipts, tasks: list[Task]) -> dict[str, str]:
    """For each service and state, its months."""
    reasons = {(it.service, it.month): it.reason for it in tasks}
    keys = sorted({*receipts, *reasons})
    months: dict[str, list[str]] = {}
    for service in dict.fromkeys(key[0] for key in keys):
        for month in span(min(key[1] for key in keys), max(key[1] for key in keys)):
            receipt, reason = receipts.get((service, month)), reasons.get((service, month))
            if receipt and receipt.failure:
                state = "failed"
            elif receipt and receipt.committed:
                state = f"out of date ({reason})" if reason else "loaded"
            else:
                state = "missing (not yet built)" if reason else "missing (no file)"
            months.setdefault(f"{service}: {state}", []).append(month)
    failures = {
        f"{' '.join(key)}: cause": it.failure.message for key, it in receipts.items() if it.failure
    }
    return {state: describe(listed) for state, listed in sorted(months.items())} | failures


def _corrections(
    instance: dg.DagsterInstance, home: Home, receipts: Receipts, keys: list[dg.AssetKey]
) -> Iterator[dg.AssetMaterialization | dg.RunRequest]:
    months: dict[str, list[Receipt]] = {}
    for (_, month), receipt in receipts.items():
        months.setdefault(month, []).append(receipt)

    def assets(month: str, counted: bool) -> dict[str, Figures]:
        return loaded_assets(home, months[month]) | modelled_assets(home, months[month], counted)

    counted = cache(partial(assets, counted=True))
    held = {month: assets(month, counted=False).keys() for month in months}
    failed = {
        (name, key[1])
        for key, it in receipts.items()
        if it.failure
        for name in service_assets(key[0])
    }
    of_services = {name for service in SERVICES for name in service_assets(service)}
    failed_months = {month for _, month in failed}
    to_clear: dict[str, list[dg.AssetKey]] = {}
    for key in keys:
        name = key.to_user_string()

        def wrongly_failed(statuses: Mapping[str, _Status | None], name: str = name) -> list[str]:
            return [
                month
                for month, status in statuses.items()
                if status == _Status.FAILED
                and name not in held.get(month, ())
                and not ((name, month) in failed if name in of_services else month in failed_months)
            ]

        read = partial(instance.get_status_by_partition, key, MONTHS.get_partition_keys(), MONTHS)
        if wrongly_failed(statuses := read() or {}):
            instance.wipe_asset_cached_status(
                [key]
            )  # It would not notice a later run that skipped.
            statuses = read() or {}
        if any(
            it == _Status.MATERIALIZED and name not in held.get(month, ())
            for month, it in statuses.items()
        ):
            instance.wipe_assets([key])  # Dagster cannot forget one partition alone.
            statuses = {}
        for month in wrongly_failed(statuses):
            to_clear.setdefault(month, []).append(key)
        for month in (month for month in months if name in held[month]):
            status = statuses.get(month)
            if status is None or (status == _Status.FAILED and month not in failed_months):
                yield materialization(key, counted(month)[name], month)
    for month, selected in to_clear.items():
        run_key = digest(
            month, selected, [it.model_dump() for it in months.get(month, [])], f"{now():%F %H}"
        )
        yield dg.RunRequest(run_key, partition_key=month, asset_selection=selected)


def overview_sensor(
    home: Home, jobs: Jobs, steps: Sequence[dg.AssetsDefinition]
) -> dg.SensorDefinition:
    @dg.sensor(
        job=jobs[MONTH_JOB],
        minimum_interval_seconds=10,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def show_home(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Updates service_months, and any partition whose colour differs from what the home holds."""
        instance, settings = context.instance, Settings.load(home)
        if is_busy(home, instance):
            return dg.SkipReason("Work is in progress.")
        receipts = read_receipts(home)
        offers = (
            {} if settings.base_url else survey(home, settings, settings.scope, receipts, False)
        )
        tasks = pending(home, receipts, offers, settings.scope, retry=False)
        states = _states(receipts, tasks)
        last_run = [it.run_id for it in instance.get_runs(limit=1)]
        if (cursor := digest(states, last_run)) == context.cursor:
            return dg.SkipReason("Nothing has changed.")
        corrections = list(
            _corrections(instance, home, receipts, [key for it in steps for key in it.keys])
        )
        # A new version of the file is what makes Dagster call the assets after it out of date.
        republished = [
            materialization(
                f"raw_{it.service}",
                {"note": "Republished, and not yet built.", "version": "republished"},
                it.month,
            )
            for it in tasks
            if it.reason == "source changed" and (it.service, it.month) in offers
        ]
        return dg.SensorResult(
            run_requests=[it for it in corrections if isinstance(it, dg.RunRequest)],
            asset_events=[
                *(it for it in corrections if isinstance(it, dg.AssetMaterialization)),
                *republished,
                dg.AssetMaterialization(OVERVIEW.key, metadata=states),
            ],
            cursor=cursor,
        )

    return show_home
