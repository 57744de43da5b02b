"""Every column layout that a source file can have, and the field that each column feeds."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.text.header import plain
from cityflow_assets.synthetic.truth import MARKER_COLUMN

REVISION = 3
"""Raise this when a change to the code that reads or judges files, not its tables, alters trips."""

Kind = Literal["time", "money", "number", "code", "flag", "text"]

_FIELDS: dict[Kind, str] = {
    "time": "pickup_at dropoff_at request_at on_scene_at",
    "money": """fare tip total tolls extra mta_tax improvement_surcharge ehail_fee black_car_fund
        sales_tax congestion_surcharge airport_fee cbd_congestion_fee driver_pay""",
    "number": """distance trip_time passenger_count rate_code trip_type shared_riders pickup_zone
        dropoff_zone pickup_longitude pickup_latitude dropoff_longitude dropoff_latitude
        birth_year""",
    "code": "vendor payment licence rider_type bike_type gender",
    "flag": """is_store_and_forward is_shared_request is_shared_match is_access_a_ride
        is_wav_request is_wav_match""",
    "text": """dispatching_base originating_base affiliated_base request_source ride_id bike_id
        start_station_id start_station_name end_station_id end_station_name""",
}
FIELDS: dict[str, Kind] = {name: kind for kind, names in _FIELDS.items() for name in names.split()}

TOTAL_PARTS = (
    "fare",
    "tolls",
    "black_car_fund",
    "sales_tax",
    "congestion_surcharge",
    "airport_fee",
    "cbd_congestion_fee",
    "tip",
)
"""What a for-hire rider paid. Those files itemise it and give no total."""


@dataclass(frozen=True)
class Layout:
    name: str
    service: str
    columns: dict[str, str]
    """From a column's name to its field. Letter case, spacing and punctuation are ignored."""

    @cached_property
    def fields(self) -> dict[str, str]:
        return {plain(name): field for name, field in self.columns.items()}


_ZONES = {"pulocationid": "pickup_zone", "dolocationid": "dropoff_zone"}
_COORDINATES = {
    name: name
    for name in ("pickup_longitude", "pickup_latitude", "dropoff_longitude", "dropoff_latitude")
}
_TIMES = {"pickup_datetime": "pickup_at", "dropoff_datetime": "dropoff_at"}
_FEES = {name: name for name in ("congestion_surcharge", "airport_fee", "cbd_congestion_fee")}
_METER = {
    "passenger_count": "passenger_count",
    "trip_distance": "distance",
    "store_and_fwd_flag": "is_store_and_forward",
    "payment_type": "payment",
    "fare_amount": "fare",
    "extra": "extra",
    "mta_tax": "mta_tax",
    "tip_amount": "tip",
    "tolls_amount": "tolls",
    "improvement_surcharge": "improvement_surcharge",
    "total_amount": "total",
}
_TAXI = _METER | _FEES | {"vendorid": "vendor", "ratecodeid": "rate_code"}
_YELLOW = _TAXI | {"tpep_pickup_datetime": "pickup_at", "tpep_dropoff_datetime": "dropoff_at"}
_GREEN = _TAXI | {
    "lpep_pickup_datetime": "pickup_at",
    "lpep_dropoff_datetime": "dropoff_at",
    "ehail_fee": "ehail_fee",
    "trip_type": "trip_type",
}
_DISPATCHED = (
    _TIMES | _ZONES | {"dispatching_base_num": "dispatching_base", "sr_flag": "shared_riders"}
)
_STATIONS = {
    f"{end}_station_{part}": f"{end}_station_{part}"
    for end in ("start", "end")
    for part in ("id", "name")
}

