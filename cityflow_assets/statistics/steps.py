"""Finds the steps in a daily series of logs, together with its drift and its calendar effects.

PELT proposes steps on the adjusted series. A regression then weighs them against gradual bends in
the drift, so that neither a trend nor a season is reported as a staircase.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cityflow_assets.statistics.days import Array

PENALTY = 24.0
"""What a step must save in squared error, in long-run variances. docs/statistics.md measures it."""
MIN_DAYS = 182
LASTING_DAYS = 28
SMALLEST_STEP = 0.05
NOISE = 0.005
"""A typical long-run variance. Over the square of a term's usual size, it gives that term's ridge."""
# Days between knots, the usual change in yearly growth at one, and the penalty for keeping it.
_WITH_SEASON = (67, 0.3, 8.0)
_WITHOUT_SEASON = (45, 0.5, 0.0)
# A series too short for a season has fewer days on which to raise a false alarm.
_SHORT_DISCOUNT = 2 / 3
_ROUNDS = 3
_TOKEN_PRICE = 1e-9
"""A step with any price is listed in a fit, and one with this price is never dropped."""


@dataclass(frozen=True)
class Series:
    """The observed days alone, in order."""

    day: Array
    """Days since the first."""
    value: Array
    terms: Array
    """A column for each calendar effect."""
    ridge: Array
    """For each of those, how strongly it is drawn to zero."""
    is_ordinary: Array
    """Whether the day is clear of holidays."""
    has_season: bool
    """Whether the terms hold the yearly season. If not, the drift must bend freely to follow it."""


@dataclass(frozen=True)
class Step:
    index: int
    size: float
    standard_error: float


@dataclass(frozen=True)
class Fit:
    effects: Array
    """The coefficient of each calendar term."""
    bends: Array
    """The change in yearly growth at each knot."""
    drift: Array
    level: Array
    """The drift and the steps."""
    steps: list[Step]
    penalties: float
    """The price of the steps and bends kept, in long-run variances."""


def spread_of(values: Array) -> float:
    """A standard deviation that outliers do not move, and that is never 0."""
    return max(1.4826 * float(np.median(np.abs(values - np.median(values)))), 1e-4)


def without_spikes(values: Array) -> Array:
    """Pull in blizzards and outages. A running median keeps the edge of a step."""
    usual = np.median(sliding_window_view(np.pad(values, 7, "reflect"), 15), axis=1)
    limit = 3.5 * spread_of(np.diff(values)) / np.sqrt(2)
    tamed: Array = np.clip(values, usual - limit, usual + limit)
    return tamed


def _long_run_variance(values: Array, days: int) -> float:
    """n times the variance of an n-day mean, from the differences between adjacent runs of days."""
    means = sliding_window_view(values, days).mean(axis=1)
    jumps = means[days:] - means[:-days]
    limit = 3 * spread_of(jumps)
    return max(float(np.clip(jumps - np.median(jumps), -limit, limit).var()), 1e-8) * days / 2


def _noise(series: Series, adjusted: Array, fit: Fit) -> float:
    if not series.has_season:
        return _long_run_variance(adjusted - fit.level, 14)
    # Real trips wander for months on end, which fortnights alone would not show.
    stepless = adjusted - fit.level + fit.drift
    return max(_long_run_variance(stepless, days) for days in (14, 28, 56))


def _regress(
    series: Series,
    weights: Array,
    bends: Array | float,
    steps: list[int],
    variance: float = 0,
    penalty: float = 0,
) -> Fit:
    """Weighted least squares, dropping one by one the steps and bends that do not pay their way."""
    years, count = series.day / 365.25, len(series.day)
    spacing, usual_bend, bend_price = _WITH_SEASON if series.has_season else _WITHOUT_SEASON
    knots = years[spacing : count - spacing // 2 : spacing]
    smooth = np.column_stack([np.ones(count), years, np.maximum(years[:, None] - knots, 0)])
    design = np.hstack([series.terms, smooth, np.arange(count)[:, None] >= np.array(steps)])
    first_smooth, first_step = len(series.ridge), design.shape[1] - len(steps)
    # Free bends could stand in for the season. They are held small, unless they were found large.
    stiffness = np.broadcast_to(NOISE / (usual_bend**2 + bends**2), knots.shape)
    ridge = np.r_[series.ridge, 0, 0, stiffness, np.zeros(len(steps))] + 1e-9
    weighted = design.T * weights
    inverse = np.linalg.inv(weighted @ design + np.diag(ridge))
    beta = inverse @ (weighted @ series.value)

    price = np.repeat([0, bend_price, penalty], [first_smooth + 2, len(knots), len(steps)])
    optional = list(np.flatnonzero(price)) if variance else []
    while optional:
        saving = beta[optional] ** 2 / inverse.diagonal()[optional]
        if not (unpaid := saving < variance * price[optional]).any():
            break
        dropped = optional.pop(int(np.where(unpaid, saving, np.inf).argmin()))
        # The fit without that column, with no new inversion.
        link = inverse[dropped] / inverse[dropped, dropped]
        beta -= link * beta[dropped]
        inverse -= np.outer(link, inverse[dropped])
    return Fit(
        effects=beta[:first_smooth],
        bends=beta[first_smooth + 2 : first_step],
        drift=smooth @ beta[first_smooth:first_step],
        level=design[:, first_smooth:] @ beta[first_smooth:],
        steps=[
            Step(index, float(beta[column]), float(np.sqrt(variance * inverse[column, column])))
            for column, index in enumerate(steps, first_step)
            if column in optional
        ],
        penalties=price[optional].sum(),
    )


def _residual(series: Series, fit: Fit) -> Array:
    residual: Array = series.value - series.terms @ fit.effects - fit.level
    return residual


def _huber_weights(series: Series, fit: Fit) -> Array:
    residual = _residual(series, fit)
    limit = 2.5 * spread_of(residual)
    weights: Array = limit / np.maximum(np.abs(residual), limit)
    return weights


def fit_smooth(series: Series) -> Fit:
    """Calendar effects around a freely bending level, with no steps."""
    fit = _regress(series, np.ones(len(series.day)), 1.0, [])
    for _ in range(3):
        fit = _regress(series, _huber_weights(series, fit), fit.bends, [])
    return fit


def _sides(series: Series, step: Step) -> tuple[Array, Array]:
    since = series.day - series.day[step.index]
    near = series.is_ordinary & (since >= -LASTING_DAYS) & (since < LASTING_DAYS)
    return near & (since < 0), near & (since >= 0)


def searched_days(series: Series) -> Array:
    """Whether a step on each day could have been found."""
    if len(series.day) < MIN_DAYS:
        return np.zeros(len(series.day), bool)
    ends = (np.searchsorted(series.day, series.day + it) for it in (-LASTING_DAYS, LASTING_DAYS))
    first, last = ends
    index = np.arange(len(series.day))
    searched: Array = np.minimum(index - first, last - index) >= LASTING_DAYS - 7
    return searched


def is_datable(series: Series, step: Step) -> bool:
    """A change during a gap moves the level, but has no date."""
    around = series.day[step.index - 4 : step.index + 4]
    return bool(np.ptp(around) < 14 and all(side.sum() >= 5 for side in _sides(series, step)))


def _is_abrupt(series: Series, adjusted: Array, step: Step) -> bool:
    """Whether the ordinary days of the four weeks either side show the step.

    It must show in the trips themselves too, or it is only a season that failed to come.
    """
    if not is_datable(series, step):
        return True
    before, after = _sides(series, step)
    shown, raw = (
        (it[after].mean() - it[before].mean()) / step.size for it in (adjusted, series.value)
    )
    return bool(abs(np.expm1(step.size)) >= SMALLEST_STEP and shown >= 0.5 and raw >= 0.25)


def fit_steps(series: Series, penalty: float = PENALTY) -> Fit:
    """The best of a few rounds, each of which proposes steps against the last one's drift."""
    fit = smooth = fit_smooth(series)
    if len(series.day) < MIN_DAYS:
        return fit
    from ruptures import KernelCPD

    penalty *= 1 if series.has_season else _SHORT_DISCOUNT
    # A bending drift would swallow the steps, so the first proposal is against a straight one.
    drift = np.polyval(np.polyfit(series.day, fit.level, 1), series.day)
    fits = []
    for _ in range(_ROUNDS):
        adjusted = without_spikes(series.value - series.terms @ fit.effects)
        variance, weights = _noise(series, adjusted, fit), _huber_weights(series, fit)
        # A drift fitted without a step hides part of it, so PELT proposes at half the price.
        pelt = KernelCPD("linear", min_size=LASTING_DAYS).fit(adjusted - drift)
        proposed = [int(index) for index in pelt.predict(pen=penalty * variance / 2)[:-1]]
        while True:
            fit = _regress(series, weights, smooth.bends, proposed, variance, penalty)
            proposed = [it.index for it in fit.steps if _is_abrupt(series, adjusted, it)]
            if len(proposed) == len(fit.steps):
                break
        drift = fit.drift
        fits.append(fit)
    return min(fits, key=lambda it: weights @ _residual(series, it) ** 2 / variance + it.penalties)


def with_steps(series: Series, fit: Fit, added: list[int]) -> Fit:
    """The fit again, with more steps, and with none of them dropped."""
    steps = sorted([*added, *(step.index for step in fit.steps)])
    for _ in range(3):
        variance = _noise(series, without_spikes(series.value - series.terms @ fit.effects), fit)
        fit = _regress(
            series, _huber_weights(series, fit), fit.bends, steps, variance, _TOKEN_PRICE
        )
    return fit
