"""Options that several commands share."""

import click

from cityflow_assets.core.months import parse_months
from cityflow_assets.core.services import SERVICES, parse_services
from cityflow_assets.home.paths import DEFAULT_HOME, Home

home = click.option(
    "--home",
    metavar="DIR",
    callback=lambda _context, _option, value: Home.at(value),
    help=f"The folder that holds all state.  [default: $CITYFLOW_HOME or ./{DEFAULT_HOME}]",
)
release = click.option(
    "--release",
    metavar="NAME",
    help="A release's number, id or pin, as cityflow releases lists them.  [default: current]",
)
months = click.option(
    "--months",
    metavar="MONTHS",
    callback=lambda _context, _option, value: [] if value is None else parse_months(value),
    help="2024-01, 2024-01..2024-12, or several of these with commas.",
)
services = click.option(
    "--services",
    metavar="NAMES",
    callback=lambda _context, _option, value: [] if value is None else parse_services(value),
    help=f"Any of {', '.join(SERVICES)}, with commas.",
)
where = click.option(
    "--where",
    multiple=True,
    metavar="DIMENSION=VALUES",
    help="A filter, such as borough=Queens,Bronx or hour=7..9. Give it once for each dimension.",
)
vs = click.option(
    "--vs",
    metavar="MONTHS|year",
    help="Compare with these months, or with the same ones a year earlier.",
)
zones = click.option(
    "--zones",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="A folder with taxi_zone_lookup.csv and taxi_zones.zip.",
)
scale = click.option(
    "--scale", type=float, help="Synthetic volume, where 1 is the real one.  [default: 0.01]"
)
seed = click.option("--seed", type=int, help="The synthetic source's seed.  [default: 0]")
output_format = click.option(
    "--format",
    "style",
    type=click.Choice(["table", "csv", "json"], case_sensitive=False),
    help="How to print the result.  [default: table, or the ending of --output]",
)
output = click.option(
    "--output",
    "-o",
    metavar="FILE",
    type=click.Path(dir_okay=False),
    help="Write the result here instead of printing it.",
)
