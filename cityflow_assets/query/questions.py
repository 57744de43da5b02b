"""Reads a question as a user writes it, and says what is wrong with one that cannot be asked."""

import difflib
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import date, timedelta

import duckdb

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import parse_months
from cityflow_assets.core.services import SERVICES, in_totals
from cityflow_assets.ingest.codes import OPERATORS, PAYMENT_TYPES
from cityflow_assets.warehouse.metrics.catalogue import Catalogue
from cityflow_assets.warehouse.metrics.query import STATIONS, Question

_KNOWN = {
    "service": list(SERVICES),
    "operator": [*OPERATORS, *(it.operator for it in SERVICES.values() if it.operator)],
    "payment_type": [name for name in PAYMENT_TYPES if name != "voided"],
    "wav_request": ["true", "false"],
}
_RANGES = {
    "hour": range(24),
    "year": range(2009, 2100),
    "pickup_zone": range(1, 266),
    "dropoff_zone": range(1, 266),
}


def _choose(word: str, known: Collection[str], what: str) -> str:
    """The known spelling of a word, in any letter case."""
    by_case = {name.lower(): name for name in known}
    if word.lower() in by_case:
        return by_case[word.lower()]
    close = [by_case[it] for it in difflib.get_close_matches(word.lower(), by_case)]
    if close or len(known) < 25:
        hint = (
            f"did you mean {' or '.join(close)}?" if close else f"choose from {', '.join(known)}."
        )
        raise CityflowError(f"'{word}' is not a known {what}: {hint}")
    raise CityflowError(f"'{word}' is not a known {what}.")


def _split(texts: Iterable[str]) -> list[str]:
    words = (word.strip() for text in texts for word in text.split(","))
    return list(dict.fromkeys(filter(None, words)))


def _dates(text: str) -> list[str]:
    try:
        first, last = (date.fromisoformat(end) for end in (text.split("..") * 2)[:2])
    except ValueError:
        raise CityflowError(
            f"'{text}' is not a date: write 2024-01-31 or 2024-01-01..2024-01-07."
        ) from None
    if not timedelta(0) <= last - first <= timedelta(36_500):
        raise CityflowError(f"The range {text} is reversed, or over a century long.")
    return [str(first + timedelta(days)) for days in range((last - first).days + 1)]


def _numbers(text: str, name: str) -> list[str]:
    allowed, ends = _RANGES[name], (text.split("..") * 2)[:2]
    if not all(end.isdecimal() and int(end) in allowed for end in ends) or int(ends[0]) > int(
        ends[1]
    ):
        raise CityflowError(
            f"'{text}' is not a valid {name}: give {allowed[0]} to {allowed[-1]}, or a rising range."
        )
    return [str(number) for number in range(int(ends[0]), int(ends[1]) + 1)]


def _values(db: duckdb.DuckDBPyConnection, catalogue: Catalogue, name: str, text: str) -> list[str]:
    if name == "month":
        return [f"{month}-01" for month in parse_months(text)]
    if name == "date":
        return _dates(text)
    if name.endswith("_zone") and not text[0].isdigit():
        zones = db.execute("select zone, zone_id::varchar from dim_zone").fetchall()
        chosen = _choose(text, [zone for zone, _ in zones], "zone")
        return [zone_id for zone, zone_id in zones if zone == chosen]
    if name in _RANGES:
        return _numbers(text, name)
    known = _KNOWN.get(name) or catalogue.dimensions[name].values
    if name.endswith("borough"):
        known = [
            row[0]
            for row in db.execute("select distinct borough from dim_zone order by 1").fetchall()
        ]
    if name == "weekday" and text in list("1234567"):
        return [known[int(text) - 1]]
    return [_choose(text, known, name)] if known else [text]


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
    chosen = chosen or in_totals(SERVICES)
    left_out = [name for name in SERVICES if name in held and name not in chosen]
    return replace(question, where=question.where | {"service": chosen}, left_out=left_out)


def read_filters(
    db: duckdb.DuckDBPyConnection,
    catalogue: Catalogue,
    where: Iterable[str],
    months: Iterable[str],
    services: Iterable[str],
) -> dict[str, list[str]]:
    """Values of one filter are alternatives. Several filters on one dimension must all hold."""
    given = [
        *where,
        *(
            f"{name}={','.join(it)}"
            for name, it in (("month", months), ("service", services))
            if it
        ),
    ]
    filters: dict[str, list[str]] = {}
    for text in given:
        dimension, _, listed = text.partition("=")
        if not _split([listed]):
            raise CityflowError(
                f"'{text}' is not a filter: write dimension=value, such as borough=Queens."
            )
        name = _choose(dimension.strip(), catalogue.dimensions, "dimension")
        values = [it for word in _split([listed]) for it in _values(db, catalogue, name, word)]
        filters[name] = [value for value in values if value in filters.get(name, values)]
        if not filters[name]:
            raise CityflowError(
                f"The filters on {name} exclude each other: list alternatives with commas."
            )
    return filters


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
    for name in filters.keys() & {*STATIONS}:
        docks = dict(
            db.execute(
                "select station_id, arg_max(dock_id, month) from dim_station_month group by all"
            ).fetchall()
        )
        filters[name] = [docks.get(it, it) for it in filters[name]]
    if not (metrics := [_choose(name, catalogue.metrics, "metric") for name in _split(names)]):
        raise CityflowError("Name a metric: cityflow metric lists them.")
    dimensions = [_choose(name, catalogue.dimensions, "dimension") for name in _split(by)]
    question = Question(list(dict.fromkeys(metrics)), list(dict.fromkeys(dimensions)), filters)
    return _with_services(db, catalogue, question)