LAYOUTS = (
    Layout("yellow_zones", "yellow", _YELLOW | _ZONES),
    Layout("yellow_coordinates", "yellow", _YELLOW | _COORDINATES),
    Layout(
        "yellow_2010",
        "yellow",
        _METER
        | _TIMES
        | _COORDINATES
        | {"vendor_id": "vendor", "rate_code": "rate_code", "surcharge": "extra"},
    ),
    Layout(
        "yellow_2009",
        "yellow",
        {
            "vendor_name": "vendor",
            "trip_pickup_datetime": "pickup_at",
            "trip_dropoff_datetime": "dropoff_at",
            "passenger_count": "passenger_count",
            "trip_distance": "distance",
            "start_lon": "pickup_longitude",
            "start_lat": "pickup_latitude",
            "end_lon": "dropoff_longitude",
            "end_lat": "dropoff_latitude",
            "rate_code": "rate_code",
            "store_and_forward": "is_store_and_forward",
            "payment_type": "payment",
            "fare_amt": "fare",
            "surcharge": "extra",
            "mta_tax": "mta_tax",
            "tip_amt": "tip",
            "tolls_amt": "tolls",
            "total_amt": "total",
        },
    ),
    Layout("green_zones", "green", _GREEN | _ZONES),
    Layout("green_coordinates", "green", _GREEN | _COORDINATES),
    Layout("fhv", "fhv", _DISPATCHED | {"affiliated_base_number": "affiliated_base"}),
    Layout(
        "fhv_2015",
        "fhv",
        {
            "dispatching_base_num": "dispatching_base",
            "pickup_date": "pickup_at",
            "locationid": "pickup_zone",
        },
    ),
    Layout(
        "fhvhv",
        "fhvhv",
        _DISPATCHED
        | _FEES
        | {
            "hvfhs_license_num": "licence",
            "originating_base_num": "originating_base",
            "request_datetime": "request_at",
            "on_scene_datetime": "on_scene_at",
            "trip_miles": "distance",
            "trip_time": "trip_time",
            "base_passenger_fare": "fare",
            "tolls": "tolls",
            "bcf": "black_car_fund",
            "sales_tax": "sales_tax",
            "tips": "tip",
            "driver_pay": "driver_pay",
            "shared_request_flag": "is_shared_request",
            "shared_match_flag": "is_shared_match",
            "access_a_ride_flag": "is_access_a_ride",
            "wav_request_flag": "is_wav_request",
            "wav_match_flag": "is_wav_match",
            "request_source": "request_source",
        },
    ),
    Layout(
        "citibike_2013",
        "citibike",
        _STATIONS
        | {
            "tripduration": "trip_time",
            "starttime": "pickup_at",
            "stoptime": "dropoff_at",
            "start station latitude": "pickup_latitude",
            "start station longitude": "pickup_longitude",
            "end station latitude": "dropoff_latitude",
            "end station longitude": "dropoff_longitude",
            "bikeid": "bike_id",
            "usertype": "rider_type",
            "birth year": "birth_year",
            "gender": "gender",
        },
    ),
    Layout(
        "citibike",
        "citibike",
        _STATIONS
        | {
            "ride_id": "ride_id",
            "rideable_type": "bike_type",
            "started_at": "pickup_at",
            "ended_at": "dropoff_at",
            "start_lat": "pickup_latitude",
            "start_lng": "pickup_longitude",
            "end_lat": "dropoff_latitude",
            "end_lng": "dropoff_longitude",
            "member_casual": "rider_type",
        },
    ),
)

KNOWN_COLUMNS = {name for layout in LAYOUTS for name in layout.fields}

# A data frame's saved row index is not part of the trip, and would hide every duplicate.
_INDEX = re.compile(r"|x|\d+|index|(unnamed|indexlevel|column|c)\d+")


@dataclass(frozen=True)
class Match:
    """How one file's columns meet a layout."""

    layout: Layout
    fields: dict[str, str]
    """From a field to the file's own spelling of its column."""
    unknown: list[str]
    columns: list[str]
    """The columns that describe the trip."""

    @property
    def is_mostly_unknown(self) -> bool:
        """Our own extracts, and other tables about trips, share a few names with the layouts."""
        return len(self.unknown) >= len(self.fields)


def closest(columns: Iterable[str], service: str | None = None) -> tuple[Layout, int]:
    """The layout that knows most of these columns, and how many. A tie goes to `service`."""
    names = {plain(column) for column in columns}
    best = max(LAYOUTS, key=lambda it: (len(names & it.fields.keys()), it.service == service))
    return best, len(names & best.fields.keys())


def recognise(columns: list[str], file: str, service: str | None = None) -> Match:
    """Find a file's layout from its columns, or say why it is not a trip file of `service`."""
    layout, known = closest(columns, service)
    if not known:
        shown = ", ".join(column[:30] for column in columns[:5])
        raise CityflowError(f"{file} has none of a trip file's columns (it starts with: {shown}).")
    if service and layout.service != service:
        raise CityflowError(f"{file} has the columns of a {layout.service} file, not {service}.")
    fields: dict[str, str] = {}
    unknown: list[str] = []
    for column in columns:
        if field := layout.fields.get(plain(column)):
            if field in fields:
                raise CityflowError(
                    f"{file} has both '{fields[field]}' and '{column}': remove one of them."
                )
            fields[field] = column
        elif not _INDEX.fullmatch(plain(column)) and column not in (*unknown, MARKER_COLUMN):
            unknown.append(column)
    if "pickup_at" not in fields:
        needed = next(name for name, field in layout.columns.items() if field == "pickup_at")
        raise CityflowError(f"{file} lacks the required column {needed}.")
    return Match(layout, fields, unknown, [*fields.values(), *unknown])
