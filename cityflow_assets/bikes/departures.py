"""Departures, derived from falls in each dock's level between one snapshot and the next.

An interval is derived once, and is then listed as watched. That list is the high-water mark: a
rerun, or a snapshot that arrives late, finds its time already covered.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from cityflow_assets.bikes import snapshots
from cityflow_assets.bikes.files import BikeFiles, replacing
from cityflow_assets.bikes.gbfs import CLOCK_SLACK_SECONDS
from cityflow_assets.home.bike_settings import BikeSettings

DAY = 24 * snapshots.HOUR
INTERVALS = pl.Schema({"since": pl.Int64(), "until": pl.Int64()})


def watched(files: BikeFiles) -> pl.DataFrame:
    """The intervals, in order and never overlapping."""
    return snapshots.read([files.watched]) if files.watched.exists() else INTERVALS.to_frame()


def find_falls(readings: pl.DataFrame, settings: BikeSettings) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The intervals that these snapshots watch, and each dock's departures in them."""
    seen, reported = pl.col("seen"), pl.col("reported")
    is_fresh = (seen - reported).is_between(-CLOCK_SLACK_SECONDS, settings.stale_minutes * 60)
    # A feed can go on being stamped after the docks have stopped reaching it.
    live = readings.filter(is_fresh.any().over("seen"))
    intervals = (
        live.select(until=seen.unique().sort())
        .select(since=pl.col("until").shift(), until="until")
        .filter(pl.col("until") - pl.col("since") <= settings.outage_minutes * 60)
    )
    believed = (
        live.filter(is_fresh, "is_working")
        .sort("feed_id", "seen")
        .filter(reported == reported.cum_max().over("feed_id"))
    )
    minutes = (pl.col("until") - pl.col("since")) / 60
    most = settings.truck_bikes + settings.truck_bikes_per_minute * minutes
    falls = (
        believed.select(
            "feed_id",
            since=seen.shift().over("feed_id"),
            until=seen,
            departures=-pl.col("bikes").diff().over("feed_id"),
        )
        .filter(pl.col("departures") > 0, pl.col("departures") <= most)
        .join(intervals, on=["since", "until"], how="semi")
    )
    return intervals, falls


def _unwatched(intervals: pl.DataFrame, done: pl.DataFrame) -> pl.DataFrame:
    following = np.searchsorted(done["until"].to_numpy(), intervals["since"].to_numpy(), "right")
    starts = np.append(done["since"].to_numpy(), np.iinfo(np.int64).max)
    return intervals.filter(starts[following] >= intervals["until"].to_numpy())


def _commit(files: BikeFiles, done: pl.DataFrame, new: pl.DataFrame, falls: pl.DataFrame) -> None:
    """The falls count only once their intervals are listed, so a crash in between doubles none."""
    for (day,), intervals in new.group_by(pl.col("until") // DAY * DAY):
        path = files.departures / f"{day}.parquet"
        held = snapshots.read([path]) if path.exists() else falls.clear()
        parts = [held.join(done, on="until", how="semi"), falls.join(intervals, "until", "semi")]
        with replacing(path) as draft:
            pl.concat(parts).sort("feed_id", "until").write_parquet(draft)
    with replacing(files.watched) as draft:
        pl.concat([done, new]).sort("until").write_parquet(draft)


def derive(files: BikeFiles, settings: BikeSettings, since: int | None = None) -> int:
    """Derive all that is past the high-water mark, or past `since`. Returns the new departures."""
    mark = watched(files).select(pl.max("until")).item() or 0
    start = mark if since is None else min(since, mark)
    stored = snapshots.hours(files)
    reach = settings.outage_minutes * 60 + snapshots.HOUR
    found = 0
    for day in sorted({hour // DAY * DAY for hour in stored if hour + snapshots.HOUR > start}):
        paths = [it for hour, it in stored.items() if max(day, start) - reach < hour < day + DAY]
        intervals, falls = find_falls(snapshots.read(paths), settings)
        done = watched(files)
        if len(new := _unwatched(intervals, done)):
            _commit(files, done, new, falls)
            found += int(falls.join(new, "until", "semi")["departures"].sum())
    snapshots.prune(files, settings.retention_days)
    return found


def by_day(files: BikeFiles, intervals: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The departures in these watched intervals, with the intervals' own columns."""
    for day in (intervals["until"] // DAY * DAY).unique().sort():
        path = files.departures / f"{day}.parquet"
        yield snapshots.read([path]).join(intervals, ["since", "until"], maintain_order="left")
