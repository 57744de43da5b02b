"""Where trips start and end. A route is `pickup zone * SIDE + dropoff zone`."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.zones import facts
from cityflow_assets.core.zones.lookup import read_lookup
from cityflow_assets.core.zones.shapes import centroids, read_shapes
from cityflow_assets.synthetic.rows import Array, quantiles

SIDE = facts.OUTSIDE_ZONE + 1
DRAWS = 1 << 20
# For each hour: 0 is the day, 1 the morning commute, 2 the night.
DAYPARTS = np.array([2] * 5 + [1] * 5 + [0] * 12 + [2] * 2)

_DISTRICTS = (
    "core", "Manhattan", "Brooklyn", "Queens", "Bronx", "Staten Island", "airport", "EWR",
    "Unknown", "Outside of NYC",
)  # fmt: skip


@dataclass(frozen=True)
class _Market:
    """`pickups` and `pull`, as a destination, are by district. A hot zone multiplies the usual."""

    pickups: tuple[float, ...]
    pull: tuple[float, ...]
    reach_miles: float
    hot_zones: dict[int, float]


_MARKETS = {
    "yellow": _Market(
        (86, 2.5, 1.5, 1.3, 0.3, 0.01, 8, 0.01, 0.4, 0.05),
        (60, 8, 12, 12, 3, 0.1, 5, 0.6, 0.3, 0.9),
        3.5,
        {132: 1.5, 161: 2.8, 162: 2.2, 186: 2.4, 236: 3.6, 237: 3.2},
    ),
    "green": _Market(
        (5, 54, 14, 25, 1.6, 0.02, 0.1, 0, 0.2, 0.08),
        (25, 20, 20, 26, 6, 0.1, 3, 0.1, 0.6, 0.8),
        2.2,
        {43: 150, 65: 14, 74: 13, 75: 8, 82: 16, 95: 24, 97: 14, 166: 3},
    ),
    "fhvhv": _Market(
        (32, 7, 26, 17, 12.5, 1.5, 4, 0, 0, 0.01),
        (20, 6, 25, 22, 12, 3, 3, 0.5, 0, 3),
        3.2,
        {37: 2.5, 61: 4, 79: 1.8, 161: 1.8},
    ),
    "fhv": _Market(
        (12, 8, 26, 26, 16, 7, 2, 0.3, 0, 3),
        (12, 7, 25, 25, 16, 6, 3, 0.5, 0, 3),
        3.5,
        {},
    ),
}
_NIGHTLIFE = (37, 48, 79, 80, 114, 148, 158, 249, 255, 256)
_PARKS_AND_ISLANDS = [2, 8, 12, 30, 59, 99, 103, 104, 105, 110, 111, 120, 128, 184, 194, 199, 253]
_MIDTOWN = 161
_MILES_PER_DEGREE = np.array([52.4, 69.0])


@dataclass(frozen=True)
class City:
    """`routes` holds `DRAWS` equally likely routes for each daypart; the rest are by route."""

    routes: Array
    miles: Array
    pace: Array
    tolled: Array
    in_core: Array


def load_city(service: str, folder: Path) -> City:
    files = [folder / facts.LOOKUP_FILE, folder / facts.SHAPES_FILE]
    if missing := [path for path in files if not path.is_file()]:
        raise CityflowError(f"The zone file {missing[0]} is missing.")
    stamp = tuple((path.stat().st_size, path.stat().st_mtime_ns) for path in files)
    return _city(service, folder.resolve(), stamp)


def among(zones: tuple[int, ...]) -> Array:
    """By zone id, whether it is one of `zones`."""
    return np.isin(np.arange(SIDE), zones)


@lru_cache(maxsize=2)
def _zones(folder: Path, stamp: object) -> tuple[Array, Array]:
    """Each zone's district and position in miles. `stamp` only keys the cache."""
    lookup = read_lookup(folder / facts.LOOKUP_FILE)
    districts = np.array(["none", *lookup["borough"]], object)
    districts[lookup.filter(service_zone="Yellow Zone")["zone_id"].to_numpy()] = "core"
    districts[list(facts.CONGESTION_ZONES + facts.CONGESTION_EDGE_ZONES)] = "core"
    districts[[facts.JFK, facts.LAGUARDIA]] = "airport"

    points = centroids(read_shapes(folder / facts.SHAPES_FILE))
    places = np.array([points.get(zone, points[_MIDTOWN]) for zone in range(SIDE)])
    places = (places - places[_MIDTOWN]) * _MILES_PER_DEGREE
    places[facts.OUTSIDE_ZONE] = (9, 14)
    return districts, places


@lru_cache(maxsize=4)
def _city(service: str, folder: Path, stamp: object) -> City:
    market = _MARKETS[service]
    districts, places = _zones(folder, stamp)
    apart = np.linalg.norm(places[:, None] - places, axis=2)
    # A trip within one zone covers about the distance to its nearest neighbours.
    np.fill_diagonal(apart, np.minimum(0.6 * np.sort(apart, axis=1)[:, 3], 2))
    miles = 0.15 + 1.3 * np.maximum(apart, 0.3)

    # The city is the same under every seed: only the trips differ.
    usual = 1 / (1 + apart[_MIDTOWN] / 4)
    size = usual * np.random.default_rng(0).lognormal(0, 0.45, SIDE)
    size[_PARKS_AND_ISLANDS] *= 0.02
    airports = [facts.JFK, facts.LAGUARDIA]
    usual[airports] = size[airports] = 1
    busy, hot = size.copy(), list(market.hot_zones)
    busy[hot] = usual[hot] * list(market.hot_zones.values())

    def spread(shares: tuple[float, ...], within: Array) -> Array:
        weights = np.zeros(SIDE)
        for district, share in zip(_DISTRICTS, shares, strict=True):
            members = districts == district
            weights[members] = share * within[members] / within[members].sum()
        return weights

    decay = (1 + miles / market.reach_miles) ** -3.5
    # Distance hardly deters a trip to or from an airport, or out of the city.
    far = among((*facts.AIRPORT_ZONES, facts.OUTSIDE_ZONE))
    decay[:, far] = decay.mean()
    decay[far] = np.where(districts == "core", 1, 0.45) * np.where(far, 0.4, 1)
    ends = decay * spread(market.pull, size)
    flows = spread(market.pickups, busy)[:, None] * ends / ends.sum(axis=1, keepdims=True)

    downtown = among(facts.CONGESTION_ZONES)
    morning = np.outer(np.where(downtown, 0.75, 1), np.where(downtown, 1.6, 1))
    night = np.where(among(_NIGHTLIFE), 3, 1)[:, None]
    routes = [
        quantiles(np.arange(SIDE**2), (flows * tilt).ravel(), DRAWS) for tilt in (1, morning, night)
    ]

    core = districts == "core"
    pace = np.where(core, 0.88, 1.12)
    bridged = far | (districts == "Staten Island")
    tolled = np.outer(bridged, core) | np.outer(core, bridged)
    return City(
        routes=np.concatenate(routes),
        miles=miles.astype(np.float32).ravel(),
        pace=np.sqrt(np.outer(pace, pace)).astype(np.float32).ravel(),
        tolled=tolled.ravel(),
        in_core=(core[:, None] | core).ravel(),
    )
