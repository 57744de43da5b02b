"""The faults of real files. A trip gets at most one defect, so each has a known outcome."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cityflow_assets.core.zones.facts import OUTSIDE_ZONE
from cityflow_assets.synthetic import taxi
from cityflow_assets.synthetic.clock import DAY, HOUR, at
from cityflow_assets.synthetic.for_hire import FHV_DROPOFFS_FROM
from cityflow_assets.synthetic.rows import MILE, NULL, Array, Rng, Rows

# Takes the chosen trips, and returns the changes for each row that is written in their place.
Edit = Callable[[Rows, Rng], list[dict[str, Array | int]]]


@dataclass(frozen=True)
class Defect:
    """`rates` is the share of a service's trips, counting only those that `among` selects."""

    outcomes: tuple[str, ...]
    rates: dict[str, float]
    edit: Edit
    among: Callable[[Rows], Array] | None = None
    first: str = "0000-00"
    last: str = "9999-99"


def _set(**values: int) -> Edit:
    return lambda trips, rng: [dict(values)]


def _between(trips: Rows, rng: Rng, low: int, high: int) -> Array:
    return rng.integers(low, high, len(trips["pickup"]))


def _lasting(low: int, high: int, **values: int) -> Edit:
    def edit(trips: Rows, rng: Rng) -> list[dict[str, Array | int]]:
        seconds = _between(trips, rng, low, high + 1)
        return [{"dropoff": trips["pickup"] + seconds, "seconds": seconds, **values}]

    return edit


def _misdated(trips: Rows, rng: Rng) -> list[dict[str, Array | int]]:
    """The last minutes of the month before, or the date to which a meter's clock resets."""
    month = trips["pickup"].astype("datetime64[s]").astype("datetime64[M]")
    start = month.astype("datetime64[s]").astype(np.int64)
    start[_between(trips, rng, 0, 3) == 0] = at("2009-01-01")
    moved = start - _between(trips, rng, 1, 900) - trips["pickup"]
    times = [name for name in ("request", "on_scene", "pickup", "dropoff") if name in trips]
    return [{name: np.where(trips[name] == NULL, NULL, trips[name] + moved) for name in times}]


def _charge(trips: Rows, sign: int, payment: int) -> dict[str, Array | int]:
    """The trip billed or refunded without its tip."""
    amounts = {name: trips[name] for name in taxi.CHARGES}
    amounts["total"] = trips["total"] - trips["tip"]
    return {name: sign * cents for name, cents in amounts.items()} | {"tip": 0, "payment": payment}


def _reversed(trips: Rows, rng: Rng) -> list[dict[str, Array | int]]:
    return [_charge(trips, -1, taxi.DISPUTE), _charge(trips, 1, taxi.DISPUTE)]


def _rebilled(trips: Rows, rng: Rng) -> list[dict[str, Array | int]]:
    return [*reversed(_reversed(trips, rng)), _charge(trips, 1, taxi.CASH)]


def _metered(rows: Rows) -> Array:
    return np.asarray(rows["rate"] != NULL)


def _unmetered(rows: Rows) -> Array:
    return ~_metered(rows)


def _vendor_2(rows: Rows) -> Array:
    return np.asarray(_metered(rows) & (rows["vendor"] == 2))


def _rates(taxis: float, **others: float) -> dict[str, float]:
    return {"yellow": taxis, "green": taxis} | others


_RARE = _rates(1e-6, fhvhv=1e-6, fhv=1e-6)
_MYLE = {"yellow": 0.001, "green": 0.3}

