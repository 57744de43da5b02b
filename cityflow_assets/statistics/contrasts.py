"""Finds steps by the four weeks either side of each day, against the same dates in other years.

A real series wanders, which hides a step from a fit of the whole of it. It hides less from this.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cityflow_assets.statistics.days import Array
from cityflow_assets.statistics.steps import LASTING_DAYS, SMALLEST_STEP, spread_of, without_spikes

_FEWEST_DAYS = 10
_OTHER_YEARS = (-4, -3, -2, -1, 1, 2, 3, 4)
_STANDARD_ERRORS = 4.5
_ALWAYS_NOTABLE = 0.125
"""In logs. However a series wanders, a contrast this large counts if daily noise cannot explain it."""


def _contrast(logs: Array) -> Array:
    """For each day, the mean of the days from it on, less that of the days before."""
    runs = sliding_window_view(np.pad(logs, LASTING_DAYS, constant_values=np.nan), LASTING_DAYS)
    counts = np.isfinite(runs).sum(axis=1)
    means = np.nansum(runs, axis=1) / np.where(counts < _FEWEST_DAYS, np.nan, counts)
    contrast: Array = means[LASTING_DAYS:-1] - means[: len(logs)]
    return contrast


def usual_contrast(logs: Array) -> float:
    """How much the level moves across an ordinary day, which no step's size can be surer than."""
    contrast = _contrast(logs)
    return float(np.nanstd(contrast)) if np.isfinite(contrast).any() else 0


def _in_other_years(values: Array) -> tuple[Array, Array]:
    """The median of the same weekday in the nearest years, and how many of them have a value."""
    days = np.arange(len(values))
    others = days + np.array([[7 * round(years * 365.25 / 7)] for years in _OTHER_YEARS])
    is_held = (others >= 0) & (others < len(values))
    ranked = np.sort(np.where(is_held, values[others * is_held], np.nan), axis=0)
    count = np.isfinite(ranked).sum(axis=0)
    return (ranked[(count - 1) // 2, days] + ranked[count // 2, days]) / 2, count


def _best_date(logs: Array, near: int, size: float) -> int:
    """Where a step of this sign splits the days best. Amid days left out, it is their middle."""
    days = np.flatnonzero(np.isfinite(logs) & (np.abs(np.arange(len(logs)) - near) <= LASTING_DAYS))
    before = np.arange(1, len(days))
    shortfall = -np.cumsum(logs[days] - logs[days].mean())[:-1]
    gain = np.sign(size) * shortfall / np.sqrt(before * (len(days) - before))
    split = np.where(np.abs(days[1:] - near) <= LASTING_DAYS // 2, gain, -np.inf).argmax()
    return int(days[split] + days[split + 1] + 1) // 2


def find_contrasts(logs: Array, known: list[int]) -> list[int]:
    """The days of steps, away from those `known`. `logs` has no weekly cycle, and NaN on days left out."""
    logs, is_seen, days = logs.copy(), np.isfinite(logs), np.arange(len(logs))
    if len(logs) < 365 or is_seen.sum() < 4 * _FEWEST_DAYS:
        return []
    logs[is_seen] = seen = without_spikes(logs[is_seen])
    daily_error = spread_of(seen[3:] - seen[:-3]) / np.sqrt(LASTING_DAYS * is_seen.mean())
    found: list[int] = []
    usual_error = None
    while True:
        own = _contrast(logs)
        usual, years = _in_other_years(own)
        excess, widening = own - usual, np.sqrt(1 + 1 / np.maximum(years, 1))
        if np.isfinite(excess).sum() < 2 * LASTING_DAYS:
            return found
        usual_error = usual_error or spread_of((excess / widening)[np.isfinite(excess)])
        least = np.maximum(
            np.minimum(_STANDARD_ERRORS * usual_error * widening, _ALWAYS_NOTABLE),
            np.maximum(_STANDARD_ERRORS * daily_error * widening, SMALLEST_STEP),
        )
        # A step in one year is also the opposite excess in the others, where the trips show nothing.
        is_step = (np.abs(excess) > least) & (own * np.sign(excess) >= np.abs(excess) / 2)
        for day in (*known, *found):
            is_step &= np.abs(days - day) >= 1.5 * LASTING_DAYS
        if not is_step.any():
            return found
        peak = int(np.where(is_step, np.abs(excess + own), 0).argmax())
        found.append(_best_date(logs, peak, excess[peak]))
        logs -= (days >= found[-1]) * excess[peak]
