"""Commands for the user's own dbt project."""

import os
import subprocess
import sys
from pathlib import Path

import click

from cityflow_assets.cli import options
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@options.home
def init(folder: Path, home: Home) -> None:
    """Make a dbt project of your own in DIR, which each release of this home then builds.

    A dbt project that is already there is used as it is.
    """
    from cityflow_assets.warehouse.user_project import init_project

    made = "Made a dbt project in" if init_project(home, folder) else "Found a dbt project in"
    click.echo(
        f"{made} {folder}. Try it with cityflow dbt build, and release it with cityflow build."
    )


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": []})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="ARGS...")
@options.home
def dbt(arguments: tuple[str, ...], home: Home) -> None:
    """Run dbt on a copy of the warehouse, such as build, test, show or docs generate."""
    from cityflow_assets.publish.database import refresh_sandbox
    from cityflow_assets.warehouse.dbt_main import executable
    from cityflow_assets.warehouse.project import SHIPPED, project_folder
    from cityflow_assets.warehouse.user_project import install_packages, link_cityflow, user_folder

    if not home.exists:
        raise CityflowError(f"{home.root} is not a home yet: run cityflow build, or give --home.")
    refresh_sandbox(home)
    (artifacts := home.root / "dbt" / "target").mkdir(parents=True, exist_ok=True)
    if folder := user_folder(home):
        install_packages(home, folder)
    project = folder or project_folder(home)
    settings = {
        "CITYFLOW_HOME": home.root,
        "DBT_PROJECT_DIR": project,
        "DBT_PROFILES_DIR": SHIPPED,
        "DBT_PROFILE": "cityflow",
        "DBT_TARGET_PATH": artifacts,
        "DBT_LOG_PATH": artifacts,
        "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    }
    environment = os.environ | {name: str(it) for name, it in settings.items()}
    done = subprocess.run([executable(), *(arguments or ["--help"])], cwd=project, env=environment)
    if folder:
        link_cityflow(home, folder)  # `dbt deps` and `dbt clean` empty the packages' folder.
    sys.exit(done.returncode)
