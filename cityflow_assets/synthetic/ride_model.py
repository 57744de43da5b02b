"""The ride model: where and when rides start, where they end, who takes them and for how long."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np
import numpy.typing as npt
import polars as pl

from cityflow_assets.core.months import NEW_YORK
from cityflow_assets.home.bike_settings import BikeSettings

Array = npt.NDArray[Any]

_KM_PER_DEGREE = 111.2


@dataclass(frozen=True)
class Rides:
    """Stations are positions in the model's list. `start` is in seconds since 1970."""

    start: Array
    seconds: Array
    origin: Array
    destination: Array
    is_member: Array


def wall_clock(seconds: Array) -> pl.Series:
    """Instants as New York's clock shows them."""
    # The offset changes only on the hour, and finding it for each ride would cost a quarter of a run.
    hours = seconds // 3600
    first, last = (hours.min(), hours.max()) if len(hours) else (0, 0)
    offsets = np.array(
        [datetime.fromtimestamp(3600 * it, NEW_YORK).utcoffset() for it in range(first, last + 1)],
        "timedelta64[us]",
    )
    return pl.Series(seconds.astype("datetime64[s]") + offsets.take(hours - first))


def midnight(day: date) -> int:
    return int(datetime.combine(day, time(), NEW_YORK).timestamp())


class Model:
    def __init__(self, stations: pl.DataFrame, settings: BikeSettings) -> None:
        self.settings = settings
        # GBFS makes capacity optional.
        given = stations["capacity"]
        self.capacity = given.cast(pl.Float64).fill_null(given.median() or 20).to_numpy()
        north, east = stations["latitude"].to_numpy(), stations["longitude"].to_numpy()
        places = _KM_PER_DEGREE * (east * np.cos(np.radians(np.median(north))) + 1j * north)
        network = np.zeros(len(stations))
        for number, prefixes in enumerate(settings.separate_networks, 1):
            network[[it.startswith(tuple(prefixes)) for it in stations["station_id"]]] = number

        # Row n holds station n itself and then its neighbours, and its odds run from n to n + 1.
        shape = (len(stations), 1 + settings.neighbours)
        self.ends, self.km, odds = np.zeros(shape, np.int32), np.zeros(shape), np.ones(shape)
        for here, place in enumerate(places):
            others = np.flatnonzero((network == network[here]) & (self.capacity > 0))
            others = others[others != here]
            apart = np.abs(places[others] - place)
            nearest = np.argsort(apart)[: settings.neighbours]
            others, apart = others[nearest], apart[nearest]
            used = slice(1 + len(others))
            self.ends[here, used] = here, *others
            self.km[here, used] = settings.round_trip_km, *(apart * settings.detour)
            if len(others):
                pull = (
                    self.capacity[others] * np.exp((apart[0] - apart) / settings.decay_km)
                ).cumsum()
                away = (1 - settings.round_trip_share) * (1 - np.append(0, pull) / pull[-1])
                odds[here, used] = 1 - away
        self.odds = (odds + np.arange(len(stations))[:, None]).ravel()

    def finish(self, rng: np.random.Generator, origin: Array, start: Array) -> Rides:
        """Rides that start at these stations and times, in order of time."""
        settings, count = self.settings, len(origin)
        # Short of 1, so that rounding cannot carry a draw into the next station's row.
        route = self.odds.searchsorted(origin + rng.random(count) * (1 - 1e-9), "right")
        is_member = rng.random(count) < settings.member_share
        hours = self.km.take(route) / np.where(is_member, settings.member_kmh, settings.casual_kmh)
        riding = 3600 * hours * rng.lognormal(0, settings.duration_spread, count)
        seconds = (settings.docking_seconds + riding).astype(np.int32)
        order = start.argsort()
        columns = (start, seconds, origin, self.ends.take(route), is_member)
        return Rides(*(column.take(order) for column in columns))

    def day(self, rng: np.random.Generator, day: date, expected: float | None = None) -> Rides:
        """A whole day, of 23, 24 or 25 hours. By default its volume follows from the capacity."""
        settings, capacity = self.settings, self.capacity
        per_dock = settings.rides_per_dock if expected is None else expected / capacity.sum()
        origin = np.repeat(
            np.arange(len(capacity), dtype=np.int32), rng.poisson(capacity * per_dock)
        )
        hours = np.arange(midnight(day), midnight(day + timedelta(1)), 3600)
        weights = settings.weekend_hours if day.weekday() > 4 else settings.weekday_hours
        odds = np.take(weights, wall_clock(hours).dt.hour().to_numpy()) + 1e-12
        start = rng.choice(hours, len(origin), p=odds / odds.sum())
        return self.finish(rng, origin, start + rng.integers(3600, size=len(origin)))
