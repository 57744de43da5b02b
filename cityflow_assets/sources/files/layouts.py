"""Tells from a file's columns which service it is of, and which column has each field."""

import re
from dataclasses import dataclass

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.services import SERVICES
from cityflow_assets.core.text.header import plain
from cityflow_assets.sources.files.columns import (
    DERIVED,
    LAST_RESORTS,
    MEANINGS,
    ONLY_IN,
    SERVICES_OF,
)
from cityflow_assets.synthetic.truth import MARKER_COLUMN

# A saved row number is not part of the trip, and would hide every duplicate.
_INDEX = re.compile(r"|x|\d+|index|id|tripid|key|(unnamed|indexlevel|column|c)\d+")
_SAYS_NOTHING = "trip_time"
"""Copies give a duration to services whose own files have none."""


class NotTrips(CityflowError):
    """The file is whole, and is some other table."""


@dataclass(frozen=True)
class Match:
    """What one file's columns are."""

    service: str
    layout: str
    fields: dict[str, str]
    """From a field to the file's own spelling of its column."""
    unknown: list[str]
    columns: list[str]
    """The columns that describe the trip."""
    could_be_green: bool = False
    """Whether it is taken for yellow only because no column says otherwise."""

    @property
    def is_mostly_unknown(self) -> bool:
        """Our own extracts, and other tables about trips, share a few names with trip files."""
        return len(self.unknown) >= len(self.fields)


def _fields(columns: list[str], file: str) -> dict[str, str]:
    fields: dict[str, str] = {}
    for column in sorted(columns, key=lambda it: plain(it) in LAST_RESORTS):
        if field := MEANINGS.get(plain(column)):
            if field not in fields:
                fields[field] = column
            elif plain(column) not in LAST_RESORTS or plain(fields[field]) in LAST_RESORTS:
                raise CityflowError(
                    f"{file} has both '{fields[field]}' and '{column}': remove one of them."
                )
    return {field: name for name in columns for field in fields if fields[field] == name}


def _services(fields: dict[str, str], file: str) -> list[str]:
    """Those that these columns allow. A file with a colour column has the columns of both taxis."""
    allowed, reason = list(SERVICES), ""
    for field, column in fields.items():
        only = ONLY_IN.get(plain(column))
        having = [only] if only else SERVICES_OF[field]
        if "colour" in fields and {*having} & {*SERVICES_OF["colour"]}:
            having = SERVICES_OF["colour"]
        if field == _SAYS_NOTHING:
            continue
        if not (left := [it for it in allowed if it in having]):
            raise CityflowError(
                f"{file} has {reason}, as {allowed[0]} files do, and {column}, as {having[0]} files "
                "do: give each service its own file, or add a column cab_type of yellow and green."
            )
        allowed, reason = left, column if left != allowed else reason
    return allowed


def _layout(service: str, fields: dict[str, str]) -> str:
    """The name of the publisher's own set of columns that is nearest to these."""
    names = set(map(plain, fields.values()))
    if service == "fhv":
        return "fhv" if "dropoff_at" in fields else "fhv_2015"
    if service == "citibike":
        return "citibike_2013" if "starttime" in names else "citibike"
    if SERVICES[service].kind != "taxi":
        return service
    if "surcharge" in names:
        return "yellow_2009" if "fareamt" in names else "yellow_2010"
    has_points = "pickup_longitude" in fields and "pickup_zone" not in fields
    return f"{service}_{'coordinates' if has_points else 'zones'}"


def recognise(columns: list[str], file: str, service: str | None = None) -> Match:
    """Or say why these are not the columns of a trip file of `service`."""
    if not (fields := _fields(columns, file)):
        shown = ", ".join(ascii(column[:30])[1:-1] for column in columns[:5])
        raise NotTrips(f"{file} has none of a trip file's columns (it starts with: {shown}).")
    if "hacklicense" in map(plain, columns) and not fields.keys() >= {"fare", "distance"}:
        raise NotTrips(
            f"{file} is from the records request in which trips and fares are apart, as trip_data "
            "and trip_fare: use the TLC's own file of that month, which has both."
        )
    if "pickup_at" not in fields:
        raise NotTrips(f"{file} lacks a column of pickup times, such as pickup_datetime.")
    allowed = _services(fields, file)
    if service and service not in allowed:
        raise CityflowError(f"{file} has the columns of a {allowed[0]} file, not {service}.")
    service = service or allowed[0]
    own = {field: name for field, name in fields.items() if service in SERVICES_OF[field]}
    described = [
        name
        for name in dict.fromkeys(columns)
        if not _INDEX.fullmatch(plain(name)) and name != MARKER_COLUMN
    ]
    unknown = [it for it in described if plain(it) not in MEANINGS and plain(it) not in DERIVED]
    could_be_green = service == "yellow" and "green" in allowed and "colour" not in fields
    return Match(service, _layout(service, own), own, unknown, described, could_be_green)
