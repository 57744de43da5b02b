"""Trips and speed around the start of congestion pricing, against the same days a year earlier.

The interval comes from placebos: the same estimate at each week on which nothing began.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import duckdb
import numpy as np

from cityflow_assets.core.months import PANDEMIC, describe
from cityflow_assets.statistics.days import Array, Calendar, Columns, fetch, is_outage

START = np.datetime64("2025-01-05")
YEAR = 364
"""Whole weeks, so that each day meets the same weekday."""
PERIODS = {"pricing": START, "placebo": START - YEAR}
FLOWS = ("within", "into", "out_of", "away")
COMPONENTS = ["trips", "timed_miles", "timed_seconds"]
MIN_WEEKS, MAX_WEEKS = 8, 13
MIN_TRIPS_PER_DAY = 10
MIN_PLACEBOS = 3 * 2 * MAX_WEEKS
"""Enough for three windows that do not overlap."""
_MIN_DAYS_A_SIDE = 28
_VALUES = ("value_before", "value_after", "prior_value_before", "prior_value_after")


@dataclass(frozen=True)
class Windows:
    """The days compared, as positions in a calendar: a row for the start, then one for each placebo."""

    weeks_before: int
    weeks_after: int
    days: Array
    is_used: Array
    """Each day is paired with the one a YEAR earlier, and is used only if both are fit."""

    def means(self, daily: Array) -> Array:
        """Of the days before, the days after, and the same two a year earlier, in each window."""
        sides = slice(7 * self.weeks_before), slice(7 * self.weeks_before, None)
        return np.array(
            [
                np.mean(daily[self.days[:, side] - lag], axis=1, where=self.is_used[:, side])
                for lag in (0, YEAR)
                for side in sides
            ]
        )


def find_windows(
    calendar: Calendar, loaded: Array, usable: Array, start: np.datetime64
) -> Windows | str:
    """The longest run of loaded weeks either side of `start` in both years, or why there is none."""
    origin = int((start - calendar.dates[0]).astype(int))
    days = origin + np.arange(-7 * MAX_WEEKS, 7 * MAX_WEEKS)
    whole = np.ravel((loaded[days] & loaded[days - YEAR]).reshape(-1, 7).all(axis=1))
    before, after = (int(it.cumprod().sum()) for it in (whole[:MAX_WEEKS][::-1], whole[MAX_WEEKS:]))
    if min(before, after) < MIN_WEEKS:
        needed = origin + np.arange(-7 * MIN_WEEKS, 7 * MIN_WEEKS)
        needed = np.r_[needed - YEAR, needed]
        lacking = np.unique(calendar.dates[needed[~loaded[needed]]].astype("datetime64[M]"))
        return f"Not loaded: {describe(lacking.astype(str).tolist())}."
    offsets = np.arange(-7 * before, 7 * after)
    months = calendar.dates.astype("datetime64[M]")
    is_pandemic = (months >= np.datetime64(PANDEMIC[0])) & (months <= np.datetime64(PANDEMIC[1]))
    is_calm = loaded & ~is_pandemic & (calendar.dates != START)
    others = (
        np.arange(origin % 7 + YEAR + 7 * before, len(loaded) - 7 * after, 7)[:, None] + offsets
    )
    days = np.vstack([origin + offsets, others[(is_calm[others] & is_calm[others - YEAR]).all(1)]])
    is_fit = usable & calendar.is_ordinary
    is_used = is_fit[days] & is_fit[days - YEAR]
    fewest = np.minimum(is_used[:, offsets < 0].sum(1), is_used[:, offsets >= 0].sum(1))
    if not (kept := fewest >= _MIN_DAYS_A_SIDE)[0]:
        return "Too many of the days compared have no trips on record."
    return Windows(before, after, days[kept], is_used[kept])


def measure(windows: Windows, top: Array, bottom: Array) -> tuple[Array, Array]:
    """The ratio of two daily totals as `_VALUES`, and each window's difference in differences of logs."""
    with np.errstate(divide="ignore", invalid="ignore"):
        values = windows.means(top) / windows.means(bottom)
        return values[:, 0], np.log(values[1] / values[0]) - np.log(values[3] / values[2])


def with_interval(changes: Array) -> Array:
    """The first window's relative change and its 95% limits, which are NaN with too few placebos."""
    from scipy.special import stdtrit

    placebos = changes[1:][np.isfinite(changes[1:])]
    margin = np.nan
    if len(placebos) >= MIN_PLACEBOS:
        df = len(placebos) / (2 * MAX_WEEKS) - 1
        margin = stdtrit(df, 0.975) * np.sqrt(np.mean(placebos**2))
    limits: Array = np.expm1(changes[0] + np.array([0, -margin, margin]))
    return limits


def _measure_flow(
    windows: Windows, totals: dict[str, Array], metric: str
) -> tuple[Array, Array] | str:
    trips = totals["trips"]
    if (fewest := windows.means(trips)[:, 0].min()) < MIN_TRIPS_PER_DAY:
        return f"Too few trips: {fewest:.1f} a day, where {MIN_TRIPS_PER_DAY} are needed."
    if metric == "trips_per_day":
        return measure(windows, trips, np.ones(len(trips)))
    if windows.means(totals["timed_miles"] > 0)[:, 0].min() < 0.5:
        return "Too few trips have both a distance and a duration."
    return measure(windows, totals["timed_miles"] * 3600, totals["timed_seconds"])


def _rows(windows: Windows | str, flows: dict[str, dict[str, Array]]) -> Iterator[Columns]:
    def bounded(name: str, changes: Array) -> Columns:
        return dict(zip([name, f"{name}_low", f"{name}_high"], with_interval(changes), strict=True))

    for metric in ("trips_per_day", "mean_speed_mph"):
        if isinstance(windows, str):
            for flow in flows:
                yield {"congestion_flow": flow, "metric": metric, "absent_reason": windows}
            continue
        found = {flow: _measure_flow(windows, totals, metric) for flow, totals in flows.items()}
        for flow, result in found.items():
            row: Columns = {"congestion_flow": flow, "metric": metric}
            row |= {"weeks_before": windows.weeks_before, "weeks_after": windows.weeks_after}
            if isinstance(result, str):
                yield row | {"absent_reason": result}
                continue
            values, changes = result
            row |= dict(zip(_VALUES, values, strict=True))
            row |= bounded("relative_change", changes)
            row["placebos"] = np.isfinite(changes[1:]).sum()
            if flow != "away" and not isinstance(away := found["away"], str):
                with np.errstate(invalid="ignore"):
                    row |= bounded("change_against_away", changes - away[1])
            yield row


def compare_flows(
    db: duckdb.DuckDBPyConnection, calendar: Calendar, loaded: dict[str, Array]
) -> Iterator[tuple[str, Columns]]:
    daily = fetch(
        db,
        f"""select service, congestion_flow, date,
        {", ".join(f"coalesce(sum({it}), 0)::double as {it}" for it in COMPONENTS)} from rollup_hour
        group by all""",
    )

    def total(rows: Array, name: str) -> Array:
        return calendar.spread(daily["date"][rows], daily[name][rows])

    for service, covered in loaded.items():
        own = daily["service"] == service
        usable = ~is_outage(calendar.dates, total(own, "trips"))
        flows = {
            flow: {it: total(own & (daily["congestion_flow"] == flow), it) for it in COMPONENTS}
            for flow in FLOWS
        }
        for period, start in PERIODS.items():
            key = {"service": service, "period": period, "start_date": start.item()}
            for row in _rows(find_windows(calendar, calendar.is_in(covered), usable, start), flows):
                yield "congestion_effects", key | row
