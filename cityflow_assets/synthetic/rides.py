"""What every service's trips share: when, where, how far and how long."""

from dataclasses import dataclass

import numpy as np

from cityflow_assets.core.zones.facts import CONGESTION_ZONES
from cityflow_assets.synthetic.city import DAYPARTS, DRAWS, SIDE, City, among
from cityflow_assets.synthetic.clock import HOUR, ClockChange, at, curve, hour_of_week
from cityflow_assets.synthetic.rows import MILE, Array, Rng, Rows, chance, noise, whole
from cityflow_assets.synthetic.truth import CONGESTION_EFFECT, TIP_EFFECTS

_WORKDAY_PACE = (
    1.35, 1.42, 1.48, 1.55, 1.65, 1.6, 1.3, 1.03, 0.9, 0.9, 0.9, 0.88,
    0.88, 0.88, 0.84, 0.8, 0.8, 0.82, 0.88, 1.0, 1.1, 1.17, 1.2, 1.28,
)  # fmt: skip
_PACE = np.array(_WORKDAY_PACE * 5 + tuple(0.45 + 0.65 * p for p in _WORKDAY_PACE) * 2, np.float32)
_TIPPING = np.array([1 + TIP_EFFECTS.get(zone, 0) for zone in range(SIDE)], np.float32)
_DOWNTOWN = among(CONGESTION_ZONES)
_TOP_MPH = 60
_ROW_BITS = 24


@dataclass(frozen=True)
class Rides:
    """Valid trips, in order of their hour only, as in the TLC's files."""

    hours: Array
    hour: Array
    pickup: Array
    dropoff: Array
    seconds: Array
    miles: Array
    origin: Array
    destination: Array
    tolled: Array
    in_core: Array
    change: ClockChange | None
    across_change: Array
    # Whether a defect here would have its usual outcome, unaffected by a clock change or lookalike.
    plain: Array

    def __len__(self) -> int:
        return len(self.pickup)

    def since(self, day: str) -> Array:
        return self.pickup >= at(day)

    def trend(self, points: dict[str, float]) -> Array:
        return curve(points, self.hours).astype(np.float32).take(self.hour)

    def touches(self, zones: tuple[int, ...]) -> Array:
        inside = among(zones)
        either: Array = inside.take(self.origin) | inside.take(self.destination)
        return either

    def priced(self) -> Array:
        """Whether the congestion toll is due."""
        due: Array = self.touches(CONGESTION_ZONES) & self.since(str(CONGESTION_EFFECT.day))
        return due

    def tipping(self) -> Array:
        return _TIPPING.take(self.origin)

    def rows(self) -> Rows:
        return {
            "pickup": self.pickup,
            "dropoff": self.dropoff,
            "origin": self.origin,
            "destination": self.destination,
            "distance": whole(self.miles * (MILE / 10)) * 10,
        }


def draw_rides(
    rng: Rng, city: City, hours: Array, counts: Array, change: ClockChange | None
) -> Rides:
    """`counts` trips in each of `hours`, less those that congestion pricing deters."""
    hour = np.repeat(np.arange(len(hours)), counts)
    first_draw = DAYPARTS[hours // HOUR % 24] * DRAWS
    route = city.routes.take(first_draw.take(hour) + rng.integers(0, DRAWS, len(hour), np.int32))
    priced = (hours >= at(CONGESTION_EFFECT.day)).take(hour) & _DOWNTOWN.take(route // SIDE)
    if priced.any():
        kept = ~(priced & chance(rng, len(hour), -CONGESTION_EFFECT.trips))
        hour, route, priced = hour[kept], route[kept], priced[kept]

    size = len(hour)
    pickup = hours.take(hour) + rng.integers(0, HOUR, size, np.int32)
    miles = city.miles.take(route) * noise(rng, size, 0.14) + (rng.random(size, np.float32) - 0.5)
    miles = miles.clip(0.2, 90)
    mph = (4.6 + 4.3 * np.sqrt(miles)) * city.pace.take(route) * noise(rng, size, 0.24)
    mph *= _PACE[hour_of_week(hours)].take(hour)
    mph *= 1 + priced * np.float32(CONGESTION_EFFECT.speed)
    # Under two hours, so that no trip from the month before meets a change on the 1st.
    seconds = whole((miles / mph * HOUR).clip(60, 2 * HOUR - 200))

    plain = np.ones(size, bool)
    if change:
        if size and hours[0] < change.instant <= hours[-1] + HOUR:
            # Even a small month gets one trip across the change.
            pickup[np.abs(pickup - change.instant).argmin()] = change.instant - 30
        plain = np.abs(pickup - change.instant) > 2 * HOUR
        # An autumn trip of over an hour would read as a short, fast one.
        seconds[~plain] = np.minimum(seconds[~plain], HOUR - 200)
    miles = np.minimum(miles, seconds.astype(np.float32) * (_TOP_MPH / HOUR))

    # Trips may share a second and a route, but then they end apart: none is a duplicate by chance.
    later, first, rank = _lookalikes((pickup - hours[0]) * SIDE**2 + route)
    seconds[later], miles[later], plain[later] = seconds[first] + rank, miles[first], False

    dropoff = pickup + seconds
    across = np.zeros(size, bool)
    if change:
        across = (pickup < change.instant) & (dropoff >= change.instant)
        if change.jump < 0:
            # The repeated hour's even seconds are its first pass, and its odd ones the second.
            across &= pickup % 2 == 0
        dropoff[across] += change.jump
    origin = route // SIDE
    return Rides(
        hours=hours,
        hour=hour,
        pickup=pickup,
        dropoff=dropoff,
        seconds=seconds,
        miles=miles,
        origin=origin,
        destination=route - origin * SIDE,
        tolled=city.tolled.take(route),
        in_core=city.in_core.take(route),
        change=change,
        across_change=across,
        plain=plain,
    )


def _lookalikes(keys: Array) -> tuple[Array, Array, Array]:
    """The rows that repeat a key, the first row with that key, and which repeat each one is."""
    # Sorting keys with their row numbers packed in is several times faster than argsort.
    packed = np.sort(keys << _ROW_BITS | np.arange(len(keys)))
    ordered, mask = packed >> _ROW_BITS, (1 << _ROW_BITS) - 1
    later = np.flatnonzero(ordered[1:] == ordered[:-1]) + 1
    first = ordered.searchsorted(ordered[later])
    return packed[later] & mask, packed[first] & mask, later - first
