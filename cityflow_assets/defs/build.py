"""`cityflow build`: work out what is pending, run the Dagster jobs for it, and release."""

from collections.abc import Callable
from concurrent.futures import Future, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.machine import worker_count
from cityflow_assets.defs.workers import call, worker_pool
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import (
    Dimensions,
    Key,
    Receipt,
    committed_builds,
    read_receipts,
    restamp,
)
from cityflow_assets.home.settings import Scope, Settings
from cityflow_assets.ingest.shared_rides import counted_twice
from cityflow_assets.publish.cleanup import tidy
from cityflow_assets.publish.contents import next_contents, release_is_due
from cityflow_assets.sources.offers import Offer
from cityflow_assets.warehouse.plan import Task, by_month, pending
from cityflow_assets.warehouse.versions import dimensions_version


@dataclass
class Result:
    tasks: list[Task]
    receipts: dict[Key, Receipt]
    errors: list[str] = field(default_factory=list)
    released: bool = False
    remade_dimensions: bool = False


def _errors(future: Future[list[str]]) -> list[str]:
    try:
        return future.result()
    except BrokenProcessPool:
        raise CityflowError(
            "A worker was killed, perhaps for lack of memory. Nothing is lost: build again, with "
            "workers = 1 in cityflow.toml if it recurs."
        ) from None


def _by_service(home: Home, month: str, errors: list[str]) -> list[str]:
    """A run's errors, each under the service whose receipt it is in."""
    receipts = read_receipts(home, month).values() if errors else ()
    failures = {it.service: it.failure.message for it in receipts if it.failure}
    lines = []
    for error in errors:
        own = [f"{service} {month}: {text}" for service, text in failures.items() if text in error]
        lines += own or [f"{month}: {error}"]
    return list(dict.fromkeys(lines))


def _with_losses(home: Home, result: Result) -> Result:
    """A lost file that no run could mend fails the build too."""
    for (service, month), failure in next_contents(home, result.receipts).failures.items():
        if not result.receipts[service, month].failure:
            result.errors.append(f"{service} {month}: {failure.message}")
    return result


def plan_build(
    home: Home, receipts: dict[Key, Receipt], offers: dict[Key, Offer], scope: Scope
) -> list[Task]:
    before = {key: [stamp.times for stamp in it.stamps()] for key, it in receipts.items()}
    tasks = pending(home, receipts, offers, scope, retry=True)
    for key, receipt in receipts.items():
        if before[key] != [stamp.times for stamp in receipt.stamps()]:
            restamp(home, receipt)
    return tasks


def run_build(
    home: Home,
    receipts: dict[Key, Receipt],
    tasks: list[Task],
    force: bool,
    progress: Callable[[int, int, str], None],
    full_refresh: bool = False,
) -> Result:
    """`progress` is told the steps done, the steps in all, and what is happening."""
    result = Result(tasks, receipts)
    tidy(home)
    has_dimensions = Dimensions.are_current(home, dimensions_version(home))
    if has_dimensions and not (
        tasks or full_refresh or release_is_due(home, next_contents(home, receipts))
    ):
        return _with_losses(home, result)
    months = by_month(tasks)
    workers = min(worker_count(Settings.load(home).workers, len(months)), len(months) or 1)
    steps = len(months) + 1
    with home.lock("build", shared=True), worker_pool(workers) as pool:
        progress(0, steps, "Starting")
        dimensions = None if has_dimensions else pool.submit(call, "run_dimensions", 1, home)
        # The last few months have the cores to themselves.
        rest = len(months) % workers
        beside = [workers] * (len(months) - rest) + [rest] * rest
        running = {
            pool.submit(call, "run_month", others, home, month, services, force): month
            for others, (month, services) in zip(beside, months.items(), strict=True)
        }
        if dimensions and (errors := _errors(dimensions)):
            raise CityflowError(errors[0])
        progress(0, steps, "Building months")
        for done, future in enumerate(as_completed(running), 1):
            result.errors += _by_service(home, running[future], _errors(future))
            progress(done, steps, running[future])
        # Two bike months that were built side by side can only now see the rides that they share.
        builds = committed_builds(read_receipts(home))
        for month in [it.month for it in builds if counted_twice(builds, it)]:
            errors = _errors(pool.submit(call, "run_month", 1, home, month, [], False))
            result.errors += _by_service(home, month, errors)
        result.receipts = read_receipts(home)
        if full_refresh or release_is_due(home, next_contents(home, result.receipts)):
            progress(steps - 1, steps, "Releasing")
            errors = _errors(pool.submit(call, "run_release", 1, home, full_refresh))
            result.errors += [f"Release: {error}" for error in errors]
            result.released = not errors
    result.remade_dimensions = not has_dimensions
    return _with_losses(home, result)