DEFECTS = (
    Defect(("missing_pickup",), _RARE, _set(pickup=int(NULL))),
    Defect(("outside_month",), _RARE | {"yellow": 2e-5, "green": 2e-4}, _misdated),
    Defect(("duplicate",), _rates(7e-6, fhvhv=7e-6), lambda trips, rng: [{}, {}]),
    # Distinct fhv trips do coincide in their few columns, and are kept.
    Defect((), {"fhv": 2e-3}, lambda trips, rng: [{}, {}]),
    Defect(("voided",), _rates(2e-6), _set(payment=taxi.VOIDED), _metered),
    Defect(("reversal", "reversed"), {"yellow": 0.012, "green": 0.0036}, _reversed, _vendor_2),
    Defect(("reversal", "reversed"), _rates(2e-4), _rebilled, _vendor_2),
    Defect(
        ("negative_total",),
        _rates(7e-5),
        lambda trips, rng: [_charge(trips, -1, taxi.NO_CHARGE)],
        _vendor_2,
    ),
    Defect(
        ("duration_invalid",),
        {"yellow": 0.008},
        _lasting(0, 0, vendor=7),
        _vendor_2,
        first="2024-12",
    ),
    Defect(("duration_invalid",), {"yellow": 7e-4, "green": 4e-3}, _lasting(DAY - HOUR, DAY - 1)),
    Defect(("duration_invalid",), {"fhvhv": 5e-6}, _lasting(6 * HOUR + 1, 12 * HOUR)),
    Defect(
        ("duration_invalid",), {"fhv": 1e-3}, _lasting(8 * HOUR, 9 * DAY), first=FHV_DROPOFFS_FROM
    ),
    Defect(
        ("duration_invalid",),
        {"fhv": 1e-7},
        _set(dropoff=at("3019-02-03")),
        first="2019-02",
        last="2019-02",
    ),
    Defect(
        ("duration_invalid", "distance_invalid"),
        {"yellow": 3e-4, "green": 1e-3, "fhvhv": 1e-6},
        _lasting(0, 0, distance=0),
    ),
    Defect(("distance_invalid",), {"yellow": 0.02, "green": 0.05, "fhvhv": 2e-4}, _set(distance=0)),
    Defect(
        ("distance_invalid",),
        {"yellow": 3e-5, "green": 5e-4, "fhvhv": 1e-6},
        lambda trips, rng: [{"distance": _between(trips, rng, 301, 200_000) * MILE}],
    ),
    Defect(
        ("speed_implausible",),
        {"yellow": 4e-4, "green": 3e-3, "fhvhv": 5e-6},
        # Even the shortest trip, a fifth of a mile, is then at 90 mph.
        _lasting(1, 8),
    ),
    Defect(
        ("money_invalid",),
        {"yellow": 0.16},
        lambda trips, rng: [
            {"fare": -_between(trips, rng, 50, 500), "total": _between(trips, rng, 100, 600)}
        ],
        _unmetered,
        first="2025-01",
    ),
    Defect(
        ("money_invalid",),
        {"fhvhv": 1e-4},
        lambda trips, rng: [{"fare": -_between(trips, rng, 1, 2000)}],
    ),
    Defect(
        ("money_invalid",),
        _rates(2e-6, fhvhv=2e-7),
        lambda trips, rng: [
            {name: trips[name] + 500_000 for name in ("fare", "total") if name in trips}
        ],
    ),
    Defect((), _MYLE, _set(vendor=6), _unmetered, last="2025-01"),
    Defect(("fare_not_comparable",), _MYLE, _set(vendor=6, fare=290), _unmetered, first="2025-02"),
    Defect(
        ("fare_not_comparable", "duration_invalid"),
        {"yellow": 1e-4, "green": 0.03},
        _lasting(-60, -1, vendor=6, fare=290),
        _unmetered,
        first="2025-02",
    ),
    Defect(("passengers_invalid",), _rates(0.01), _set(passengers=0), _metered),
    Defect(("passengers_invalid",), _rates(1e-6), _set(passengers=96), _metered),
    Defect(
        ("wait_invalid",),
        {"fhvhv": 0.01},
        # A booked ride's request time is the time asked for, and drivers arrive early.
        lambda trips, rng: [{"request": (trips["pickup"] // 300 + 1) * 300}],
    ),
    Defect(
        ("wait_invalid",),
        {"fhvhv": 2e-5},
        lambda trips, rng: [{"request": trips["pickup"] - _between(trips, rng, 4 * HOUR, DAY)}],
    ),
    Defect(
        ("zone_invalid",),
        _rates(1e-6, fhvhv=1e-6),
        # Adding keeps two trips' zones distinct, where one bad id could make them duplicates.
        lambda trips, rng: [{"destination": trips["destination"] + OUTSIDE_ZONE}],
    ),
    Defect(("zone_invalid",), {"fhv": 1e-4}, _set(origin=0)),
)


def plant(
    rng: Rng, rows: Rows, plain: Array, service: str, month: str, at_least: int
) -> tuple[Rows, Counter[str]]:
    """Spoil some `plain` rows, `at_least` for each defect, and count what the rules will say."""
    free = plain.copy()
    counts: Counter[str] = Counter()
    added: list[Rows] = []
    places: list[Array] = []
    for defect in DEFECTS:
        if service not in defect.rates or not defect.first <= month <= defect.last:
            continue
        pool = np.flatnonzero(free & defect.among(rows) if defect.among else free)
        wanted = max(at_least, rng.binomial(len(pool), defect.rates[service]))
        chosen = rng.choice(pool, min(wanted, len(pool)), replace=False)
        free[chosen] = False
        counts.update(dict.fromkeys(defect.outcomes, len(chosen)))

        trips = {name: column[chosen] for name, column in rows.items()}
        changes, *further = defect.edit(trips, rng)
        for name in changes.keys() & rows.keys():
            rows[name][chosen] = changes[name]
        for changes in further:
            added.append(
                trips | {name: np.full_like(trips[name], new) for name, new in changes.items()}
            )
            places.append(chosen + 1)

    size = len(plain)
    order = np.insert(
        np.arange(size), where := np.concatenate(places), size + np.arange(len(where))
    )
    return {
        name: np.concatenate([column, *(extra[name] for extra in added)]).take(order)
        for name, column in rows.items()
    }, counts
