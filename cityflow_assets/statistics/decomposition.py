"""Daily trips as a trend times weekly, yearly and holiday factors, and the trend's changepoints."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import duckdb
import numpy as np

from cityflow_assets.statistics.contrasts import find_contrasts, usual_contrast
from cityflow_assets.statistics.days import Array, Calendar, Columns, fetch, is_outage
from cityflow_assets.statistics.steps import (
    NOISE,
    PENALTY,
    SMALLEST_STEP,
    Series,
    fit_smooth,
    fit_steps,
    is_datable,
    searched_days,
    with_steps,
    without_spikes,
)

MIN_DAYS = 28
MIN_YEARLY_DAYS = 700
_HARMONICS = 6
_USUAL_SEASON = 0.1
"""The usual size of the yearly wave. Faster waves are held smaller, or they would mimic a step."""
# Day-to-day noise over the usual size of a holiday's effect, squared.
_HOLIDAY_RIDGE = 0.05
_MARGIN = 1.96


@dataclass(frozen=True)
class Decomposition:
    days: Columns
    changes: list[Columns]
    is_searched: Array


def _yearly_terms(dates: Array) -> Array:
    """Waves of one to six cycles a year, or no columns where the history cannot show a season."""
    months = np.unique(dates.astype("datetime64[M]").astype(int) % 12)
    harmonics = _HARMONICS if len(dates) >= MIN_YEARLY_DAYS and len(months) == 12 else 0
    angles = np.outer(dates.astype(int), np.arange(1, harmonics + 1)) * 2 * np.pi / 365.25
    return np.hstack([np.sin(angles), np.cos(angles)])


def _stl(day: Array, weekly: Array, residual: Array) -> tuple[Array, Array]:
    """The weekly season, as it shifts over about a year, and the slow part of the residual."""
    from statsmodels.tsa.seasonal import STL

    # STL needs every day. A gap takes its weekday's usual value, which goes no further than here.
    usual = np.bincount(day % 7, weekly, 7) / np.maximum(np.bincount(day % 7, minlength=7), 1)
    filled = usual[np.arange(day[-1] + 1) % 7]
    filled[day] = weekly + without_spikes(residual)
    stl = STL(filled, 7, seasonal=53, trend=91, seasonal_deg=0, seasonal_jump=5, trend_jump=7)
    parts = stl.fit(inner_iter=2)
    return parts.seasonal[day], parts.trend[day]


def decompose(calendar: Calendar, trips: Array, penalty: float = PENALTY) -> Decomposition:
    """Take apart the trips of each day of `calendar`, which are NaN in a gap."""
    seen = ~np.isnan(trips)
    if seen.sum() < MIN_DAYS:
        return Decomposition({}, [], np.zeros(len(trips), bool))
    dates, labels = calendar.dates[seen], calendar.holiday_terms[seen]
    day = (dates - dates[0]).astype(int)
    logs = np.log(np.maximum(trips[seen], 0.5))
    waves = _yearly_terms(dates)
    holidays = labels[:, None] == np.unique(labels[labels != ""])
    terms = np.hstack([waves, holidays])
    cycles = np.tile(np.arange(1, waves.shape[1] // 2 + 1), 2)
    ridge = np.r_[
        NOISE / (_USUAL_SEASON / cycles**2) ** 2, np.full(holidays.shape[1], _HOLIDAY_RIDGE)
    ]
    series = Series(day, logs, terms, ridge, labels == "", has_season=bool(waves.size))

    weekdays = (day[:, None] % 7 == np.arange(1, 7)) - 1 / 7
    both = np.hstack([weekdays, terms])
    rough = fit_smooth(replace(series, terms=both, ridge=np.r_[np.zeros(6), ridge]))
    weekly, _ = _stl(day, weekdays @ rough.effects[:6], logs - both @ rough.effects - rough.level)

    steady = replace(series, value=logs - weekly)
    fit = fit_steps(steady, penalty)

    def without_steps(logs: Array) -> Array:
        """On each ordinary day from the first."""
        column = np.full(day[-1] + 1, np.nan)
        column[day] = np.where(calendar.is_ordinary[seen], logs - fit.level + fit.drift, np.nan)
        return column

    if more := find_contrasts(
        without_steps(steady.value), [int(day[step.index]) for step in fit.steps]
    ):
        fit = with_steps(steady, fit, np.searchsorted(day, more).tolist())
    yearly = waves @ fit.effects[: waves.shape[1]]
    holiday = holidays @ fit.effects[waves.shape[1] :]
    weekly, slow = _stl(day, weekly, logs - weekly - yearly - holiday - fit.level)
    trend = np.exp(fit.level + slow)
    adjusted = trips[seen] / np.exp(weekly + yearly + holiday)

    def by_day(values: Array) -> Array:
        column = np.full(len(trips), np.nan)
        column[seen] = values
        return column

    parts = {
        "trend_trips": trend,
        "adjusted_trips": adjusted,
        "weekly_factor": np.exp(weekly),
        "yearly_factor": np.exp(yearly) if waves.size else np.full(len(day), np.nan),
        "holiday_factor": np.exp(holiday),
        "residual_factor": adjusted / trend,
    }
    least_error = usual_contrast(without_steps(logs - weekly - yearly - holiday))
    changes = [
        {
            "change_date": dates[step.index].item(),
            "relative_change": np.expm1(step.size),
            "relative_change_low": np.expm1(
                step.size - _MARGIN * max(step.standard_error, least_error)
            ),
            "relative_change_high": np.expm1(
                step.size + _MARGIN * max(step.standard_error, least_error)
            ),
            "trips_before": trend[step.index] / np.exp(step.size),
            "trips_after": trend[step.index],
            "is_season_removed": series.has_season,
        }
        for step in fit.steps
        if is_datable(series, step) and abs(np.expm1(step.size)) >= SMALLEST_STEP
    ]
    days = {name: by_day(values) for name, values in parts.items()}
    return Decomposition(days, changes, by_day(searched_days(series)) == 1)


def decompose_services(
    db: duckdb.DuckDBPyConnection, calendar: Calendar, loaded: dict[str, Array]
) -> Iterator[tuple[str, Columns]]:
    daily = fetch(
        db, "select service, date, sum(trips)::double as trips from rollup_day group by all"
    )
    for service, covered in loaded.items():
        months = covered.astype("datetime64[M]")
        first, end = np.array([months[0], months[-1] + 1]).astype("datetime64[D]")
        days = calendar.between(first, end - 1)
        if not len(days.dates):
            continue
        own = daily["service"] == service
        trips = days.spread(daily["date"][own], daily["trips"][own])
        absent, outage = ~days.is_in(covered), is_outage(days.dates, trips)
        found = decompose(days, np.where(absent | outage, np.nan, trips))
        columns = {
            "service": service,
            "date": days.dates,
            "trips": np.where(absent, np.nan, trips),
            "holiday_name": [name or None for name in days.holiday_names.tolist()],
            "is_searched": found.is_searched,
            "gap_reason": np.array([None, "no_trips", "not_loaded"])[np.where(absent, 2, outage)],
        }
        yield "daily_decomposition", columns | found.days
        for change in found.changes:
            yield "changepoints", {"service": service} | change
