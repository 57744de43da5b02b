"""Commands that ask the warehouse a question."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TextIO

import click

from cityflow_assets.cli import options
from cityflow_assets.cli.progress import note, progress
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import SYNTHETIC_NOTE, at_release, current_release, usable_release


def _stop_at_ctrl_c(interrupt: Callable[[], None]) -> None:
    """While DuckDB streams a result it does not return to Python, so no signal handler runs."""
    heard, told = os.pipe()
    os.set_blocking(told, False)
    signal.set_wakeup_fd(told, warn_on_full_buffer=False)

    def listen() -> None:
        while os.read(heard, 1) != bytes([signal.SIGINT]):
            pass
        interrupt()

    threading.Thread(target=listen, daemon=True).start()


@click.command()
@click.argument("query", required=False)
@click.option(
    "--file", "-f", type=click.File(encoding="utf-8-sig"), help="Read the query from this file."
)
@click.option(
    "--engine",
    type=click.Choice(["duckdb", "spark"]),
    help="spark runs Spark SQL in Sail, and needs the spark extra.  [default: duckdb]",
)
@click.option("--remote", metavar="sc://HOST:PORT", help="Run it on this Spark Connect cluster.")
@options.output_format
@options.output
@options.release
@options.home
def sql(
    query: str | None,
    file: TextIO | None,
    engine: str | None,
    remote: str | None,
    style: str | None,
    output: str | None,
    release: str | None,
    home: Home,
) -> None:
    """Run SQL over the warehouse, and over Parquet and CSV files, patterns and folders.

    With no QUERY and no --file, it is read from standard input.
    """
    from cityflow_assets.cli.output import print_result
    from cityflow_assets.query.spark import run_spark_sql
    from cityflow_assets.query.sql import run_sql

    if (query and file) or (query is None and not file and sys.stdin.isatty()):
        raise CityflowError("Give one query: as an argument, with --file, or on standard input.")
    if remote and engine == "duckdb":
        raise CityflowError("--remote is for --engine spark.")
    if query is None or query == "-":
        query = (file or click.open_file("-", encoding="utf-8-sig")).read()
    if release or current_release(home):
        home = at_release(home, release)
    is_spark = remote or engine == "spark"
    with run_spark_sql(home, query, remote) if is_spark else run_sql(home, query) as result:
        if result:
            _stop_at_ctrl_c(result.db.interrupt)
        print_result(result, style, output)
    if home.release and usable_release(home).synthetic:
        note(SYNTHETIC_NOTE)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--zones",
    "--lookup",
    metavar="PATH",
    type=click.Path(exists=True, path_type=Path),
    help="The zone lookup, or its folder.  [default: beside FILE, or the home's]",
)
@click.option("--format", "style", type=click.Choice(["table", "json"]), default="table")
@options.home
def peek(file: Path, zones: Path | None, style: str, home: Home) -> None:
    """Profile a raw trip file as it is, with no rule applied."""
    from cityflow_assets.cli.output import print_records, write_table
    from cityflow_assets.query.peek import peek as profile
    from cityflow_assets.query.peek import zone_files

    found = profile(file, zone_files(zones, file.parent, home.zones))
    if style == "json":
        print_records([found], style)
        return
    if found.pop("synthetic"):
        note(SYNTHETIC_NOTE)
    for name, value in found.items():
        if not isinstance(value, list):
            shown = f"{round(value, 2):,}" if isinstance(value, int | float) else value
            click.echo(f"{name.replace('_', ' '):<23}{shown}")
        elif value:
            click.echo()
            write_table(list(value[0]), iter([[tuple(row.values()) for row in value]]), sys.stdout)


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--by", multiple=True, metavar="DIMENSIONS", help="What to group by, with commas.")
@options.where
@options.months
@options.services
@options.vs
@click.option("--top", type=int, metavar="N", help="Only the N rows that rank first, in order.")
@click.option(
    "--rank",
    type=click.Choice(["value", "rise", "fall"]),
    help="What to rank by, of the first metric.  [default: value, or with --vs its rise]",
)
@click.option(
    "--details", is_flag=True, help="Add each value's interval method, coverage and release."
)
@options.output_format
@options.output
@options.release
@options.home
def metric(
    names: tuple[str, ...],
    by: tuple[str, ...],
    where: tuple[str, ...],
    months: list[str],
    services: list[str],
    vs: str | None,
    top: int | None,
    rank: str | None,
    details: bool,
    style: str | None,
    output: str | None,
    release: str | None,
    home: Home,
) -> None:
    """Report metrics with their 95% intervals. With no name, list them."""
    from cityflow_assets.cli.output import print_result
    from cityflow_assets.core.engine import open_database
    from cityflow_assets.query import answers
    from cityflow_assets.query.questions import read_question
    from cityflow_assets.query.sql import engine_errors
    from cityflow_assets.warehouse.reading import open_warehouse

    if release or names:
        home = at_release(home, release)
    if not names:
        with open_database(None) as db:
            print_result(answers.list_metrics(db, home), style, output)
        return
    asked = usable_release(home)
    with engine_errors(), open_warehouse(home) as (db, catalogue):
        question = read_question(db, catalogue, names, by, where, months, services)
        if answers.reads_trips(catalogue, question):
            note("No rollup covers this, so every trip that matches is read.")
            db.execute("set enable_progress_bar_print = false; set enable_progress_bar = true")
            watching: AbstractContextManager[object] = progress(
                lambda: f"Reading trips: {max(db.query_progress(), 0):.0f}%"
            )
        else:
            watching = nullcontext()
        with watching:
            remarks = answers.answer(db, catalogue, question, vs)
        for_people = style in (None, "table") and not (output and not style)
        rows = answers.select_answer(
            db, catalogue, question, asked if details else None, top, rank, for_people
        )
        print_result(rows, style, output)
    sys.stdout.flush()
    remarks += [f"Cite as: {asked.citation}"] * bool(details and asked.citation)
    for remark in remarks + [SYNTHETIC_NOTE] * asked.synthetic:
        note(remark)
