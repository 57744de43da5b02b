"""Progress on standard error: a bar on a terminal, and a line every few seconds in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

Report = Callable[[int, int, str], None]


def note(text: str) -> None:
    click.echo(text, err=True)


@contextmanager
def progress() -> Iterator[Report]:
    """Yields a function of the steps done, the steps in all, and what is happening."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(done: int, total: int, what: str) -> None:
            nonlocal last
            if time.monotonic() - last > 5:
                last = time.monotonic()
                note(f"[{done}/{total}] {what}")

        yield log
        return

    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, what: bar.update(
            task, completed=done, total=total, description=what
        )
