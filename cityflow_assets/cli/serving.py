"""Commands that run a server on this machine."""

import os
import sys
from importlib.resources import files

import click

from cityflow_assets.cli import options
from cityflow_assets.home.paths import Home


@click.command()
@click.option("--port", default=3000, show_default=True, type=click.IntRange(1, 65535))
@options.home
def dev(port: int, home: Home) -> None:
    """Open this home in Dagster's UI, with its schedule and sensor running."""
    from cityflow_assets.graph.instance import instance_folder, open_instance

    home.create()
    open_instance(home).dispose()
    folder = instance_folder(home)
    os.environ |= {"CITYFLOW_HOME": str(home.root), "DAGSTER_HOME": str(folder)}
    os.chdir(folder)
    workspace = str(files("cityflow_assets.graph") / "workspace.yaml")
    command = [
        sys.executable,
        "-m",
        "dagster",
        "dev",
        "--workspace",
        workspace,
        "--port",
        str(port),
    ]
    os.execv(sys.executable, command)
