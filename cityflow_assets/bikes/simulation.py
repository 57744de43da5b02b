"""Writes `sim_trips`: rides observed leaving docks, and rides that are modelled throughout."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from cityflow_assets.bikes import departures, gbfs, snapshots
from cityflow_assets.bikes.calibration import Calibration, calibrate, with_cadence
from cityflow_assets.bikes.files import LOCK, BikeFiles, replacing
from cityflow_assets.bikes.relations import link_warehouse
from cityflow_assets.core.engine import open_database
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import NEW_YORK
from cityflow_assets.home.paths import Home, write_atomically
from cityflow_assets.home.release import CATALOG, current_release, usable_release
from cityflow_assets.home.settings import Settings
from cityflow_assets.synthetic.ride_model import Model, Rides, wall_clock

DEFAULT_DAYS = 7
MAX_DAYS = 7300

_TEXT = pa.dictionary(pa.int32(), pa.string())
_SCHEMA = pa.schema(
    {
        "source": _TEXT,
        "started_at": pa.timestamp("us"),
        "ended_at": pa.timestamp("us"),
        "duration_seconds": pa.int32(),
        "start_station_id": _TEXT,
        "end_station_id": _TEXT,
        "rider_type": _TEXT,
        "is_calibrated": pa.bool_(),
    }
)


class Simulation(BaseModel):
    days: int = 0
    last_day: date | None = None
    """The last modelled day."""
    modelled: int = 0
    departures: int = 0
    """Falls in level at known stations, before any scaling."""
    unplaced: int = 0
    """Falls at docks that the station list lacks. They make no rides."""
    observed: int = 0
    calibrated: int = 0
    calibrations: list[Calibration] = []

    @classmethod
    def read(cls, home: Home) -> "Simulation | None":
        path = BikeFiles(home).simulation
        return cls.model_validate_json(path.read_bytes()) if path.exists() else None

    def remarks(self) -> Iterator[str]:
        if self.modelled and self.last_day:
            first = self.last_day - timedelta(self.days - 1)
            yield (
                f"{self.modelled:,} modelled rides, {first}..{self.last_day}. Their count follows "
                "from the docks' capacity, and is uncalibrated."
            )
        if self.observed or not self.modelled:
            yield f"{self.observed:,} observed rides, from {self.departures:,} bikes seen to leave."
        for it in self.calibrations:
            yield (
                f"Calibrated at {it.docks:,} docks for snapshots {it.minutes_apart:.3g} min apart: "
                f"scale {it.scale:.3f}, from the first half of the overlap with the archive. The "
                f"held-out half has {it.held_out_estimate:,.0f} rides against {it.held_out_rides:,} "
                f"real ones, an error of {it.error:+.1%} (by dock {it.dock_error:.0%}, by hour "
                f"{it.hour_error:.0%}, by dock and hour {it.dock_hour_error:.0%})."
            )
        if raw := self.observed - self.calibrated:
            yield (
                f"The count of {raw:,} observed rides is uncalibrated: this home has too few real "
                "citibike rides that overlap snapshots so spaced."
            )
        if self.unplaced:
            yield f"{self.unplaced:,} departures are left out, as the station list lacks their docks."


def _table(rides: Rides, ids: pa.Array, source: str, is_calibrated: bool) -> pa.Table:
    def text(index: np.ndarray, values: pa.Array | list[str]) -> pa.Array:
        return pa.DictionaryArray.from_arrays(index.astype(np.int32), values)

    count = len(rides.start)
    columns = [
        text(np.zeros(count), [source]),
        wall_clock(rides.start).to_arrow(),
        wall_clock(rides.start + rides.seconds).to_arrow(),
        rides.seconds,
        text(rides.origin, ids),
        text(rides.destination, ids),
        text(rides.is_member, ["casual", "member"]),
        np.full(count, is_calibrated),
    ]
    return pa.table(columns, schema=_SCHEMA)


def _observe(model: Model, rng: np.random.Generator, falls: pl.DataFrame, scale: float) -> Rides:
    # Rounding the running total keeps each dock's count, and the day's, within one of its share.
    totals = np.floor(falls["departures"].to_numpy().cumsum() * scale + rng.random())
    counts = np.diff(totals, prepend=0).astype(np.int64)
    origin, since, until = (
        falls[it].to_numpy().repeat(counts) for it in ("index", "since", "until")
    )
    return model.finish(rng, origin, rng.integers(since, until) + 1)


def take_in(home: Home, stations: Path | None, saved: Path | None) -> snapshots.Loaded:
    """Keep a station list, and saved snapshots with their departures, as the poller would."""
    files, settings = BikeFiles(home), Settings.load(home).bikes
    listed = None
    if stations:
        with stations.open("rb") as file:
            listed = gbfs.read_stations(file.read(gbfs.MAX_DOCUMENT_BYTES + 1), str(stations))
    elif not files.stations.exists():
        raise CityflowError("Give the feed's station_information.json as --stations.")
    home.create()
    with home.lock(LOCK):
        loaded = snapshots.load(files, saved) if saved else snapshots.Loaded()
        departures.derive(files, settings, min(loaded.times, default=None))
        if listed is not None:
            snapshots.keep_stations(files, listed)
    return loaded


def _plan(intervals: pl.DataFrame, days: int | None, last_day: date | None) -> Simulation:
    """A backfill ends the day before the feed was first watched, or else yesterday."""
    days = (0 if len(intervals) and not last_day else DEFAULT_DAYS) if days is None else days
    if not 0 <= days <= MAX_DAYS:
        raise CityflowError(f"The days to model must be from 0 to {MAX_DAYS:,}, not {days:,}.")
    first_seen = intervals["since"][0] if len(intervals) else datetime.now().timestamp()
    last_day = last_day or datetime.fromtimestamp(first_seen, NEW_YORK).date() - timedelta(1)
    if not 1990 <= last_day.year < 2100:
        raise CityflowError(f"The last day to model must be from 1990 to 2099, not {last_day}.")
    return Simulation(days=days, last_day=last_day)


def simulate(home: Home, days: int | None = None, last_day: date | None = None) -> Simulation:
    """Replace `sim_trips` with all that the home has observed, and `days` of modelled rides."""
    files, settings = BikeFiles(home), Settings.load(home)
    if not files.stations.exists():
        raise CityflowError("There are no stations yet: poll the feed, or run cityflow simulate.")
    with home.lock("simulate"):
        stations = snapshots.read([files.stations])
        intervals = with_cadence(departures.watched(files))
        done = _plan(intervals, days, last_day)
        model = Model(stations, settings.bikes)
        if len(intervals) and current_release(home):
            with open_database(usable_release(home).folder(home) / CATALOG) as db:
                done.calibrations = calibrate(db, files, stations, intervals, settings.bikes)
        scales = {it.cadence: it.scale for it in done.calibrations}
        ids = pa.array(stations["station_id"].to_list())
        positions = stations.select("feed_id").with_row_index()
        with (
            replacing(files.sim_trips) as draft,
            pq.ParquetWriter(
                draft,
                _SCHEMA,
                compression="zstd",
                use_dictionary=[it.name for it in _SCHEMA if it.type == _TEXT],
                column_encoding=dict.fromkeys(("started_at", "ended_at"), "DELTA_BINARY_PACKED"),
                write_statistics=["source", "started_at", "ended_at"],
                store_schema=False,
            ) as writer,
        ):
            for back in reversed(range(done.days)):
                assert done.last_day
                day = done.last_day - timedelta(back)
                rides = model.day(np.random.default_rng([settings.seed, day.toordinal()]), day)
                writer.write_table(_table(rides, ids, "modelled", False))
                done.modelled += len(rides.start)
            for falls in departures.by_day(files, intervals):
                placed = falls.join(positions, "feed_id", maintain_order="left")
                done.departures += int(placed["departures"].sum())
                done.unplaced += int(falls["departures"].sum()) - int(placed["departures"].sum())
                for (cadence,), alike in placed.group_by("cadence", maintain_order=True):
                    rng = np.random.default_rng([settings.seed, alike["until"][0]])
                    rides = _observe(model, rng, alike, scales.get(cadence, 1))
                    writer.write_table(_table(rides, ids, "observed", cadence in scales))
                    done.observed += len(rides.start)
                    done.calibrated += len(rides.start) * (cadence in scales)
        write_atomically(files.simulation, done.model_dump_json())
        link_warehouse(home)
    return done
