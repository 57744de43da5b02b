"""The command that takes a release to other tools."""

from pathlib import Path

import click

from cityflow_assets.cli import options
from cityflow_assets.cli.progress import note
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import SYNTHETIC_NOTE, usable_release


@click.command()
@click.argument("what", type=click.Choice(["site", "extracts", "trips"]))
@click.argument("path", type=click.Path(path_type=Path))
@click.option(
    "--format", "style", type=click.Choice(["csv", "parquet"]), help="Of extracts.  [default: csv]"
)
@options.where
@options.months
@options.services
@options.home
def export(
    what: str,
    path: Path,
    style: str | None,
    where: tuple[str, ...],
    months: list[str],
    services: list[str],
    home: Home,
) -> None:
    """Copy the current release to PATH.

    \b
    site      The dashboard, as a folder for GitHub Pages or a bucket.
    extracts  A folder of tidy sums, with each metric's formula, for a spreadsheet or BI tool.
    trips     One Parquet file of the trips that match the filters.
    """
    from cityflow_assets.query import export as exports
    from cityflow_assets.query.filters import read_filters
    from cityflow_assets.query.sql import engine_errors
    from cityflow_assets.warehouse.reading import open_warehouse

    release = usable_release(home)
    with engine_errors(), open_warehouse(home) as (db, catalogue):
        filters = read_filters(db, catalogue, where, months, services)
        if what == "site":
            if filters or style:
                raise CityflowError("The site is exported whole, with no filter or format.")
            exports.export_site(home, path)
        elif what == "extracts":
            exports.export_extracts(home, db, catalogue, filters, path, style or "csv")
        elif style == "csv" or path.suffix.lower() == ".csv":
            raise CityflowError(
                "Trips are exported as Parquet: for CSV, use cityflow sql --output."
            )
        else:
            what = f"{exports.export_trips(home, db, catalogue, filters, path):,} trips"
    click.echo(f"Exported {what} of release {release.name} to {path}.")
    if release.synthetic:
        note(SYNTHETIC_NOTE)
