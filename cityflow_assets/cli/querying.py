"""Commands that ask the warehouse a question."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from cityflow_assets.cli import options
from cityflow_assets.cli.progress import note
from cityflow_assets.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.publish.record import CATALOG, SYNTHETIC_NOTE, current_release, usable_release


@contextmanager
def _engine_errors(hint: str = "") -> Iterator[None]:
    import duckdb

    try:
        yield
    except duckdb.CatalogException as error:
        raise CityflowError(f"{error}{hint}") from None
    except duckdb.Error as error:
        raise CityflowError(str(error)) from None


@click.command()
@click.argument("query")
@options.output_format
@options.output
@options.home
def sql(query: str, style: str | None, output: str | None, home: Home) -> None:
    """Run SQL over the warehouse, and over any Parquet or CSV path."""
    from cityflow_assets.bikes.relations import add_unreleased
    from cityflow_assets.cli.output import print_result
    from cityflow_assets.reading import open_database

    release = usable_release(home) if current_release(home) else None
    hint = (
        "" if release else f"\n{home.root} has no release yet: run cityflow build, or give --home."
    )
    with (
        _engine_errors(hint),
        open_database(release.folder(home) / CATALOG if release else None) as db,
    ):
        if not release:
            add_unreleased(db, home)
        if not db.extract_statements(query):
            raise CityflowError("The query is empty.")
        print_result(db.execute(query), style, output)
    if release and release.synthetic:
        note(SYNTHETIC_NOTE)


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--by", multiple=True, metavar="DIMENSIONS", help="What to group by, with commas.")
@click.option(
    "--where",
    multiple=True,
    metavar="DIMENSION=VALUES",
    help="A filter, such as borough=Queens,Bronx or hour=7..9. Give it once for each dimension.",
)
@options.months
@options.services
@click.option(
    "--details", is_flag=True, help="Add each value's interval method and coverage as columns."
)
@options.output_format
@options.output
@options.home
def metric(
    names: tuple[str, ...],
    by: tuple[str, ...],
    where: tuple[str, ...],
    months: list[str],
    services: list[str],
    details: bool,
    style: str | None,
    output: str | None,
    home: Home,
) -> None:
    """Report metrics with their 95% intervals. With no name, list them."""
    from cityflow_assets.cli.output import print_result
    from cityflow_assets.metrics import answers
    from cityflow_assets.metrics.questions import read_question
    from cityflow_assets.reading import open_database, open_warehouse

    if not names:
        with open_database(None) as db:
            print_result(answers.list_metrics(db, home), style, output)
        return
    with _engine_errors(), open_warehouse(home) as (db, catalogue):
        question = read_question(db, catalogue, names, by, where, months, services)
        remarks = answers.answer(db, catalogue, question)
        for_people = style in (None, "table") and not (output and not style)
        print_result(answers.select_answer(db, question, details, for_people), style, output)
    sys.stdout.flush()
    for remark in [*remarks, *([SYNTHETIC_NOTE] if usable_release(home).synthetic else [])]:
        note(remark)
