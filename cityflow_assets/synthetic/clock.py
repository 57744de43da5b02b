"""New York's wall clock, as seconds since 1970 with no time zone, which is how the TLC writes."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from cityflow_assets.synthetic.rows import Array

HOUR = 3600
DAY = 24 * HOUR


def at(day: str | date) -> int:
    return int(np.datetime64(day, "s").astype(np.int64))


def nth_weekday(month: str, weekday: str, nth: int) -> int:
    """Midnight on the month's nth such weekday. The 0th is the last one of the month before."""
    return at(str(np.busday_offset(month, nth - 1, roll="forward", weekmask=weekday)))


def hour_of_week(seconds: Array) -> Array:
    """From 0, at midnight on Monday."""
    return (seconds // HOUR + 72) % 168


def curve(points: dict[str, float], seconds: Array) -> Array:
    """Values by date, joined by straight lines and level beyond both ends."""
    return np.asarray(np.interp(seconds, [at(day) for day in points], list(points.values())))


@dataclass(frozen=True)
class ClockChange:
    """At `instant`, 02:00, the clock moves by `jump` seconds."""

    instant: int
    jump: int


def clock_change(month: str) -> ClockChange | None:
    if rule := {"03": (2, HOUR), "11": (1, -HOUR)}.get(month[5:]):
        nth, jump = rule
        return ClockChange(nth_weekday(month, "Sun", nth) + 2 * HOUR, jump)
    return None
