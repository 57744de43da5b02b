"""Times in any usual spelling. One with an offset other than UTC's is moved to New York's clock."""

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
_UTC_ZONES = ("UTC", "Etc/UTC", "GMT", "+00:00")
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


def _from_epoch(numbers: pl.Series) -> pl.Series:
    """Since 1970, in whichever of seconds to nanoseconds gives a year from 2001 to 2100."""
    count = pl.lit(numbers).cast(pl.Int64, strict=False)
    micros = pl.coalesce(
        pl.when(count.is_between(10**9 * per_second, 41 * 10**8 * per_second)).then(
            count // max(per_second // 10**6, 1) * max(10**6 // per_second, 1)
        )
        for per_second in (1, 10**3, 10**6, 10**9)
    )
    return pl.select(micros.cast(TIME)).to_series()


@dataclass(frozen=True)
class Reading:
    """One way to settle what a file's times leave open."""

    day_first: bool = False
    is_labelled_utc: bool = False
    """Such times are read as they stand, since the label is often wrong."""

    def parse(self, values: pl.Series) -> pl.Series:
        """NULL wherever a value is no time."""
        if isinstance(values.dtype, pl.Datetime):
            if values.dtype.time_zone not in (None, *_UTC_ZONES):
                values = values.dt.convert_time_zone(NEW_YORK.key)
            return values.dt.replace_time_zone(None).cast(TIME)
        if values.dtype.is_numeric():
            return _from_epoch(values)
        spellings = _formats(self.day_first)
        first = values.drop_nulls().head(1)
        likely = next((it for it in spellings if _strptime(first, it).count()), spellings[0])
        times = _strptime(values, spellings[0] if likely.endswith("z") else likely)
        left = (times.is_null() & values.is_not_null()).arg_true()
        text = values[left].str.strip_chars().str.replace_all(r"\s+", " ")
        text = text.str.replace(_UTC, "" if self.is_labelled_utc else "+00:00")
        for spelling in (likely, *spellings, None):
            if left.is_empty():
                break
            found = _strptime(text, spelling) if spelling else _from_serial(text)
            if found.count():
                times = times.scatter(left, found)
                left, text = left.filter(found.is_null()), text.filter(found.is_null())
        return times


def choose_reading(sample: pl.Series, months: Collection[str], file: str) -> Reading:
    """From a sample of pickups. If 04/11 could be either date, most of them must be in `months`."""
    sample = sample.drop_nulls()
    if sample.dtype != pl.String:
        zone = getattr(sample.dtype, "time_zone", None)
        return Reading(is_labelled_utc=zone in _UTC_ZONES or sample.dtype.is_numeric())
    is_labelled = sample.str.strip_chars().str.contains(_UTC).sum() > 0.9 * len(sample)
    has_order = sample.str.contains(r"^\s*\d\d?[-/.]\d\d?[-/.]\d\d").any()
    readings = [Reading(day_first, is_labelled) for day_first in (False, True)[: 1 + has_order]]
    times = {it: it.parse(sample) for it in readings}
    most = max(it.count() for it in times.values())
    # A few misdated or damaged rows settle nothing.
    able = [it for it in readings if times[it].count() >= 0.99 * most]
    if len(able) > 1 and len(differing := sample.filter(times[able[0]] != times[able[1]])):
        inside = {it: times[it].dt.strftime("%Y-%m").is_in(list(months)).sum() for it in able}
        able.sort(key=inside.__getitem__, reverse=True)
        if inside[able[0]] <= max(inside[able[1]], most / 2):
            raise CityflowError(
                f"{file} has times such as '{differing[0]}', which may be day or month first: "
                "save them like 2024-01-31 18:05:00."
            )
    return able[0]
