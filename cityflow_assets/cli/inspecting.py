"""Commands that say what state a home is in."""

import sys

import click

from cityflow_assets.cli import options
from cityflow_assets.cli.progress import note, progress
from cityflow_assets.home.paths import Home
from cityflow_assets.publish.record import SYNTHETIC_NOTE, usable_release


@click.command()
@options.home
def status(home: Home) -> None:
    """Show what is built, pending and failed. It exits with 1 if any month has failed."""
    from cityflow_assets.cli.status import print_status

    if not print_status(home):
        sys.exit(1)


@click.command()
@options.home
def verify(home: Home) -> None:
    """Check the current release again, from its files: hashes, identities and reconcile."""
    from cityflow_assets.publish.verify import verify as find_problems

    with progress() as report:
        problems = find_problems(home, lambda done, total: report(done, total, "Verifying"))
    if problems:
        note("\n".join(problems))
        sys.exit(1)
    release = usable_release(home)
    click.echo(
        f"Release {release.name} is intact, and its trips, rollups and published files agree."
    )
    if release.synthetic:
        click.echo(SYNTHETIC_NOTE)
