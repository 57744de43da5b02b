"""Trips and speed around the start of congestion pricing, against the same days a year earlier."""

from collections.abc import Iterator
from dataclasses import dataclass

import duckdb
import numpy as np

from cityflow_assets.core.months import describe
from cityflow_assets.statistics.days import Array, Calendar, Columns, fetch, is_outage

START = np.datetime64("2025-01-05")
YEAR = 364
"""Whole weeks, so that each day meets the same weekday."""
PERIODS = {"pricing": START, "placebo": START - YEAR}
FLOWS = ("within", "into", "out_of", "away")
COMPONENTS = ["trips", "timed_miles", "timed_seconds"]
MIN_WEEKS, MAX_WEEKS = 8, 13
MIN_TRIPS_PER_DAY = 10
_MIN_BLOCKS = 4


@dataclass(frozen=True)
class Window:
    """The days compared, as positions in a calendar. Each is paired with the day a YEAR earlier."""

    weeks_before: int
    weeks_after: int
    days: Array
    week: Array
    """Each day's week: 0 begins on the start date, and -1 is the week before it."""

    def cells(self) -> list[Array]:
        """The days before, the days after, and the same two a year earlier."""
        sides = [self.days[self.week < 0], self.days[self.week >= 0]]
        return [*sides, *(side - YEAR for side in sides)]


@dataclass(frozen=True)
class Change:
    """A difference in differences of logs, and how far each day's pair pulls it."""

    size: float
    influence: Array

    def less(self, other: "Change") -> "Change":
        return Change(self.size - other.size, self.influence - other.influence)


def _is_ordinary(calendar: Calendar) -> Array:
    """Holidays do not recur after 52 weeks, so they and their neighbours are left out."""
    return np.array(
        [
            not term or (term.endswith(": near") and not term.startswith("Thanksgiving"))
            for term in calendar.holiday_terms
        ]
    )


def find_window(
    calendar: Calendar, loaded: Array, usable: Array, start: np.datetime64
) -> Window | str:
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
    days = origin + np.arange(-7 * before, 7 * after)
    fit = usable & _is_ordinary(calendar)
    days = days[fit[days] & fit[days - YEAR]]
    week = (days - origin) // 7
    if min(len(set(week[week < 0])), len(set(week[week >= 0]))) < _MIN_BLOCKS:
        return "Too many of the days compared have no trips on record."
    return Window(before, after, days, week)


def measure(window: Window, top: Array, bottom: Array) -> tuple[list[float], Change]:
    """The ratio of two daily totals in each of the window's cells, and its change."""
    cells = window.cells()
    values = [float(top[it].sum() / bottom[it].sum()) for it in cells]
    pulls = [top[it] / top[it].sum() - bottom[it] / bottom[it].sum() for it in cells]
    size = np.log(values[1] / values[0]) - np.log(values[3] / values[2])
    return values, Change(size, np.r_[pulls[2] - pulls[0], pulls[1] - pulls[3]])


def interval(window: Window, change: Change) -> Array:
    """The relative change and its 95% limits: Welch's t, on blocks of two weeks where it can be."""
    from scipy.special import stdtrit

    variances, dfs = np.zeros(2), np.zeros(2)
    for side, chosen in enumerate([window.week < 0, window.week >= 0]):
        rank = np.unique(window.week[chosen], return_inverse=True)[1]
        weeks = rank.max() + 1
        block = rank * max(_MIN_BLOCKS, weeks // 2) // weeks
        weight = np.bincount(block) / len(block)
        variances[side] = (np.bincount(block, change.influence[chosen]) ** 2 / (1 - weight)).sum()
        dfs[side] = 1 / (weight**2).sum() - 1
    variances += 1e-30
    df = variances.sum() ** 2 / (variances**2 / dfs).sum()
    margin = stdtrit(df, 0.975) * np.sqrt(variances.sum())
    limits: Array = np.expm1(change.size + np.array([0, -margin, margin]))
    return limits


def _measure_flow(
    window: Window, totals: dict[str, Array], metric: str
) -> tuple[list[float], Change] | str:
    trips, cells = totals["trips"], window.cells()
    if (fewest := min(trips[it].mean() for it in cells)) < MIN_TRIPS_PER_DAY:
        return f"Too few trips: {fewest:.1f} a day, where {MIN_TRIPS_PER_DAY} are needed."
    if metric == "trips_per_day":
        return measure(window, trips, np.ones(len(trips)))
    if min(np.mean(totals["timed_miles"][it] > 0) for it in cells) < 0.5:
        return "Too few trips have both a distance and a duration."
    return measure(window, totals["timed_miles"] * 3600, totals["timed_seconds"])


def _rows(window: Window | str, flows: dict[str, dict[str, Array]]) -> Iterator[Columns]:
    def bounded(name: str, limits: Array) -> Columns:
        return dict(zip([name, f"{name}_low", f"{name}_high"], limits, strict=True))

    for metric in ("trips_per_day", "mean_speed_mph"):
        if isinstance(window, str):
            for flow in flows:
                yield {"congestion_flow": flow, "metric": metric, "absent_reason": window}
            continue
        found = {flow: _measure_flow(window, totals, metric) for flow, totals in flows.items()}
        for flow, result in found.items():
            row: Columns = {"congestion_flow": flow, "metric": metric}
            row |= {"weeks_before": window.weeks_before, "weeks_after": window.weeks_after}
            if isinstance(result, str):
                yield row | {"absent_reason": result}
                continue
            values, change = result
            names = ["value_before", "value_after", "prior_value_before", "prior_value_after"]
            row |= dict(zip(names, values, strict=True))
            row |= bounded("relative_change", interval(window, change))
            if flow != "away" and not isinstance(away := found["away"], str):
                row |= bounded("change_against_away", interval(window, change.less(away[1])))
            yield row


def compare_flows(
    db: duckdb.DuckDBPyConnection, calendar: Calendar, loaded: dict[str, Array]
) -> Iterator[tuple[str, Columns]]:
    days = calendar.between(START - 2 * YEAR - 7 * MAX_WEEKS, START + 7 * MAX_WEEKS)
    daily = fetch(
        db,
        f"""select service, congestion_flow, date,
        {", ".join(f"coalesce(sum({it}), 0)::double as {it}" for it in COMPONENTS)} from rollup_hour
        where date between '{days.dates[0]}' and '{days.dates[-1]}' group by all""",
    )

    def total(rows: Array, name: str) -> Array:
        return days.spread(daily["date"][rows], daily[name][rows])

    for service, covered in loaded.items():
        own = daily["service"] == service
        usable = ~is_outage(days.dates, total(own, "trips"))
        flows = {
            flow: {it: total(own & (daily["congestion_flow"] == flow), it) for it in COMPONENTS}
            for flow in FLOWS
        }
        for period, start in PERIODS.items():
            key = {"service": service, "period": period, "start_date": start.item()}
            for row in _rows(find_window(days, days.is_in(covered), usable, start), flows):
                yield "congestion_effects", key | row
