"""The command that makes simulated bike rides."""

from datetime import datetime
from pathlib import Path

import click

from cityflow_assets.cli import options
from cityflow_assets.cli.progress import note, progress
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import current_release


def _release(home: Home) -> None:
    from cityflow_assets.defs.build import run_build
    from cityflow_assets.home.receipts import read_receipts

    with progress() as report:
        errors = run_build(home, read_receipts(home), [], False, report).errors
    if errors:
        raise CityflowError(
            f"The rides are written, and cityflow build will release them. {errors[0]}"
        )


@click.command()
@click.option(
    "--stations",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The feed's station_information.json. It is remembered.",
)
@click.option(
    "--snapshots",
    metavar="PATH",
    type=click.Path(exists=True, path_type=Path),
    help="A folder or zip of saved station_status files, to add to those that the home has seen.",
)
@click.option(
    "--days",
    metavar="N",
    type=click.IntRange(0),
    help="Days of wholly modelled rides.  [default: 0 with snapshots, 7 without]",
)
@click.option(
    "--until",
    metavar="DATE",
    type=click.DateTime(["%Y-%m-%d"]),
    help="The last modelled day.  [default: the day before the first snapshot, or yesterday]",
)
@options.home
def simulate(
    stations: Path | None,
    snapshots: Path | None,
    days: int | None,
    until: datetime | None,
    home: Home,
) -> None:
    """Make sim_trips: Citi Bike rides inferred from the live feed, and modelled ones.

    It replaces the last sim_trips. These rides never reach fct_trip or any metric.
    """
    from cityflow_assets.bikes import simulation

    loaded = simulation.take_in(home, stations, snapshots)
    if snapshots:
        note(f"Read {len(loaded.times):,} snapshots.")
    if loaded.problems:
        note(f"Left out {len(loaded.problems):,} unreadable, such as: {loaded.problems[0]}")
    done = simulation.simulate(home, days, until.date() if until else None)
    click.echo("\n".join(done.remarks()))
    if current_release(home):
        _release(home)
