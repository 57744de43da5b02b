"""The meter's record of a yellow or green trip."""

import numpy as np

from cityflow_assets.core.zones.facts import JFK, LAGUARDIA, NEWARK, OUTSIDE_ZONE
from cityflow_assets.synthetic.city import SIDE, among
from cityflow_assets.synthetic.clock import hour_of_week
from cityflow_assets.synthetic.rides import Rides
from cityflow_assets.synthetic.rows import NULL, Rng, Rows, chance, choose, fee, noise, whole
from cityflow_assets.synthetic.truth import TIP_RATES, TIPPED_SHARE_EFFECTS, VENDOR_ARTEFACT_ZONE

FLEX, CARD, CASH, NO_CHARGE, DISPUTE, VOIDED = 0, 1, 2, 3, 4, 6
CHARGES = ("fare", "extra", "mta_tax", "tolls", "improvement", "congestion", "airport", "cbd")

_FARE_RISE = "2022-12-19"
REQUEST_SOURCES = ("HV0003", "HV0005", "EH0004", "EH0010")
_CARD_SHARE = {"2011-01-01": 0.42, "2019-01-01": 0.71, "2025-01-01": 0.84}
# Trips booked in an app at a price set up front. Yellow's jump follows congestion pricing.
_UNMETERED_SHARE = {
    "yellow": {
        "2019-06-01": 0, "2020-06-01": 0.03, "2024-01-01": 0.05, "2024-06-01": 0.1,
        "2025-01-18": 0.1, "2025-01-20": 0.22,
    },
    "green": {"2019-06-01": 0, "2020-01-01": 0.12, "2024-01-01": 0.06, "2026-01-01": 0.1},
}  # fmt: skip
_CARD_TIPPERS = np.array([0.94 + TIPPED_SHARE_EFFECTS.get(zone, 0) for zone in range(SIDE)])
_PASSENGERS = {1: 77, 2: 14, 3: 3.3, 4: 2, 5: 2, 6: 1.2, 8: 0.005}


def taxi_rows(rng: Rng, rides: Rides, service: str) -> Rows:
    size, yellow = len(rides), service == "yellow"
    rows = rides.rows()
    unmetered = chance(rng, size, rides.trend(_UNMETERED_SHARE[service]))
    vendor_1 = chance(rng, size, 0.25 if yellow else 0.13)
    rows["distance"] = np.where(vendor_1, (rows["distance"] + 50) // 100 * 100, rows["distance"])

    rate = np.ones(size, np.int32)
    rate[rides.touches((JFK,)) & rides.in_core] = 2
    rate[rides.destination == NEWARK] = 3
    rate[rides.destination == OUTSIDE_ZONE] = 4
    rate[chance(rng, size, 0.007 if yellow else 0.04)] = 5
    rate[vendor_1 & chance(rng, size, 0.02)] = 99

    risen = rides.since(_FARE_RISE)
    # The meter ticks every fifth of a mile, and every minute in slow traffic.
    ticks = whole(5 * rides.miles + 0.7 * np.maximum(rides.seconds / 60 - 2.5 * rides.miles, 0))
    fare = 250 + fee(risen, 50) + ticks * (50 + fee(risen, 20)) + fee(rate == 3, 2000)
    fare = np.where(rate == 2, 5200 + fee(risen, 1800), fare)
    fare = np.where(rate == 5, (fare + 99) // 100 * 100, fare)
    fare = np.where(unmetered, whole(fare * noise(rng, size, 0.2)), fare)

    weekday, hour = np.divmod(hour_of_week(rides.hours).take(rides.hour), 24)
    night, rush = (hour >= 20) | (hour < 6), (weekday < 5) & (hour >= 16) & (hour < 20)
    from_airport = among((JFK, LAGUARDIA)).take(rides.origin) & rides.since("2021-04-01") & yellow
    rows |= {
        "fare": fare,
        "extra": fee(
            ~unmetered, fee(night, 50 + fee(risen, 50)) + fee(rush, 100 + fee(risen, 150))
        ),
        "mta_tax": fee(rate != 3, 50),
        "tolls": fee(
            rides.tolled & chance(rng, size, 0.7), 655 + fee(rides.since("2023-08-06"), 39)
        ),
        "improvement": fee(rides.since("2015-01-01"), 30) + fee(risen, 70),
        "congestion": fee(rides.in_core & rides.since("2019-02-01"), 250 if yellow else 275),
        "airport": fee(from_airport, 125 + fee(rides.since("2023-04-05"), 50)),
        "cbd": fee(rides.priced(), 75),
    }

    others = choose(rng, size, {CASH: 93, NO_CHARGE: 3, DISPUTE: 4, 5: 0.02})
    payment = np.where(chance(rng, size, rides.trend(_CARD_SHARE)), CARD, others)
    card_tippers = _CARD_TIPPERS.take(rides.origin)
    is_artefact = vendor_1 & (rides.origin == VENDOR_ARTEFACT_ZONE) & (rides.seconds % 5 > 0)
    has_rider = (payment == CARD) & (rate != 99) & ~is_artefact
    tippers = np.where(unmetered, 0.1 if yellow else 0.6, card_tippers * has_rider)
    tip_rate = np.where(
        unmetered,
        TIP_RATES["flex"] / 0.1 if yellow else TIP_RATES["not_recorded"] / 0.6,
        TIP_RATES["card"] / card_tippers,
    )
    # Most riders press one of the screen's presets, in percent of the usual tip.
    preset = choose(rng, size, {50: 15, 75: 10, 100: 45, 125: 20, 150: 10}) / 100
    tip = whole(fare * tip_rate * preset * rides.tipping())
    rows["tip"] = fee(chance(rng, size, tippers), tip)
    rows["total"] = sum((rows[name] for name in CHARGES), rows["tip"])

    # Vendor 1 itemises some fees twice, so its parts exceed its total.
    twice = vendor_1 & ~unmetered
    rows["extra"] += fee(twice, rows["congestion"] + rows["airport"] + rows["cbd"])
    rows["mta_tax"] += fee(twice & (not yellow), rows["improvement"])

    rows |= {
        "vendor": 2 - vendor_1.astype(np.int32),
        "payment": np.where(unmetered, FLEX if yellow else NULL, payment),
        "rate": rate,
        "passengers": choose(rng, size, _PASSENGERS),
        "stored": chance(rng, size, 0.004).astype(np.int32),
        "trip_type": 1 + (rate == 5).astype(np.int32),
    }
    for name in ("rate", "passengers", "stored", "trip_type", "congestion", "airport"):
        rows[name][unmetered] = NULL
    # A trip with an upfront fare was asked for in an app.
    rows["request_source"] = np.where(unmetered, rides.seconds % len(REQUEST_SOURCES), NULL).astype(
        np.int32
    )
    return rows
