"""Reads the documents of a GBFS feed, in versions 1 to 3."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import polars as pl

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.ingest.normalise import padded_id

MAX_DOCUMENT_BYTES = 50_000_000
"""The whole system's largest document is about 1 MB."""
MAX_STATIONS = 20_000
"""Citi Bike has about 2,200."""
CLOCK_SLACK_SECONDS = 300

STATIONS = pl.Schema(
    {
        "feed_id": pl.String(),
        "station_id": pl.String(),
        "station_name": pl.String(),
        "latitude": pl.Float64(),
        "longitude": pl.Float64(),
        "capacity": pl.Int32(),
    }
)
READINGS = pl.Schema(
    {
        "feed_id": pl.String(),
        "seen": pl.Int64(),
        "reported": pl.Int64(),
        "bikes": pl.Int16(),
        "is_working": pl.Boolean(),
    }
)
"""One dock in one snapshot. Times are seconds since 1970."""


class NotStatus(CityflowError):
    """Valid JSON, such as another of the feed's files, that holds no dock levels."""


@contextmanager
def _document(body: bytes, name: str, kind: str) -> Iterator[Any]:
    if len(body) > MAX_DOCUMENT_BYTES:
        raise CityflowError(f"{name} is over {MAX_DOCUMENT_BYTES // 10**6} MB: it is no GBFS file.")
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        raise CityflowError(f"{name} is not JSON, or is cut short: expected {kind}.") from None
    try:
        yield document
    except KeyError as error:
        raise CityflowError(f"{name} is not {kind}: it lacks {error}.") from None
    except (
        AttributeError,
        IndexError,
        OverflowError,
        TypeError,
        ValueError,
        pl.exceptions.PolarsError,
    ):
        raise CityflowError(f"{name} is not {kind}: a value is of the wrong kind.") from None


def _seconds(moment: float | str) -> int:
    if isinstance(moment, str) and not moment.isdecimal():
        return int(datetime.fromisoformat(moment).timestamp())
    return int(moment)


def _text(value: Any) -> str | None:
    """Version 3 gives a name once for each language."""
    first = value[0]["text"] if isinstance(value, list) and value else value
    return str(first) if first else None


def read_feeds(body: bytes, name: str) -> dict[str, str]:
    """The addresses of the station list and of the dock levels, from the discovery file."""
    with _document(body, name, "a GBFS discovery file") as document:
        data = document["data"]
        listed = data if "feeds" in data else data.get("en") or [*data.values()][0]  # noqa: RUF015
        urls = {feed["name"]: str(feed["url"]) for feed in listed["feeds"]}
        return {feed: urls[feed] for feed in ("station_information", "station_status")}


def read_stations(body: bytes, name: str) -> pl.DataFrame:
    """The stations that have a position. `station_id` is the id that the ride archive uses."""
    with _document(body, name, "a GBFS station_information file") as document:
        rows = [
            (
                str(it["station_id"]),
                _text(it.get("short_name")) or str(it["station_id"]),
                _text(it.get("name")),
                float(it["lat"] or 0),
                float(it["lon"] or 0),
                None if it.get("capacity") is None else max(int(it["capacity"]), 0),
            )
            for it in document["data"]["stations"]
        ]
        stations = pl.DataFrame(rows, STATIONS, orient="row")
    stations = stations.with_columns(padded_id(pl.col("station_id")))
    north, east = pl.col("latitude"), pl.col("longitude")
    placed = stations.filter(north.abs() <= 90, east.abs() <= 180, (north != 0) | (east != 0))
    if placed.is_empty():
        raise CityflowError(f"{name} has no station with a position.")
    if len(placed) > MAX_STATIONS:
        raise CityflowError(f"{name} has {len(placed):,} stations: the most is {MAX_STATIONS:,}.")
    if placed["capacity"].eq_missing(0).all():
        raise CityflowError(f"Every station in {name} has a capacity of 0, so no ride can start.")
    return placed.unique("feed_id", keep="last").sort("station_id", "feed_id")


def _reading(dock: dict[str, Any], seen: int) -> tuple[str, int, int, int, bool]:
    kind = "vehicles" if "num_vehicles_available" in dock else "bikes"
    available = dock.get(f"num_{kind}_available")
    # A bike that is marked broken, or mended, has not moved.
    bikes = int(available or 0) + int(dock.get(f"num_{kind}_disabled") or 0)
    is_blank = available is None or (bikes == 0 and dock.get("num_docks_available") == 0)
    is_open = dock.get("is_installed", True) and dock.get("is_renting", True)
    reported = _seconds(dock.get("last_reported", seen) or 0)
    is_working = bool(is_open) and not is_blank and 0 <= bikes < 2**15
    return str(dock["station_id"]), seen, reported, bikes * is_working, is_working


def read_status(body: bytes, name: str) -> pl.DataFrame:
    """One snapshot, as `READINGS`."""
    with _document(body, name, "a GBFS station_status file") as document:
        data = document.get("data") if isinstance(document, dict) else None
        docks = data.get("stations", []) if isinstance(data, dict) else []
        if not any("num_bikes_available" in it or "num_vehicles_available" in it for it in docks):
            raise NotStatus(f"{name} has no dock levels.")
        seen = _seconds(document["last_updated"])
        readings = pl.DataFrame([_reading(it, seen) for it in docks], READINGS, orient="row")
    # One snapshot from the future would lift the high-water mark above every real one.
    if not 0 < seen <= time.time() + CLOCK_SLACK_SECONDS:
        raise CityflowError(f"{name} is dated in the future, or not at all ({seen}).")
    return readings.unique("feed_id", maintain_order=True)
