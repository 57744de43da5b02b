"""Decides whether times labelled UTC are UTC's, or New York's own under a wrong label.

Spark and BigQuery make both kinds. The two readings are four or five hours apart.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import NEW_YORK
from cityflow_assets.home.clocks import BY_RHYTHM, CLOCKS, Clock
from cityflow_assets.sources.files.columns import FIELDS
from cityflow_assets.sources.files.opened import Opened, sample

# Roughly how every service's trips fall over the hours of a day, from midnight.
_RHYTHM = np.array(
    [25, 16, 11, 8, 7, 9, 20, 36, 47, 48, 48, 50, 53, 54, 58, 61, 63, 68, 69, 61, 54, 50, 46, 37]
)
_RHYTHM = _RHYTHM / _RHYTHM.sum()
_DECISIVE = 12
"""A difference in log-likelihood: odds of over 100,000 to 1."""
_UNLIKE_A_DAY = 0.25
"""The share of trips at other hours than the rhythm's, past which a file is of some hours only."""


def _from_utc(times: pl.Expr) -> pl.Expr:
    instants = times.cast(pl.Datetime("us")).dt.replace_time_zone("UTC")
    return instants.dt.convert_time_zone(NEW_YORK.key).dt.replace_time_zone(None)


def _decide(
    labelled: pl.Series, month: str | None, setting: Clock | None
) -> tuple[Clock, str] | None:
    readings: dict[Clock, pl.Series] = {
        "new_york": labelled,
        "utc": pl.select(_from_utc(pl.lit(labelled))).to_series(),
    }
    hours = {
        it: np.bincount(times.dt.hour().to_numpy(), minlength=24) for it, times in readings.items()
    }
    fit = {it: counts @ np.log(_RHYTHM) for it, counts in hours.items()}
    worse, better = sorted(fit, key=fit.__getitem__)
    unlike = np.abs(hours[better] / len(labelled) - _RHYTHM).sum() / 2
    if fit[better] - fit[worse] > _DECISIVE and unlike < _UNLIKE_A_DAY:
        return better, BY_RHYTHM
    if setting:
        return setting, "as the setting says"
    # A file that is named for a month has no trip outside it.
    inside: list[Clock] = (
        [it for it in readings if (readings[it].dt.strftime("%Y-%m") == month).all()]
        if month
        else []
    )
    if len(inside) == 1 and fit[better] - fit[inside[0]] < _DECISIVE / 2:
        return inside[0], "as the edges of the month show"
    return None


def settle_clock(
    parts: list[Opened], month: str | None, setting: Clock | None, name: str
) -> list[Opened]:
    """The parts of one source, on New York's clock. `month` is the one that they are named for."""
    pickups = [
        it.rows.select(pickup=it.column("pickup_at").cast(pl.Datetime("us")))
        for it in parts
        if it.is_labelled_utc
    ]
    if not pickups:
        return parts
    together = pl.concat(pickups, parallel=False)
    labelled = sample(together, together.select(pl.len()).collect().item())["pickup"].drop_nulls()
    if labelled.is_empty():
        return parts
    if not (decided := _decide(labelled, month, setting)):
        raise CityflowError(
            f"{name} has times such as {labelled[0]} that may be UTC, or New York's clock labelled "
            "so, and its trips do not show which: give --clock utc or --clock new_york."
        )
    clock, reason = decided

    def settled(part: Opened) -> Opened:
        times = [it for it in part.match.fields if FIELDS[it] == "time" and clock == "utc"]
        rows = part.rows.with_columns(_from_utc(part.column(it)) for it in times)
        return replace(part, rows=rows, is_labelled_utc=False, clock=f"{CLOCKS[clock]}, {reason}")

    return [settled(it) if it.is_labelled_utc else it for it in parts]
