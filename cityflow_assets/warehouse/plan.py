"""What is pending, from what a source offers and what the receipts say.

`build`, `status`, the schedule and the sensor all ask here. It changes nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from cityflow_assets.core.zones.facts import SHAPES_FILE
from cityflow_assets.home.clocks import is_overruled
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Build, Key, Receipt, committed_builds
from cityflow_assets.home.settings import Scope, Settings
from cityflow_assets.home.stamps import sha256
from cityflow_assets.ingest.rules import attempt, has_current_rules
from cityflow_assets.ingest.shared_rides import counted_nowhere, counted_twice
from cityflow_assets.sources.offers import Offer
from cityflow_assets.warehouse.versions import model_version


@dataclass(frozen=True)
class Task:
    service: str
    month: str
    start: Literal["fetch", "model"]
    reason: str


def _why_ingest(
    home: Home, receipt: Receipt, offer: Offer | None, shapes: str | None, builds: list[Build]
) -> str | None:
    build = receipt.newest
    if build is None:
        return "new" if offer else None
    # With no offer, a newer file may still have been fetched by a run of its raw asset alone.
    is_newer = receipt.fetched and receipt.fetched.sha256 != build.fetched.sha256
    if not offer.matches(home, build.fetched) if offer else is_newer:
        return "source changed"
    if build.lost or not build.has_trips(home):
        reason = "lake file damaged"
    elif not has_current_rules(build):
        reason = "rules changed"
    elif build.shapes_sha256 not in (None, shapes):
        reason = "zone shapes changed"
    elif build.clock and is_overruled(build.clock, Settings.load(home).clock):
        reason = "clock changed"
    elif counted_nowhere(builds, build):
        reason = "rides left an earlier month"
    else:
        return None
    if all(file.holds(home) for file in build.fetched.files):
        return reason
    # With its source gone, a month stays as it is. New rules alone download nothing again.
    return reason if offer and not (offer.download_bytes and reason == "rules changed") else None


def _would_fail_again(home: Home, receipt: Receipt, offer: Offer | None, version: str) -> bool:
    if not (receipt.failure and receipt.fetched):
        return False
    same_logic = receipt.failure.inputs in (
        version,
        attempt(receipt.service, receipt.fetched.sha256),
    )
    return same_logic and (offer is None or offer.matches(home, receipt.fetched))


def pending(
    home: Home,
    receipts: Mapping[Key, Receipt],
    offers: Mapping[Key, Offer],
    scope: Scope | None,
    *,
    retry: bool,
) -> list[Task]:
    """Only what is in `scope` is fetched. Every month is modelled, as a release needs them all.

    With `retry`, a month that failed is tried again even though nothing about it has changed.
    """
    version = model_version(home)
    shapes = sha256(path) if (path := home.zones / SHAPES_FILE).exists() else None
    tasks, builds = [], committed_builds(receipts)
    for service, month in sorted(receipts.keys() | offers.keys(), key=lambda key: key[::-1]):
        receipt = receipts.get((service, month)) or Receipt(service=service, month=month)
        offer = offers.get((service, month))
        if offer and receipt.newest and offer.is_part_of(home, receipt.newest.fetched):
            offer = None
        stuck = not retry and _would_fail_again(home, receipt, offer, version)
        if scope and not stuck and (offer or scope.rechecks(service, month)):
            failed = receipt.failure and receipt.failure.stage != "model"
            reason = _why_ingest(home, receipt, offer, shapes, builds)
            if failed and reason != "source changed":
                reason = "failed before"
            if reason:
                tasks.append(Task(service, month, "fetch", reason))
                continue
        cannot = not retry and receipt.failure and receipt.failure.inputs == version
        build = receipt.newest
        repeats = build and counted_twice(builds, build)
        if (
            build
            and (repeats or build.needs_model(home, version))
            and build.can_model(home)
            and not cannot
        ):
            reason = "not yet modelled" if receipt.ingested else "rollups out of date"
            reason = "rides in an earlier month too" if repeats else reason
            reason = reason if build.lake_version else "stored in format 1"
            tasks.append(Task(service, month, "model", reason))
        elif retry and scope and receipt.failure and scope.rechecks(service, month):
            tasks.append(Task(service, month, "fetch", "failed before"))
    return tasks


def by_month(tasks: list[Task]) -> dict[str, list[str]]:
    """One run for each month, with the services that it must fetch and ingest."""
    months: dict[str, list[str]] = {task.month: [] for task in tasks}
    for task in tasks:
        if task.start == "fetch":
            months[task.month].append(task.service)
    return months
