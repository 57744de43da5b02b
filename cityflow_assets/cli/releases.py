"""Commands that list, keep and compare releases."""

import sys
from dataclasses import replace

import click

from cityflow_assets.cli import options
from cityflow_assets.cli.progress import note
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import SYNTHETIC_NOTE, at_release, usable_release


@click.command()
@options.output_format
@options.home
def releases(style: str | None, home: Home) -> None:
    """List the releases, with why each is kept and the room that it takes."""
    from cityflow_assets.cli.output import print_records
    from cityflow_assets.publish.holdings import list_releases

    print_records(list_releases(home), style)


@click.command()
@click.argument("name")
@options.release
@options.home
def pin(name: str, release: str | None, home: Home) -> None:
    """Keep a release for good.

    NAME is a release's number or id, or a new name for the current release, or for --release.
    """
    from cityflow_assets.home import pins

    pinned = pins.pin(replace(home, release=release), name)
    click.echo(f"Pinned release {pinned.title}.")
    if pinned.citation:
        click.echo(f"Cite as: {pinned.citation}")


@click.command()
@click.argument("name")
@options.home
def unpin(name: str, home: Home) -> None:
    """Take off a pin. With a release's number or id, take off all that keeps it.

    A release that nothing keeps is deleted, unless it is one of the last two.
    """
    from cityflow_assets.home import pins
    from cityflow_assets.publish.cleanup import clean_up_if_idle

    release = pins.unpin(home, name)
    clean_up_if_idle(home)
    folder = release.folder(home)
    state = "goes with a later release" if folder.exists() else "is deleted"
    click.echo(f"Release {release.title} {'is still kept' if pins.is_held(folder) else state}.")


@click.command()
@click.argument("old")
@click.argument("new", default="current")
@click.option("--rows", is_flag=True, help="List the trips that came and went in restated months.")
@options.months
@options.services
@options.output_format
@options.output
@options.home
def diff(
    old: str,
    new: str,
    rows: bool,
    months: list[str],
    services: list[str],
    style: str | None,
    output: str | None,
    home: Home,
) -> None:
    """Say what changed from release OLD to NEW, or to the current one, and how far figures moved."""
    from cityflow_assets.cli.output import print_records, print_result
    from cityflow_assets.home.settings import Scope
    from cityflow_assets.query.differences import Comparison
    from cityflow_assets.query.sql import engine_errors

    sides = at_release(home, old), at_release(home, new)
    comparison = Comparison(*sides, Scope(services, months))
    is_for_people = not rows and not output and style in (None, "table")
    titles = (usable_release(it).title for it in sides)
    said = "\n".join(["From release {} to {}:".format(*titles), *comparison.changes.summary()])
    click.echo(said, err=not is_for_people)
    with engine_errors():
        if rows:
            with comparison.changed_trips() as result:
                print_result(result, style, output)
        elif (moved := comparison.moved_figures()) or not is_for_people:
            click.echo(nl=is_for_people)
            print_records(moved, style, output, comparison.FIGURE_COLUMNS)
        else:
            click.echo("No figure moved.")
    sys.stdout.flush()
    if usable_release(sides[1]).synthetic:
        note(SYNTHETIC_NOTE)
