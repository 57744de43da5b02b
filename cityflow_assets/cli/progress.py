"""Progress on standard error: a bar on a terminal, and a line every few seconds in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

Report = Callable[[int, int, str], None]


def note(text: str) -> None:
    click.echo(text, err=True)


@contextmanager
def _logged() -> Iterator[Report]:
    last = time.monotonic()

    def log(done: int, total: int, what: str) -> None:
        nonlocal last
        if time.monotonic() - last > 5:
            last = time.monotonic()
            note(f"[{done}/{total}] {what}" if total > 1 else what)

    yield log


@contextmanager
def _drawn() -> Iterator[Report]:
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


@contextmanager
def progress(watch: Callable[[], str | None] = lambda: None) -> Iterator[Report]:
    """Yields a function of the steps done, the steps in all, and what is happening.

    Between steps, `watch` is asked for news of work that other processes are doing.
    """
    steps, ended = (0, 1), threading.Event()
    with _drawn() if sys.stderr.isatty() else _logged() as show:

        def report(done: int, total: int, what: str) -> None:
            nonlocal steps
            steps = (done, total)
            show(done, total, what)

        def poll() -> None:
            while not ended.wait(0.5):
                if news := watch():
                    show(*steps, news)

        threading.Thread(target=poll, daemon=True).start()
        try:
            yield report
        finally:
            ended.set()
