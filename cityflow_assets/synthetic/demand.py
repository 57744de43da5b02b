"""How many trips each hour has. Every factor is a function of the date, so months join up."""

import numpy as np

from cityflow_assets.core.months import shift
from cityflow_assets.synthetic.clock import DAY, HOUR, at, clock_change, hour_of_week, nth_weekday
from cityflow_assets.synthetic.rows import Array
from cityflow_assets.synthetic.truth import FIRST_MONTHS, STEP_CHANGE

# Thousands of trips a day, rounded from the TLC's monthly report.
_LEVELS: dict[str, dict[str, float]] = {
    "yellow": {
        "2011-01": 434, "2013-01": 477, "2015-01": 411, "2017-01": 313, "2019-01": 247,
        "2020-01": 207, "2020-03": 205, "2020-04": 8, "2020-07": 26, "2020-10": 54, "2021-01": 44,
        "2021-07": 91, "2022-01": 79, "2023-01": 99, "2024-01": 95, "2025-01": 111,
    },
    "green": {
        "2014-01": 26, "2015-01": 49, "2016-01": 47, "2019-01": 20, "2020-01": 13, "2020-03": 13,
        "2020-04": 1.2, "2020-10": 3.1, "2021-01": 2.5, "2022-01": 2.0, "2023-01": 2.2,
        "2024-01": 1.8, "2025-01": 1.5,
    },
    "fhvhv": {
        "2019-01": 684, "2020-01": 664, "2020-03": 720, "2020-04": 144, "2020-07": 321,
        "2021-01": 384, "2022-01": 476, "2023-01": 596, "2024-01": 634, "2025-01": 658,
    },
    "fhv": {"2015-01": 48, "2020-03": 50, "2020-04": 20, "2021-01": 38, "2024-01": 48},
}  # fmt: skip
_SEASON = (1.0, 1.04, 1.08, 1.08, 1.09, 1.06, 0.99, 0.97, 1.04, 1.09, 1.06, 1.05)

_WEEKDAYS = {
    "yellow": (0.86, 0.99, 1.05, 1.10, 1.05, 1.07, 0.88),
    "green": (0.97, 1.04, 1.09, 1.12, 1.07, 0.90, 0.81),
    "fhvhv": (0.86, 0.89, 0.94, 1.00, 1.11, 1.19, 1.01),
    "fhv": (1.08, 1.12, 1.13, 1.12, 1.09, 0.78, 0.68),
}
_WORKDAY = (
    20, 10, 6, 5, 6, 11, 24, 43, 53, 49, 45, 46, 48, 50, 55, 58, 60, 68, 72, 64, 58, 58, 52, 38,
)  # fmt: skip
_WEEKEND = (
    58, 47, 35, 24, 15, 9, 12, 16, 23, 33, 41, 46, 51, 53, 55, 56, 58, 61, 63, 60, 54, 53, 55, 54,
)  # fmt: skip

_FIXED_HOLIDAYS = {"01-01": 0.85, "07-04": 0.7, "12-24": 0.85, "12-25": 0.6, "12-26": 0.75}
_FLOATING_HOLIDAYS = {
    ("01", "Mon", 3): 0.9,
    ("02", "Mon", 3): 0.9,
    ("06", "Mon", 0): 0.75,
    ("09", "Mon", 1): 0.78,
    ("11", "Thu", 4): 0.72,
}

DAY_AUTOCORRELATION = 0.4
DAY_SD = 0.04
_ORIGIN = at("2010-01-01")


def hourly_rate(service: str, month: str, seed: int) -> Array:
    """Expected trips at scale 1 in each wall-clock hour of the month."""
    days = np.arange(at(month), at(shift(month, 1)), DAY)
    anchors = np.array([at(f"{anchor}-15") for anchor in _LEVELS[service]])
    # The reported levels already hold the season and the step, which are applied by day below.
    trend = np.log(1000 * np.array(list(_LEVELS[service].values())) / _shape(service, anchors))
    daily = np.exp(np.interp(days, anchors, trend) + _day_effects(service, days, seed))
    daily *= _shape(service, days) * _holidays(month, days)

    rhythm = np.array([_WORKDAY] * 5 + [_WEEKEND] * 2, float)
    # An evening belongs with the day after it: Friday's is late and Sunday's is early.
    rhythm[4, 20:], rhythm[6, 20:] = (62, 63, 68, 68), (47, 42, 36, 27)
    rhythm *= np.array(_WEEKDAYS[service])[:, None] / rhythm.sum(axis=1, keepdims=True)
    hours = np.arange(days[0], days[-1] + DAY, HOUR)
    rate: Array = np.repeat(daily, 24) * rhythm.ravel()[hour_of_week(hours)]
    if change := clock_change(month):
        rate[hours == change.instant + min(change.jump, 0)] *= 0 if change.jump > 0 else 2
    return rate


def _shape(service: str, days: Array) -> Array:
    months = ((days - at("2000-01-15")) / (365.25 * DAY)) * 12
    season: Array = np.interp(months, range(12), _SEASON, period=12)
    stepped = (service == STEP_CHANGE.service) & (days >= at(STEP_CHANGE.day))
    season[stepped] *= 1 + STEP_CHANGE.relative_change
    return season


def _holidays(month: str, days: Array) -> Array:
    year = month[:4]
    dips = {at(f"{year}-{day}"): dip for day, dip in _FIXED_HOLIDAYS.items()}
    for (number, weekday, nth), dip in _FLOATING_HOLIDAYS.items():
        dips[nth_weekday(f"{year}-{number}", weekday, nth)] = dip
    return np.array([dips.get(day, 1) for day in days.tolist()])


def _day_effects(service: str, days: Array, seed: int) -> Array:
    """An AR(1) series that starts at a fixed origin, so any month sees the same one."""
    index = (days - _ORIGIN) // DAY
    rng = np.random.default_rng([seed, list(FIRST_MONTHS).index(service)])
    shocks = rng.standard_normal(index[-1] + 1) * DAY_SD * np.sqrt(1 - DAY_AUTOCORRELATION**2)
    return np.convolve(shocks, DAY_AUTOCORRELATION ** np.arange(40)).take(index)
