"""What a build says before it starts, and when it ends."""

import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import click

from cityflow_assets.cli.progress import note
from cityflow_assets.core.months import describe
from cityflow_assets.defs.build import Result
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Build, Key
from cityflow_assets.home.release import SYNTHETIC_NOTE, WAREHOUSE, current_release
from cityflow_assets.sources.disk import require_room
from cityflow_assets.sources.request import Request
from cityflow_assets.warehouse.plan import Task


def describe_keys(keys: Iterable[Key]) -> str:
    months: dict[str, list[str]] = {}
    for service, month in sorted(keys):
        months.setdefault(service, []).append(month)
    return "; ".join(f"{service} {describe(listed)}" for service, listed in months.items())


def describe_tasks(tasks: list[Task]) -> list[str]:
    return [
        f"{describe_keys((it.service, it.month) for it in tasks if it.reason == reason)} ({reason})"
        for reason in dict.fromkeys(task.reason for task in tasks)
    ]


def describe_restatement(build: Build) -> str:
    assert build.restates
    rows = build.audit.clean.rows - build.restates.clean.rows
    cents = build.audit.clean.total_cents - build.restates.clean.total_cents
    return f"{build.service} {build.month}: {rows:+,} trips, {cents / 100:+,.2f} dollars of revenue"


def announce(home: Home, request: Request, tasks: list[Task]) -> None:
    for line in request.notes:
        note(line)
    if request.settings.removed:
        note(f"Removed, and so left out: {describe_keys(request.settings.removed_keys)}.")
    if request.absent:
        note(f"Not in the source: {describe_keys(request.absent)}.")
    for line in describe_tasks(tasks):
        note(f"To build: {line}.")
    offers = (request.offers.get((it.service, it.month)) for it in tasks if it.start == "fetch")
    if sizes := [offer.download_bytes for offer in offers if offer and offer.download_bytes]:
        note(f"To download: {sum(sizes) / 1e6:,.1f} MB in {len(sizes)} files.")
        require_room(home, sizes, request.settings.keep_raw)


def describe_download(home: Home, request: Request) -> str | None:
    """How far a worker has come with the file that it is downloading, if any."""
    for path in home.raw.glob("*.partial"):
        service, _, rest = path.name.partition("_tripdata_")
        with suppress(FileNotFoundError, KeyError):
            size, stat = request.offers[service, rest[:7]].download_bytes, path.stat()
            if time.time() - stat.st_mtime < 5:
                return f"Downloading {service} {rest[:7]}: {stat.st_size / 1e6:,.0f} of {size / 1e6:,.0f} MB"
    return None


def _count_lines(builds: list[Build]) -> list[str]:
    rules: Counter[str] = Counter()
    for build in builds:
        rules.update({rule: tally.rows for rule, tally in build.audit.quarantined.items()})
    counts = {
        "rows in": sum(build.audit.source.rows for build in builds),
        "kept": sum(build.audit.clean.rows for build in builds),
        "  with a value withheld": sum(build.audit.withheld.rows for build in builds),
        "quarantined": rules.total(),
        **{f"  {rule}": rows for rule, rows in rules.most_common()},
    }
    return [f"  {label:<24}{count:>14,}" for label, count in counts.items()]


def summarise(home: Home, result: Result, seconds: float) -> None:
    done = [
        (task, receipt.committed)
        for task in result.tasks
        if (receipt := result.receipts.get((task.service, task.month)))
        and receipt.committed
        and not receipt.failure
    ]
    if done:
        click.echo(f"Built {len(done)} service-month{'s' * (len(done) != 1)} in {seconds:.1f} s.")
        click.echo("\n".join(_count_lines([build for _, build in done])))
    elif not result.errors:
        did_work = result.released or result.remade_dimensions
        click.echo("No month needed building." if did_work else "Nothing to do: up to date.")
    for task, build in done:
        if build.clock and task.start == "fetch":
            note(f"{build.service} {build.month} has times labelled UTC, {build.clock}.")
        if build.restates and task.reason == "source changed":
            click.echo(f"Restated {describe_restatement(build)}.")
    if release := current_release(home):
        if result.released:
            click.echo(f"Released {home.root / WAREHOUSE}, as release {release.title}")
            for warning in release.warnings:
                note(f"Warning: {warning}")
        if release.synthetic:
            click.echo(SYNTHETIC_NOTE)
    for error in sorted(result.errors):
        note(f"Failed: {error}")
