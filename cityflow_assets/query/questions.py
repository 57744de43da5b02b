"""Reads a question as a user writes it, and says what is wrong with one that cannot be asked."""

from collections.abc import Iterable
from dataclasses import replace

import duckdb

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.services import SERVICES, in_totals
from cityflow_assets.query.filters import choose, read_filters, split_words
from cityflow_assets.warehouse.metrics.catalogue import Catalogue
from cityflow_assets.warehouse.metrics.query import Question


def _with_services(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, question: Question
) -> Question:
    """Bikes are added to taxis only when the question names them, or keeps the services apart."""
    if "service" in question.where or "operator" in question.where:
        return question
    own = [catalogue.dimensions[name].services for name in (*question.by, *question.where)]
    of_metrics = [catalogue.services_of(catalogue.metrics[name]) for name in question.metrics]
    held = [it for (it,) in db.execute("select distinct service from mart_source_audit").fetchall()]
    chosen = sorted({service for services in (*own, *of_metrics) for service in services})
    if not chosen and (in_totals(held) == held or "service" in question.by):
        return question
    chosen = chosen or in_totals(held)
    left_out = [name for name in SERVICES if name in held and name not in chosen]
    return replace(question, where=question.where | {"service": chosen}, left_out=left_out)


def read_question(
    db: duckdb.DuckDBPyConnection,
    catalogue: Catalogue,
    names: Iterable[str],
    by: Iterable[str] = (),
    where: Iterable[str] = (),
    months: Iterable[str] = (),
    services: Iterable[str] = (),
) -> Question:
    filters = read_filters(db, catalogue, where, months, services)
    if not (metrics := [choose(name, catalogue.metrics, "metric") for name in split_words(names)]):
        raise CityflowError("Name a metric: cityflow metric lists them.")
    dimensions = [choose(name, catalogue.dimensions, "dimension") for name in split_words(by)]
    question = Question(list(dict.fromkeys(metrics)), list(dict.fromkeys(dimensions)), filters)
    return _with_services(db, catalogue, question)
