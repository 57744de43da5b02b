"""A base's record of a trip: fares and waits for the high-volume apps, little for the rest."""

import numpy as np

from cityflow_assets.core.zones.facts import AIRPORT_ZONES, UNKNOWN_ZONE
from cityflow_assets.synthetic.clock import HOUR, at
from cityflow_assets.synthetic.rides import Rides
from cityflow_assets.synthetic.rows import (
    MILE,
    NULL,
    Array,
    Rng,
    Rows,
    chance,
    choose,
    fee,
    noise,
    whole,
)
from cityflow_assets.synthetic.truth import TIP_RATES

UBER, LYFT, VIA, JUNO = range(4)
LICENCES = ("HV0003", "HV0005", "HV0004", "HV0002")
YES_NO = ("N", "Y", " ")

# Each company's base in the order of `LICENCES`, then Uber's and Lyft's since 2021, then others.
APP_BASES = ("B02764", "B02510", "B02800", "B02914", "B03404", "B03406")
BASES = APP_BASES + tuple(f"B{number:05}" for number in range(1, 2400, 4))
_SMALL_BASES = {code: 1 / (code + 5) for code in range(len(APP_BASES), len(BASES))}

PLACEHOLDER_DROPOFF = at("1989-01-01")
FHV_DROPOFFS_FROM = "2017-06"

_LYFT_SHARE = {"2019-02-01": 0.22, "2021-06-01": 0.28, "2025-01-01": 0.26}
_VIA_SHARE = {"2020-03-01": 0.04, "2020-05-01": 0.01, "2021-10-01": 0.005, "2021-10-15": 0}
_JUNO_SHARE = {"2019-02-01": 0.05, "2019-11-18": 0.01, "2019-11-19": 0}
_SHARED = {
    "2019-02-01": 0.25, "2020-03-16": 0.15, "2020-03-17": 0, "2021-08-01": 0, "2023-06-01": 0.03,
}  # fmt: skip
_PRICES = {"2019-02-01": 0.7, "2021-01-01": 0.78, "2022-06-01": 0.97, "2025-01-01": 1.04}
_PAY = {"2019-02-01": 0.8, "2022-03-01": 0.86, "2024-03-01": 1.0}
_TIPPERS = 0.2


def fhvhv_rows(rng: Rng, rides: Rides, service: str) -> Rows:
    size = len(rides)
    rows = rides.rows()
    draw, below = rng.random(size, np.float32), np.zeros(size, np.float32)
    licence = np.zeros(size, np.int32)
    for share in (_JUNO_SHARE, _VIA_SHARE, _LYFT_SHARE):
        below += rides.trend(share)
        licence += draw < below
    uber, lyft = licence == UBER, licence == LYFT
    base = licence + fee((uber | lyft) & rides.since("2021-10-01"), 4)

    shared = chance(rng, size, rides.trend(_SHARED))
    wheelchair = chance(rng, size, 0.0025)
    wait = 40 + 250 * noise(rng, size, 0.6) * (1 + wheelchair * np.float32(0.7))
    wait = wait.clip(max=HOUR - 200)
    at_kerb = wait * rng.random(size, np.float32) ** 2 * 0.7
    reports_arrival = uber | rides.since("2025-01-01") | chance(rng, size, 0.004)

    minutes = rides.seconds.astype(np.float32) / 60
    fare = (380 + 185 * rides.miles + 62 * minutes) * rides.trend(_PRICES) * noise(rng, size, 0.25)
    fare = np.maximum(fare * (1 - shared * np.float32(0.25)), 500)
    # The TLC's minimum rates, which a surge sometimes tops.
    pay = np.maximum(136 * rides.miles + 58 * minutes, 540) * rides.trend(_PAY)
    tolls = fee(
        rides.tolled & chance(rng, size, 0.8), choose(rng, size, {694: 7, 1388: 1, 2000: 2})
    )
    # Riders tip whole dollars. Rounding at random keeps the mean.
    dollars = fare * rides.tipping() * (TIP_RATES["app"] / _TIPPERS / 100)
    tip = np.floor(dollars + rng.random(size, np.float32)).astype(np.int32) * 100
    taxed = fare + tolls.astype(np.float32)
    surcharge = 275 - fee(shared, 200)
    return rows | {
        "licence": licence,
        "base": base,
        "other_base": np.where(uber, base, NULL),
        "request": _before(rides, wait),
        "on_scene": np.where(reports_arrival, _before(rides, at_kerb), NULL),
        # Lyft alone reports thousandths of a mile.
        "distance": np.where(lyft, whole(rides.miles * MILE), rows["distance"]),
        "seconds": rides.seconds,
        "fare": whole(fare),
        "tolls": tolls,
        "bcf": whole(taxed * 0.0275),
        "sales_tax": whole(taxed * 0.08875),
        "congestion": fee(rides.in_core, surcharge),
        "airport": fee(rides.touches(AIRPORT_ZONES), 250),
        "cbd": fee(rides.priced(), 150),
        "tip": fee(chance(rng, size, _TIPPERS), tip),
        "driver_pay": whole(np.maximum(pay, 0.68 * fare)),
        "shared_request": shared.astype(np.int32),
        "shared_match": fee(shared & chance(rng, size, 0.45), 1),
        "access_a_ride": fee(uber & ~rides.since("2024-01-01"), YES_NO.index(" ")),
        "wav_request": wheelchair.astype(np.int32),
        "wav_match": fee(wheelchair | chance(rng, size, 0.08), 1),
    }


def _before(rides: Rides, seconds: Array) -> Array:
    """The wall clock that long before each pickup, never in the hour that spring skips."""
    times: Array = rides.pickup - whole(seconds)
    if (change := rides.change) and change.jump > 0:
        times[(times < change.instant + HOUR) & (rides.pickup >= change.instant)] -= HOUR
    return times


def fhv_rows(rng: Rng, rides: Rides, service: str) -> Rows:
    size = len(rides)
    # The apps reported here until they got a file of their own.
    app = ~rides.since("2019-02-01") & chance(rng, size, 0.7)
    apps = choose(rng, size, {UBER: 72, LYFT: 19, VIA: 5, JUNO: 4})
    base = np.where(app, apps, choose(rng, size, _SMALL_BASES))
    no_zone = np.where(rides.since("2019-02-01") & ~rides.since("2021-01-01"), UNKNOWN_ZONE, NULL)
    has_dropoff = rides.since(FHV_DROPOFFS_FROM)
    destination = np.where(app | chance(rng, size, 0.85), rides.destination, no_zone)
    return {
        "base": base,
        "other_base": np.where(chance(rng, size, 0.85), base, choose(rng, size, _SMALL_BASES)),
        "pickup": rides.pickup,
        "dropoff": np.where(has_dropoff, rides.dropoff, PLACEHOLDER_DROPOFF),
        "origin": np.where(app | chance(rng, size, 0.22), rides.origin, no_zone),
        "destination": np.where(has_dropoff, destination, NULL),
        "shared_match": np.where(app & has_dropoff & chance(rng, size, 0.2), 1, NULL),
    }
