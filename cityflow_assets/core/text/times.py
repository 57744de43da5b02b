"""Times in any usual spelling, read as New York's wall clock."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cache

import polars as pl

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import NEW_YORK

TIME = pl.Datetime("us")

_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y %B %d", "%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y")
_CLOCKS = (" %H:%M:%S", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "")
_ISO = [f"%Y-%m-%d{mark}%H:%M:%S%.f{zone}" for mark in "T " for zone in ("", "%#z")]
_UTC = r" ?(Z|UTC|\+00(:?00)?)$"
_SERIAL_DAYS = (36_526, 73_051)
"""A spreadsheet's own numbers for the years 2000 to 2099."""


@cache
def _formats(day_first: bool) -> list[str]:
    order = ("%d", "%m") if day_first else ("%m", "%d")
    numeric = [mark.join((*order, year)) for mark in "/-." for year in ("%Y", "%y")]
    return [date + clock for date in (*_DATES, *numeric) for clock in _CLOCKS] + [
        *_ISO,
        "%Y-%m-%dT%H:%M",
    ]


def _strptime(text: pl.Series, spelling: str) -> pl.Series:
    times = text.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
    if spelling.endswith("z"):
        times = times.dt.convert_time_zone(NEW_YORK.key).dt.replace_time_zone(None)
    # %Y also takes the 20 of 1/1/20.
    return times.set(times < datetime(1000, 1, 1), None)


def _from_serial(text: pl.Series) -> pl.Series:
    days = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    days = days.set(~days.is_between(*_SERIAL_DAYS), None)
    return (((days - 25_569) * 86_400).round().cast(pl.Int64) * 1_000_000).cast(TIME)


@dataclass(frozen=True)
class Reading:
    """One way to settle what a file's times leave open."""

    day_first: bool = False
    is_really_utc: bool = False
    """Spark and BigQuery label New York's clock as UTC. Others convert it."""

    def parse(self, values: pl.Series) -> pl.Series:
        """NULL wherever a value is no time."""
        if isinstance(values.dtype, pl.Datetime):
            if values.dtype.time_zone != "UTC" or self.is_really_utc:
                values = values.dt.convert_time_zone(NEW_YORK.key)
            return values.dt.replace_time_zone(None).cast(TIME)
        spellings = _formats(self.day_first)
        first = values.drop_nulls().head(1)
        likely = next((it for it in spellings if _strptime(first, it).count()), spellings[0])
        times = _strptime(values, spellings[0] if likely.endswith("z") else likely)
        left = (times.is_null() & values.is_not_null()).arg_true()
        text = values[left].str.strip_chars().str.replace_all(r"\s+", " ")
        text = text.str.replace(_UTC, "+00:00" if self.is_really_utc else "")
        for spelling in (likely, *spellings, None):
            if left.is_empty():
                break
            found = _strptime(text, spelling) if spelling else _from_serial(text)
            if found.count():
                times = times.scatter(left, found)
                left, text = left.filter(found.is_null()), text.filter(found.is_null())
        return times


def choose_reading(sample: pl.Series, months: Collection[str], file: str) -> Reading:
    """The reading under which most of a sample's pickups are times, and then are in `months`."""
    sample = sample.drop_nulls()
    if sample.dtype != pl.String:
        other = Reading(is_really_utc=True)
        is_open = getattr(sample.dtype, "time_zone", None) == "UTC"
    elif is_open := sample.str.contains(r"^\s*\d\d?[-/.]\d\d?[-/.]\d\d").any():
        other = Reading(day_first=True)
    else:
        other, is_open = Reading(is_really_utc=True), sample.str.contains(_UTC).any()
    readings = {it: it.parse(sample) for it in ([Reading(), other] if is_open else [Reading()])}
    scores = {
        it: (times.count(), times.dt.strftime("%Y-%m").is_in(list(months)).sum() if is_open else 0)
        for it, times in readings.items()
    }
    best = max(scores, key=scores.__getitem__)
    times = readings[best]
    if times.count() > 1 and (times == times.dt.truncate("1d")).all():
        raise CityflowError(f"{file} has dates with no time of day, such as '{sample[0]}'.")
    if is_open and len(set(scores.values())) == 1:
        differing = sample.filter(readings[Reading()] != readings[other])
        if len(differing):
            doubt = (
                "day or month first" if other.day_first else "UTC, or New York's clock labelled so"
            )
            raise CityflowError(
                f"{file} has times such as '{differing[0]}', which may be {doubt}: "
                "save them as New York's clock, like 2024-01-31 18:05:00."
            )
    return best
