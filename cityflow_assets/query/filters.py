"""Reads filters as a user writes them, into values as the warehouse spells them."""

import difflib
from collections.abc import Collection, Iterable, Iterator
from datetime import date, timedelta

import duckdb

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import parse_months
from cityflow_assets.core.services import SERVICES
from cityflow_assets.ingest.codes import OPERATORS, PAYMENT_TYPES
from cityflow_assets.warehouse.metrics.catalogue import DAYS, TRIPS, Catalogue
from cityflow_assets.warehouse.metrics.query import STATIONS
from cityflow_assets.warehouse.metrics.rollup_sql import dimension_sql

_MOST_COMMAS_IN_A_VALUE = 3
_EVERY_DAY = "(select month_start as month, date_day as date from dim_date)"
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


def choose(word: str, known: Collection[str], what: str) -> str:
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


def split_words(texts: Iterable[str]) -> list[str]:
    words = (word.strip() for text in texts for word in text.split(","))
    return list(dict.fromkeys(filter(None, words)))


def _ends(text: str) -> tuple[str, str]:
    """Of a range, or the one value twice."""
    first, dots, last = text.partition("..")
    return first.strip(), (last if dots else first).strip()


def _around(values: list[str], first: str, last: str) -> list[str]:
    """A range that may go past the end and start again, as 22..4 does."""
    start, end = values.index(first), values.index(last)
    return values[start : end + 1] if start <= end else values[start:] + values[: end + 1]


def _dates(text: str) -> list[str]:
    try:
        first, last = map(date.fromisoformat, _ends(text))
    except ValueError:
        raise CityflowError(
            f"'{text}' is not a date: write 2024-01-31 or 2024-01-01..2024-01-07."
        ) from None
    if not timedelta(0) <= last - first <= timedelta(36_500):
        raise CityflowError(f"The range {text} is reversed, or over a century long.")
    return [str(first + timedelta(days)) for days in range((last - first).days + 1)]


def _numbers(text: str, name: str) -> list[str]:
    allowed, ends = _RANGES[name], _ends(text)
    if all(end.isdecimal() and int(end) in allowed for end in ends):
        first, last = map(int, ends)
        if first <= last or name == "hour":
            return _around(list(map(str, allowed)), str(first), str(last))
    raise CityflowError(
        f"'{text}' is not a valid {name}: give {allowed[0]} to {allowed[-1]}, or a range of them."
    )


def _values(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, name: str, text: str
) -> list[str] | None:
    """None for a dimension whose values only the data can tell."""
    dimension = catalogue.dimensions[name]
    if name == "month":
        return [f"{month}-01" for month in parse_months(text)]
    if name == "date":
        return _dates(text)
    if name == "week" and dimension.type == "date":
        days = f"(select unnest({_dates(text)}::date[]) as date)"
        weeks = db.execute(f"select distinct ({dimension.sql})::varchar from {days}").fetchall()
        return [week for (week,) in weeks]
    if name in ("pickup_zone", "dropoff_zone") and not text[0].isdigit():
        zones = db.execute("select zone, zone_id::varchar from dim_zone").fetchall()
        chosen = choose(text, [zone for zone, _ in zones], "zone")
        return [zone_id for zone, zone_id in zones if zone == chosen]
    if name in _RANGES:
        return _numbers(text, name)
    if name in ("borough", "dropoff_borough"):
        boroughs = db.execute("select distinct borough from dim_zone order by 1").fetchall()
        return [choose(text, [borough for (borough,) in boroughs], name)]
    if name in _KNOWN:
        return [choose(text, _KNOWN[name], name)]
    if not (known := list(map(str, dimension.values))):
        return None
    numbered = dict(zip("1234567", known, strict=True)) if name == "weekday" else {}
    return _around(known, *(numbered.get(it) or choose(it, known, name) for it in _ends(text)))


def _recorded(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, name: str
) -> dict[str, float | None]:
    """Each value that a dimension has, in order, with its number if it is one."""
    if name in STATIONS:
        ids = "select distinct unnest([station_id, dock_id]) from dim_station_month order by 1"
        return {station: None for (station,) in db.execute(ids).fetchall()}
    services = catalogue.dimensions[name].services or SERVICES
    rollups = [it.name for it in catalogue.rollups.values() if all(map(it.holds, services))]
    source = next(it for it in (*rollups, TRIPS) if catalogue.has_dimension(it, name))
    if catalogue.has_dimension(DAYS, name):
        source, relation = DAYS, f"{_EVERY_DAY} cross join (select service from dim_service)"
    else:
        relation = source
    rows = db.execute(
        f"""select value::varchar,
          case when typeof(value) <> 'VARCHAR' then try_cast(value::varchar as double) end
        from (select distinct {dimension_sql(catalogue, source, name)} as value from {relation})
        where value is not null order by value"""
    ).fetchall()
    return dict(rows)


def _in_range(recorded: dict[str, float | None], name: str, text: str) -> list[str]:
    if not recorded:
        raise CityflowError(f"No trip that is loaded has a {name}.")
    if None in recorded.values():
        values = list(recorded)
        first, last = (values.index(choose(end, values, name)) for end in _ends(text))
        found = values[first : last + 1]
    else:
        try:
            low, high = map(float, _ends(text))
        except ValueError:
            raise CityflowError(
                f"'{text}' is not a valid {name}: give a number, or a range such as 0..10."
            ) from None
        found = [value for value, it in recorded.items() if it is not None and low <= it <= high]
    if not found:
        raise CityflowError(
            f"No trip that is loaded has the {name} {text}: --by {name} lists them."
        )
    return found


def _among_recorded(recorded: dict[str, float | None], name: str, listed: str) -> Iterator[str]:
    """A value may itself have commas, so the longest run of words that is one comes first."""

    def words(text: str) -> list[str]:
        return [" ".join(it.split()) for it in text.split(",") if it.strip()]

    spellings: dict[str, list[str]] = {}
    for value in recorded:
        spellings.setdefault(",".join(words(value)).casefold(), []).append(value)
    left = words(listed)
    while left:
        for count in range(min(len(left), _MOST_COMMAS_IN_A_VALUE + 1), 0, -1):
            if found := spellings.get(",".join(left[:count]).casefold()):
                break
        yield from found or _in_range(recorded, name, left[0])
        del left[:count]


def _listed_values(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, name: str, listed: str
) -> list[str]:
    values = []
    for word in split_words([listed]):
        if (found := _values(db, catalogue, name, word)) is None:
            return list(_among_recorded(_recorded(db, catalogue, name), name, listed))
        values += found
    return values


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
        if not split_words([listed]):
            raise CityflowError(
                f"'{text}' is not a filter: write dimension=value, such as borough=Queens."
            )
        name = choose(dimension.strip(), catalogue.dimensions, "dimension")
        values = _listed_values(db, catalogue, name, listed)
        filters[name] = [value for value in values if value in filters.get(name, values)]
        if not filters[name]:
            raise CityflowError(
                f"The filters on {name} exclude each other: list alternatives with commas."
            )
    for name in filters.keys() & {*STATIONS}:
        docks = dict(
            db.execute(
                "select station_id, arg_max(dock_id, month) from dim_station_month group by all"
            ).fetchall()
        )
        filters[name] = [docks.get(it, it) for it in filters[name]]
    return filters
