"""Each service's columns, and how their names and types drift in the TLC's files."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from cityflow_assets.synthetic import for_hire, taxi
from cityflow_assets.synthetic.rows import MILE, NULL, Rows

# The TLC changed its Parquet writer for this month, and with it most types.
_NEW_WRITER = "2023-02"
# Before this month, a missing code in a column of doubles is written as NaN.
_NULL_CODES = "2020-01"


@dataclass(frozen=True)
class Kind:
    """A column's type before and after the change of writer, and how its integers are read."""

    old: pa.DataType
    new: pa.DataType
    per_unit: int = 1
    labels: tuple[str, ...] = field(default=(), repr=False)


def _text(labels: tuple[str, ...]) -> Kind:
    return Kind(pa.string(), pa.large_string(), labels=labels)


_ID = Kind(pa.int64(), pa.int32())
_CODE = Kind(pa.float64(), pa.int64())
_INTEGER = Kind(pa.int64(), pa.int64())
_TIME = Kind(pa.timestamp("us"), pa.timestamp("us"))
_USD = Kind(pa.float64(), pa.float64(), 100)
_MILES = Kind(pa.float64(), pa.float64(), MILE)
_FLAG = _text(for_hire.YES_NO)
_BASE = _text(for_hire.BASES)
_APP_BASE = _text(for_hire.APP_BASES)


@dataclass(frozen=True)
class Column:
    """In files from `first` until before `until`. It is empty before `filled`, or with no `key`."""

    name: str
    key: str | None
    kind: Kind
    first: str = "0000-00"
    until: str = "9999-99"
    filled: str = "0000-00"


_ZONES = (Column("PULocationID", "origin", _ID), Column("DOLocationID", "destination", _ID))
_METER = (
    Column("fare_amount", "fare", _USD),
    Column("extra", "extra", _USD),
    Column("mta_tax", "mta_tax", _USD),
    Column("tip_amount", "tip", _USD),
    Column("tolls_amount", "tolls", _USD),
)
_CONGESTION = Column("congestion_surcharge", "congestion", _USD, filled="2019-02")
_CBD = Column("cbd_congestion_fee", "cbd", _USD, first="2025-01")
_APP = Column("request_source", "request_source", _text(taxi.REQUEST_SOURCES), "2026-06")

_LAYOUTS = {
    "yellow": (
        Column("VendorID", "vendor", _ID),
        Column("tpep_pickup_datetime", "pickup", _TIME),
        Column("tpep_dropoff_datetime", "dropoff", _TIME),
        Column("passenger_count", "passengers", _CODE),
        Column("trip_distance", "distance", _MILES),
        Column("RatecodeID", "rate", _CODE),
        Column("store_and_fwd_flag", "stored", _FLAG),
        *_ZONES,
        Column("payment_type", "payment", _INTEGER),
        *_METER,
        Column("improvement_surcharge", "improvement", _USD),
        Column("total_amount", "total", _USD),
        _CONGESTION,
        Column("airport_fee", "airport", _USD, until=_NEW_WRITER, filled="2021-04"),
        Column("Airport_fee", "airport", _USD, first=_NEW_WRITER),
        _CBD,
        _APP,
    ),
    "green": (
        Column("VendorID", "vendor", _ID),
        Column("lpep_pickup_datetime", "pickup", _TIME),
        Column("lpep_dropoff_datetime", "dropoff", _TIME),
        Column("store_and_fwd_flag", "stored", _FLAG),
        Column("RatecodeID", "rate", _CODE),
        *_ZONES,
        Column("passenger_count", "passengers", _CODE),
        Column("trip_distance", "distance", _MILES),
        *_METER,
        Column("ehail_fee", None, _USD),
        Column("improvement_surcharge", "improvement", _USD),
        Column("total_amount", "total", _USD),
        Column("payment_type", "payment", _CODE),
        Column("trip_type", "trip_type", _CODE),
        _CONGESTION,
        _CBD,
        _APP,
    ),
    "fhvhv": (
        Column("hvfhs_license_num", "licence", _text(for_hire.LICENCES)),
        Column("dispatching_base_num", "base", _APP_BASE),
        Column("originating_base_num", "other_base", _APP_BASE),
        Column("request_datetime", "request", _TIME),
        Column("on_scene_datetime", "on_scene", _TIME),
        Column("pickup_datetime", "pickup", _TIME),
        Column("dropoff_datetime", "dropoff", _TIME),
        *_ZONES,
        Column("trip_miles", "distance", _MILES),
        Column("trip_time", "seconds", _INTEGER),
        Column("base_passenger_fare", "fare", _USD),
        Column("tolls", "tolls", _USD),
        Column("bcf", "bcf", _USD),
        Column("sales_tax", "sales_tax", _USD),
        _CONGESTION,
        Column("airport_fee", "airport", _USD, filled="2021-04"),
        Column("tips", "tip", _USD),
        Column("driver_pay", "driver_pay", _USD),
        Column("shared_request_flag", "shared_request", _FLAG),
        Column("shared_match_flag", "shared_match", _FLAG),
        Column("access_a_ride_flag", "access_a_ride", _FLAG),
        Column("wav_request_flag", "wav_request", _FLAG),
        Column("wav_match_flag", "wav_match", _FLAG),
        _CBD,
    ),
    "fhv": (
        Column("dispatching_base_num", "base", _BASE),
        Column("pickup_datetime", "pickup", _TIME),
        Column("dropOff_datetime", "dropoff", _TIME),
        Column("PUlocationID", "origin", _CODE),
        Column("DOlocationID", "destination", _CODE),
        Column("SR_Flag", "shared_match", _CODE, until="2019-02"),
        Column("SR_Flag", None, _CODE, first="2019-02"),
        Column("Affiliated_base_number", "other_base", _BASE),
    ),
}


def to_table(rows: Rows, service: str, month: str) -> pa.Table:
    """Text is left as dictionary arrays, which are quicker both to build and to write."""
    return pa.table(
        {
            column.name: _array(rows, column, month)
            for column in _LAYOUTS[service]
            if column.first <= month < column.until
        }
    )


def _array(rows: Rows, column: Column, month: str) -> pa.Array:
    kind, old = column.kind, month < _NEW_WRITER
    arrow_type = kind.old if old else kind.new
    if column.key is None or month < column.filled:
        return pa.nulls(len(rows["pickup"]), pa.null() if old else arrow_type)

    values = rows[column.key]
    missing = values == NULL
    if kind is _CODE and month < _NULL_CODES:
        return pa.array(np.where(missing, np.nan, values))
    if kind is _TIME:
        values = values * 1_000_000
    elif pa.types.is_floating(arrow_type):
        values = values / kind.per_unit
    array = pa.array(values, mask=missing if missing.any() else None)
    if kind.labels:
        return pa.DictionaryArray.from_arrays(array, pa.array(kind.labels, arrow_type))
    return array.cast(arrow_type)
