"""The `cityflow` command. Each command imports what it needs, so that the quick ones stay quick."""

import codecs
import os
import sys

import click

from cityflow_assets.cli import (
    building,
    dashboard,
    exporting,
    inspecting,
    modelling,
    orchestrating,
    querying,
    releases,
    simulating,
)
from cityflow_assets.core.errors import CityflowError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="cityflow")
@click.option(
    "--home", metavar="DIR", help="The folder that holds all state. Each command takes it too."
)
def cityflow(home: str | None) -> None:
    """From New York's monthly trip files to a reconciled warehouse and a dashboard."""
    if home:
        os.environ["CITYFLOW_HOME"] = home


for module in (
    building,
    dashboard,
    exporting,
    querying,
    releases,
    inspecting,
    modelling,
    orchestrating,
    simulating,
):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            cityflow.add_command(command)


def main() -> None:
    if (
        codecs.lookup(sys.getfilesystemencoding()).name == "ascii"
        and os.environ.get("PYTHONUTF8") != "1"
    ):
        # Under such a locale, neither cityflow nor dbt could read or print an accent.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONUTF8": "1"})
    try:
        cityflow()
    except CityflowError as error:
        sys.exit(f"Error: {error}")
    except RuntimeError as error:  # DuckDB raises this in place of a Ctrl-C.
        if str(error) != "Query interrupted":
            raise
        sys.exit("Aborted!")
    except OSError as error:
        sys.exit(
            f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}."
        )
