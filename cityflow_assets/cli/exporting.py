"""The command that takes a release to other tools."""

from pathlib import Path

import click

from cityflow_assets.cli import options
from cityflow_assets.cli.progress import note
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import SYNTHETIC_NOTE, at_release, usable_release

_OPTIONS = {
    "site": set(),
    "extracts": {"--format", "filters"},
    "trips": {"--format", "filters"},
    "warehouse": {"filters"},
    "zones": {"--metric", "--by", "--vs", "filters"},
}


@click.command()
@click.argument("what", type=click.Choice(list(_OPTIONS)))
@click.argument("path", type=click.Path(path_type=Path))
@click.option(
    "--format", "style", type=click.Choice(["csv", "parquet"]), help="Of extracts.  [default: csv]"
)
@click.option(
    "--metric", "--metrics", "names", multiple=True, metavar="NAMES", help="For zones, with commas."
)
@click.option("--by", metavar="END", help="For zones: pickup_zone, the default, or dropoff_zone.")
@options.vs
@options.where
@options.months
@options.services
@options.release
@options.home
def export(
    what: str,
    path: Path,
    style: str | None,
    names: tuple[str, ...],
    by: str | None,
    vs: str | None,
    where: tuple[str, ...],
    months: list[str],
    services: list[str],
    release: str | None,
    home: Home,
) -> None:
    """Copy a release to PATH.

    \b
    site       The dashboard, as a folder for GitHub Pages or a bucket.
    extracts   A folder of tidy sums, with each metric's formula, for a spreadsheet or BI tool.
    trips      One Parquet file of the trips that match the filters.
    warehouse  One DuckDB file that needs no home, with your own models.
    zones      GeoJSON of the zones' shapes and names, with any metrics.
    """
    from cityflow_assets.query import export as exports
    from cityflow_assets.query.export_warehouse import export_warehouse
    from cityflow_assets.query.export_zones import export_zones
    from cityflow_assets.query.filters import read_filters
    from cityflow_assets.query.questions import read_question
    from cityflow_assets.query.sql import engine_errors
    from cityflow_assets.warehouse.reading import open_warehouse

    given = {"--format": style, "--metric": names, "--by": by, "--vs": vs}
    given["filters"] = (*where, *months, *services)
    if unused := [name for name, value in given.items() if value and name not in _OPTIONS[what]]:
        raise CityflowError(f"cityflow export {what} takes no {unused[0]}.")
    if what == "zones" and not names and any(given.values()):
        raise CityflowError("Filters apply to the zones' figures: name some with --metric.")
    home, remarks = at_release(home, release), []
    with engine_errors(), open_warehouse(home) as (db, catalogue):
        filters = read_filters(db, catalogue, where, months, services)
        if what == "site":
            exports.export_site(home, path)
        elif what == "extracts":
            exports.export_extracts(home, db, catalogue, filters, path, style or "csv")
        elif what == "warehouse":
            what = f"a warehouse of {export_warehouse(home, catalogue, filters, path):,} trips"
        elif what == "zones":
            asked = (names, [by or "pickup_zone"], where, months, services)
            question = read_question(db, catalogue, *asked) if names else None
            remarks = export_zones(home, db, catalogue, question, vs, path)
        elif style == "csv" or path.suffix.lower() == ".csv":
            raise CityflowError(
                "Trips are exported as Parquet: for CSV, use cityflow sql --output."
            )
        else:
            what = f"{exports.export_trips(home, db, catalogue, filters, path):,} trips"
    exported = usable_release(home)
    click.echo(f"Exported {what} of release {exported.title} to {path}.")
    for remark in remarks + [SYNTHETIC_NOTE] * exported.synthetic:
        note(remark)
