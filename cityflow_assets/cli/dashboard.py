"""The command that serves the dashboard."""

import click

from cityflow_assets.cli import options
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import at_release


def serve_home(home: Home, port: int | None) -> None:
    from cityflow_assets.publish import server

    server.serve(home, port, lambda url: click.echo(f"The dashboard is at {url} (Ctrl+C stops it)"))


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help="0 takes any free port.  [default: 8000, or a free one if that is taken]",
)
@options.release
@options.home
def serve(port: int | None, release: str | None, home: Home) -> None:
    """Serve the dashboard on this machine only. A new release shows on the next reload."""
    serve_home(at_release(home, release) if release else home, port)
