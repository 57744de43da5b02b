"""The text of `cityflow status`. It reads receipts and local files, and never the network."""

import sys

import click

from cityflow_assets.cli.output import write_table
from cityflow_assets.cli.summary import describe_keys, describe_restatement, describe_tasks
from cityflow_assets.core.months import describe
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Build, read_receipts
from cityflow_assets.home.release import SYNTHETIC_NOTE, current_release
from cityflow_assets.home.settings import Settings
from cityflow_assets.ingest.rules import has_current_rules
from cityflow_assets.publish.contents import next_contents, release_is_due
from cityflow_assets.sources.stage import survey
from cityflow_assets.warehouse.plan import pending


def _print_services(builds: list[Build]) -> None:
    rows = []
    for service in dict.fromkeys(build.service for build in builds):
        own = [build for build in builds if build.service == service]
        kept = sum(build.audit.clean.rows for build in own)
        quarantined = sum(build.audit.quarantined_rows for build in own)
        rows.append(
            (service, describe([it.month for it in own]), kept + quarantined, kept, quarantined)
        )
    click.echo()
    write_table(["service", "months", "rows in", "kept", "quarantined"], iter([rows]), sys.stdout)


def print_status(home: Home) -> bool:
    """Returns whether no month has failed."""
    if not home.exists:
        click.echo(f"{home.root} holds nothing yet: run cityflow build --source, or cityflow demo.")
        return True
    settings, receipts, release = Settings.load(home), read_receipts(home), current_release(home)
    notes: list[str] = []
    offers = (
        {} if settings.base_url else survey(home, settings, settings.scope, receipts, False, notes)
    )
    tasks = pending(home, receipts, offers, settings.scope, retry=False)
    contents = next_contents(home, receipts)

    click.echo(f"Home     {home.root}\nSource   {settings.source or 'none'}")
    behind = ", and a newer one is due" if release_is_due(home, contents) else ""
    click.echo(
        f"Release  {f'{release.title} of {release.created_at}' if release else 'none yet'}{behind}"
    )
    if release and release.synthetic:
        click.echo(SYNTHETIC_NOTE)
    if contents.builds:
        _print_services(contents.builds)
    older = [(it.service, it.month) for it in contents.builds if not has_current_rules(it)]
    kept = {(it.service, it.month) for it in contents.builds}
    sections = {
        "Source": notes,
        "Pending": describe_tasks(tasks),
        "Failed": [
            f"{service} {month}: {failure.message}"
            + " Its last good version is kept."
            * ((service, month) in kept and bool(receipts[service, month].failure))
            for (service, month), failure in contents.failures.items()
        ],
        "Restated": [describe_restatement(build) for build in contents.builds if build.restates],
        "Removed": [describe_keys(settings.removed_keys)] if settings.removed else [],
        "Built under older rules": [describe_keys(older)] if older else [],
        "Warnings": release.warnings if release else [],
        "Files of yours that were set aside": sorted(map(str, home.root.glob("kept/*"))),
    }
    for title, lines in sections.items():
        if lines:
            click.echo("\n".join([f"\n{title}", *(f"  {line}" for line in lines)]))
    return not contents.failures
