"""Commands that say what state a home is in."""

import sys

import click

from cityflow_assets.cli import options
from cityflow_assets.cli.progress import note, progress
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import SYNTHETIC_NOTE, at_release, usable_release


@click.command()
@options.home
def status(home: Home) -> None:
    """Show what is built, pending and failed. It exits with 1 if any month has failed."""
    from cityflow_assets.cli.status import print_status

    if not print_status(home):
        sys.exit(1)


@click.command()
@options.release
@options.home
def verify(release: str | None, home: Home) -> None:
    """Check a release again, from its files: hashes, identities and reconcile."""
    from cityflow_assets.publish.verify import verify as find_problems

    home = at_release(home, release)
    with progress() as report:
        problems = find_problems(home, lambda done, total: report(done, total, "Verifying"))
    if problems:
        note("\n".join(problems))
        sys.exit(1)
    checked = usable_release(home)
    click.echo(
        f"Release {checked.title} is intact, and its trips, rollups and published files agree."
    )
    if checked.synthetic:
        click.echo(SYNTHETIC_NOTE)


@click.command()
@click.option("--online", is_flag=True, help="Also ask whether the source's host answers.")
@click.option("--source", metavar="SOURCE", help="Try this source instead of the home's.")
@options.home
def doctor(online: bool, source: str | None, home: Home) -> None:
    """Check this machine, the installation and the home, with a remedy for each fault."""
    from cityflow_assets.cli.doctor import diagnose

    findings = list(diagnose(home, source, online))
    for it in findings:
        click.echo(f"{it.state:<5} {it.subject:<10} {it.found}")
        if it.remedy:
            click.echo(f"{'':<17}{it.remedy}")
    if any(it.state == "fail" for it in findings):
        sys.exit(1)


@click.command()
@click.argument("place", required=False, metavar="[SOURCE]")
@click.option("--source", metavar="SOURCE", help="tlc, a base URL, a folder or a file.")
@options.months
@options.services
@options.output_format
@options.home
def probe(
    place: str | None,
    source: str | None,
    months: list[str],
    services: list[str],
    style: str | None,
    home: Home,
) -> None:
    """Show each source file's layout, and how its columns drift. It reads footers alone."""
    from cityflow_assets.cli.output import print_records
    from cityflow_assets.home.settings import Scope, Settings
    from cityflow_assets.sources.probe import probe as probe_source

    settings = Settings.load(home)
    settings.source = place or source or settings.source
    if not settings.source:
        raise CityflowError("Say what to probe: tlc, a base URL, a folder or a file.")
    if not (found := probe_source(home, settings, Scope(services, months))):
        raise CityflowError(f"{settings.source} has no such trip files.")
    names = ["service", "month", "layout", "rows", "file"]
    names += {"json": ["problem", "drift", "types"], "csv": ["problem", "drift"]}.get(
        style or "table", ["notes"]
    )
    records = [{name: getattr(it, name) for name in names} for it in found]
    print_records(records, style)
