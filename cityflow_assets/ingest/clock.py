"""Elapsed time between two New York wall-clock readings."""

from datetime import datetime, timedelta

import polars as pl

from cityflow_assets.core.months import NEW_YORK, first_day

HOUR = timedelta(hours=1)


def clock_change(month: str) -> tuple[datetime, bool] | None:
    """02:00 on the day in this month when the clocks change, and whether they go forward."""
    start = first_day(month)
    for offset in range(31):
        day = datetime(start.year, start.month, 1) + timedelta(days=offset)
        before, after = (NEW_YORK.dst(day + hours * HOUR) for hours in (0, 4))
        if before != after and day.month == start.month:
            return day + 2 * HOUR, bool(after)
    return None


def elapsed_seconds(start: pl.Expr, end: pl.Expr, month: str) -> pl.Expr:
    seconds = (end - start).dt.total_seconds()
    change = clock_change(month)
    if change is None:
        return seconds
    moment, forward = change
    if forward:
        return (
            pl.when((start < moment) & (end >= moment + HOUR))
            .then(seconds - 3600)
            .otherwise(seconds)
        )
    # Only a trip that seems to end before it starts is known to have crossed the repeated hour.
    crossed = (seconds < 0) & (end >= moment - HOUR) & (start < moment)
    return pl.when(crossed).then(seconds + 3600).otherwise(seconds)
