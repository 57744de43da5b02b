"""Commands that make data."""

import os
import sys
import time
from pathlib import Path
from typing import Any

import click

from cityflow_assets.cli import dashboard, options
from cityflow_assets.cli.progress import note, progress
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import parse_months
from cityflow_assets.home.clocks import CLOCKS
from cityflow_assets.home.paths import Home


def _build(
    home: Home,
    months: list[str],
    services: list[str],
    force: bool = False,
    full_refresh: bool = False,
    **given: Any,
) -> bool:
    """Returns whether everything that was tried succeeded."""
    from cityflow_assets.cli.summary import announce, describe_download, summarise
    from cityflow_assets.defs.build import plan_build, run_build
    from cityflow_assets.sources.request import accept_request

    started = time.monotonic()
    request = accept_request(
        home, months, services, {k: v for k, v in given.items() if v is not None}
    )
    tasks = plan_build(home, request.receipts, request.offers, request.scope)
    announce(home, request, tasks)
    with progress(lambda: describe_download(home, request)) as report:
        result = run_build(home, request.receipts, tasks, force, report, full_refresh)
    summarise(home, result, time.monotonic() - started)
    return not result.errors


@click.command()
@click.option(
    "--source", metavar="SOURCE", help="tlc, synthetic, a folder or a base URL. It is remembered."
)
@options.months
@options.services
@options.zones
@click.option(
    "--report",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True),
    help="The TLC's monthly report CSV, to compare our figures with.",
)
@click.option(
    "--clock",
    type=click.Choice(list(CLOCKS), case_sensitive=False),
    help="What times labelled UTC are, in a file whose trips do not show it. It is remembered.",
)
@options.scale
@options.seed
@click.option(
    "--force",
    is_flag=True,
    help="Accept a new version of a month that loses over 20% of its trips.",
)
@click.option(
    "--full-refresh", is_flag=True, help="Release, with your incremental models built from scratch."
)
@options.home
def build(home: Home, months: list[str], services: list[str], **given: Any) -> None:
    """Add months to the warehouse, check them, and release.

    With no arguments it builds whatever is pending: new, republished and failed months.
    """
    if not _build(home, months, services, **given):
        sys.exit(1)


@click.command()
@options.months
@options.services
@click.option("--yes", is_flag=True, help="Do not ask first.")
@options.home
def remove(home: Home, months: list[str], services: list[str], yes: bool) -> None:
    """Take months out of a home, and keep them out until a build names them with --months."""
    from cityflow_assets.cli.summary import describe_keys, summarise
    from cityflow_assets.defs.build import run_build
    from cityflow_assets.home.receipts import read_receipts
    from cityflow_assets.home.removal import find_removable, remove_months
    from cityflow_assets.home.settings import Settings
    from cityflow_assets.warehouse.plan import pending

    keys = find_removable(home, months, services)
    if not yes:
        click.confirm(
            f"Remove {describe_keys(keys)}? Only its source can bring it back.",
            abort=True,
            err=True,
        )
    started = time.monotonic()
    remove_months(home, keys)
    click.echo(f"Removed {describe_keys(keys)}.")
    receipts = read_receipts(home)
    # A later month may have left some of its rides to one that has now gone.
    tasks = pending(home, receipts, {}, Settings.load(home).scope, retry=False)
    with progress() as report:
        result = run_build(home, receipts, tasks, False, report)
    summarise(home, result, time.monotonic() - started)
    if result.errors:
        sys.exit(1)


@click.command()
@click.option(
    "--home", metavar="DIR", help="Where to build it.  [default: $CITYFLOW_HOME or ./cityflow-demo]"
)
@options.zones
@click.option("--serve/--no-serve", default=True, help="Whether to serve the dashboard afterwards.")
def demo(home: str | None, zones: str | None, serve: bool) -> None:
    """Build a synthetic warehouse, with no network."""
    from cityflow_assets.sources.generated import DEMO_MONTHS, DEMO_SCALE

    place = Home.at(home or os.environ.get("CITYFLOW_HOME") or "cityflow-demo")
    if not _build(
        place, parse_months(DEMO_MONTHS), [], source="synthetic", scale=DEMO_SCALE, zones=zones
    ):
        sys.exit(1)
    if serve:
        dashboard.serve_home(place, None)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@options.months
@options.services
@options.scale
@options.seed
@options.zones
def generate(
    folder: Path, months: list[str], services: list[str], zones: str | None, **given: Any
) -> None:
    """Write synthetic source files, and their zone files, into FOLDER."""
    from cityflow_assets.home.settings import Settings
    from cityflow_assets.sources.generated import DEFAULT_SERVICES, write_folder

    if not months:
        raise CityflowError("Say which months to generate, such as --months 2024-01..2024-03.")
    settings = Settings.checked({k: v for k, v in given.items() if v is not None}, "Invalid option")
    keys = [(service, month) for month in months for service in services or DEFAULT_SERVICES]
    started = time.monotonic()
    with progress() as report:
        files, rows = write_folder(folder, keys, zones, settings, report)
    note(
        f"Wrote {rows:,} synthetic rows in {files} files to {folder} in {time.monotonic() - started:.1f} s."
    )
