"""Commands that run Dagster's own processes on a home."""

import os
import signal
import socket
import sys
from importlib.resources import files

import click

from cityflow_assets.cli import options
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home

_NOISE = ("Function `dev_command`", "Task name 'execute_job'")
"""How the warnings begin that Dagster and Celery give about their own code."""


def _enter(home: Home, cluster: bool, slots: int | None = None) -> int:
    """Point this process, and all that it starts, at the home. Returns the runs it can take."""
    from cityflow_assets.core.machine import worker_count
    from cityflow_assets.defs.cluster import require_cluster
    from cityflow_assets.defs.instance import instance_folder, open_instance
    from cityflow_assets.defs.workers import share_cores
    from cityflow_assets.home.settings import Settings

    slots = slots or worker_count(Settings.load(home).workers)
    if cluster:
        require_cluster()
    if "[" in str(home.root):  # It would start with its default settings, telemetry among them.
        raise CityflowError(
            f"Dagster's servers cannot work in a path with '[': rename {home.root}."
        )
    home.create()
    open_instance(home, cluster).dispose()
    folder = instance_folder(home, cluster)
    os.environ |= {"CITYFLOW_HOME": str(home.root), "DAGSTER_HOME": str(folder)}
    os.chdir(folder)
    share_cores(-(-slots // 2))  # Twice an even share, since a scheduled run is often alone.
    return slots


@click.command()
@click.option("--port", default=3000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--cluster", is_flag=True, help="Hand each run to a `cityflow worker`.")
@options.home
def dev(port: int, cluster: bool, home: Home) -> None:
    """Open this home in Dagster's UI, with its schedule and sensor running."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise CityflowError(f"Port {port} is taken: choose another with --port.") from None
    from cityflow_assets.defs.automation import UI_ADDRESS, refresh_schedule

    refresh_schedule(home)  # Dagster would show a mistake in it only in the UI.
    _enter(home, cluster)
    os.environ[UI_ADDRESS] = f"http://127.0.0.1:{port}"
    # Asking the source about each month can take longer than Dagster's minute.
    os.environ.setdefault("DAGSTER_SCHEDULE_GRPC_TIMEOUT_SECONDS", "900")
    os.environ["PYTHONWARNINGS"] += "".join(f",ignore:{it}" for it in _NOISE)
    # A script's background job ignores SIGINT, which is how Dagster stops itself on SIGTERM.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    workspace = str(files("cityflow_assets.defs") / "workspace.yaml")
    given = ["--workspace", workspace, "--port", str(port), "--log-level", "warning"]
    click.echo(f"Starting Dagster at http://127.0.0.1:{port}. Ctrl-C stops it.", err=True)
    os.execv(sys.executable, [sys.executable, "-m", "dagster", "dev", *given])


@click.command()
@click.option(
    "--slots",
    type=click.IntRange(1),
    help="Months to build at once.  [default: from the cores and the memory]",
)
@options.home
def worker(slots: int | None, home: Home) -> None:
    """Build the months that `cityflow dev --cluster` hands out, in the home that they share."""
    if not home.exists:
        raise CityflowError(f"{home.root} is not a home: give the cluster's shared one as --home.")
    slots = _enter(home, True, slots)
    from cityflow_assets.defs.cluster import run_worker

    run_worker(home, slots)
