"""Fits the factor from falls in level to real rides, wherever the archive overlaps the snapshots.

A fall is net of arrivals, so the factor depends on how far apart the snapshots are. Each cadence
is fitted on the first half of its overlap, and judged on the second.
"""

import duckdb
import numpy as np
import polars as pl
from pydantic import BaseModel

from cityflow_assets.bikes import departures
from cityflow_assets.bikes.files import BikeFiles
from cityflow_assets.core.months import NEW_YORK
from cityflow_assets.home.bike_settings import BikeSettings
from cityflow_assets.synthetic.ride_model import wall_clock

_MIN_RIDES_A_MONTH = 10
"""Below this a station is not one that the month's files cover, as with Jersey City's alone."""


class Calibration(BaseModel):
    cadence: int
    minutes_apart: float
    docks: int
    scale: float
    fitted_rides: int
    held_out_rides: int
    held_out_estimate: float
    dock_error: float
    hour_error: float
    dock_hour_error: float
    """Absolute errors, summed over the held-out docks, hours or both, over the real rides."""

    @property
    def error(self) -> float:
        return self.held_out_estimate / self.held_out_rides - 1


def with_cadence(intervals: pl.DataFrame) -> pl.DataFrame:
    """Adds a number for the usual spacing around each interval. One more is four times as far."""
    usual = (pl.col("until") - pl.col("since")).rolling_median(49, min_samples=1, center=True)
    return intervals.with_columns(cadence=usual.log(4).round().cast(pl.Int32))


def _month(column: str) -> pl.Expr:
    return pl.col(column).map_batches(
        lambda it: wall_clock(it.to_numpy()).dt.month_start().dt.date(), pl.Date
    )


def _real_rides(db: duckdb.DuckDBPyConnection, month: object, within: pl.DataFrame) -> pl.DataFrame:
    """A month's rides from the stations that it covers, with the interval in which each began."""
    found = db.sql(
        """select start_station_id as station_id, pickup_at from fct_trip
        where service = 'citibike' and source_month in ($1, ($1 + interval 1 month)::date)
            and date_trunc('month', pickup_at) = $1""",
        params=[month],
    )
    rides = pl.DataFrame(found.to_arrow_table())
    instant = pl.col("pickup_at").dt.replace_time_zone(
        NEW_YORK.key, ambiguous="earliest", non_existent="null"
    )
    return (
        rides.filter(pl.len().over("station_id") >= _MIN_RIDES_A_MONTH)
        .select("station_id", at=instant.dt.epoch("s"))
        .drop_nulls()
        .sort("at")
        .join_asof(within, left_on="at", right_on="until", strategy="forward")
        .with_columns(is_watched=pl.col("at") > pl.col("since"))
    )


def _paired(
    db: duckdb.DuckDBPyConnection, files: BikeFiles, stations: pl.DataFrame, overlap: pl.DataFrame
) -> pl.DataFrame:
    """Real rides and falls by cadence, half, station and hour, at the docks that both have."""
    keys = ("cadence", "is_held_out", "station_id", "hour")
    ids = stations.select("feed_id", "station_id")
    parts = []
    for (month,), within in overlap.group_by("month"):
        rides = _real_rides(db, month, within)
        falls = pl.concat(departures.by_day(files, within)).join(ids, "feed_id")
        real = rides.filter("is_watched").join(falls, "station_id", "semi")
        falls = falls.join(rides, "station_id", "semi")
        parts += [
            real.group_by(keys).agg(real=pl.len().cast(pl.Int64)),
            falls.group_by(keys).agg(falls=pl.sum("departures").cast(pl.Int64)),
        ]
    return pl.concat(parts, how="diagonal").fill_null(0)


def _fit(paired: pl.DataFrame, intervals: pl.DataFrame, least: int) -> Calibration | None:
    first, second = paired.filter(~pl.col("is_held_out")), paired.filter("is_held_out")
    fitted, falls, held_out = (
        int(it.sum()) for it in (first["real"], first["falls"], second["real"])
    )
    if not falls or min(fitted, held_out) < least:
        return None
    scale = fitted / falls

    def error(*by: str) -> float:
        sums = second.group_by(by).agg(off=pl.sum("falls") * scale - pl.sum("real"))
        return float(sums["off"].abs().sum()) / held_out

    return Calibration(
        cadence=intervals["cadence"][0],
        minutes_apart=float(np.median(intervals["until"] - intervals["since"])) / 60,
        docks=paired["station_id"].n_unique(),
        scale=scale,
        fitted_rides=fitted,
        held_out_rides=held_out,
        held_out_estimate=float(second["falls"].sum()) * scale,
        dock_error=error("station_id"),
        hour_error=error("hour"),
        dock_hour_error=error("station_id", "hour"),
    )


def calibrate(
    db: duckdb.DuckDBPyConnection,
    files: BikeFiles,
    stations: pl.DataFrame,
    intervals: pl.DataFrame,
    settings: BikeSettings,
) -> list[Calibration]:
    """`db` is the warehouse, and `intervals` are the watched ones with their cadence."""
    loaded = db.execute(
        "select source_month from mart_source_audit where service = 'citibike' and not is_synthetic"
    ).fetchall()
    overlap = (
        intervals.with_columns(month=_month("since"))
        .filter(
            pl.col("month") == _month("until"),
            pl.col("month").is_in(pl.Series([it for (it,) in loaded], dtype=pl.Date).implode()),
        )
        .with_columns(
            is_held_out=(2 * pl.int_range(pl.len()) >= pl.len()).over("cadence"),
            hour=(pl.col("since") + pl.col("until")) // 2 // 3600,
        )
    )
    if overlap.is_empty():
        return []
    paired = _paired(db, files, stations, overlap)
    fits = (
        _fit(paired.filter(cadence=cadence), within, settings.min_calibration_rides)
        for (cadence,), within in overlap.group_by("cadence", maintain_order=True)
    )
    return [fit for fit in fits if fit]
