"""A month of Citi Bike's archive: a zip of CSV parts, in the layout of its time."""

import zipfile
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
import shapely

from cityflow_assets.core.months import first_day, shift
from cityflow_assets.core.zones import facts
from cityflow_assets.core.zones.shapes import centroids, read_shapes
from cityflow_assets.home.bike_settings import BikeSettings
from cityflow_assets.synthetic import truth
from cityflow_assets.synthetic.clock import clock_change
from cityflow_assets.synthetic.ride_model import Model, Rides, wall_clock

PART_ROWS = 1_000_000
RIDE_IDS_FROM = "2021-02"

_STATIONS, _JERSEY_STATIONS = 400, 16
_MIDTOWN = 161
_THOUSANDS_A_DAY = {2013: 23, 2016: 38, 2019: 56, 2020: 53, 2022: 82, 2024: 120, 2025: 125}
_SEASON = (0.5, 0.6, 0.72, 0.9, 1.12, 1.28, 1.26, 1.25, 1.35, 1.35, 1.02, 0.62)
_DEFECT_RATES = {
    "duplicate": 1e-5,
    "outside_month": 2e-5,
    "missing_pickup": 1e-5,
    "duration_invalid": 8e-4,
}
_UNDOCKED = 0.003

_OLD_COLUMNS = {
    "seconds": "tripduration",
    "started_at": "starttime",
    "ended_at": "stoptime",
    **{
        f"{end}_{ours}": f"{end} station {theirs}"
        for end in ("start", "end")
        for ours, theirs in (
            ("station_id", "id"),
            ("station_name", "name"),
            ("lat", "latitude"),
            ("lng", "longitude"),
        )
    },
    "bike": "bikeid",
    "user": "usertype",
    "born": "birth year",
    "gender": "gender",
}
_NEW_COLUMNS = """ride_id rideable_type started_at ended_at start_station_name start_station_id
    end_station_name end_station_id start_lat start_lng end_lat end_lng member_casual"""


def _stations(zones: Path) -> pl.DataFrame:
    """Docks around the zones nearest Midtown, and a few to the west of every zone."""
    rng, shapes = np.random.default_rng(0), read_shapes(zones / facts.SHAPES_FILE)
    points = centroids(shapes)
    centre = np.array(points[_MIDTOWN])
    near = sorted(points.values(), key=lambda point: float(np.hypot(*(point - centre))))[:100]
    city = np.resize(near, (_STATIONS, 2)) + rng.normal(0, 0.002, (_STATIONS, 2))
    west = centre + rng.normal((-0.06, 0), 0.006, (_JERSEY_STATIONS, 2))
    land = shapely.GeometryCollection(list(shapes.values()))
    while shapely.intersects_xy(land, *west.T).any():
        west[:, 0] -= 0.01
    places = np.concatenate([city, west]).round(6)
    # Ids such as 5010.10 catch any reader that takes them for numbers.
    ids = [f"{5000 + n}.{n % 20 + 1:02}" for n in range(_STATIONS)]
    ids += [f"JC{n + 1:03}" for n in range(_JERSEY_STATIONS)]
    crowding = np.exp(-np.hypot(*(places - centre).T) / 0.08) * rng.lognormal(0, 0.6, len(ids))
    return pl.DataFrame(
        {
            "station_id": ids,
            "station_name": [f"Synthetic dock {n + 1}" for n in range(len(ids))],
            "latitude": places[:, 1],
            "longitude": places[:, 0],
            "capacity": (8 + 50 * crowding).astype(np.int32),
        }
    )


def _rows(
    rng: np.random.Generator, rides: Rides, stations: pl.DataFrame, day: date
) -> pl.DataFrame:
    count = len(rides.start)
    names = stations.select("station_id", "station_name", lat="latitude", lng="longitude")
    is_docked = pl.Series(rng.random(count) > _UNDOCKED)
    member = pl.lit(pl.Series(rides.is_member))
    electric = rng.random(count) < np.interp(day.year, (2020, 2024), (0.1, 0.65))
    rows = pl.DataFrame(
        {
            "ride_id": _ride_ids(rng, count),
            "rideable_type": pl.Series(["classic_bike", "electric_bike"])[electric.astype(np.int8)],
            "started_at": wall_clock(rides.start),
            "ended_at": wall_clock(rides.start + rides.seconds),
            "seconds": rides.seconds,
            "bike": rng.integers(14_000, 50_000, count),
            "born": rng.integers(1950, 1998, count),
            "gender": rng.integers(3, size=count),
        }
    ).with_columns(
        member_casual=pl.when(member).then(pl.lit("member")).otherwise(pl.lit("casual")),
        user=pl.when(member).then(pl.lit("Subscriber")).otherwise(pl.lit("Customer")),
    )
    ends = names[rides.destination].select(pl.when(is_docked).then(pl.all()).name.prefix("end_"))
    return rows.hstack(names[rides.origin].select(pl.all().name.prefix("start_"))).hstack(ends)


def _ride_ids(rng: np.random.Generator, count: int) -> pl.Series:
    digits = np.frombuffer(rng.bytes(8 * count).hex().upper().encode(), "S16")
    return pl.Series(digits, dtype=pl.Binary).cast(pl.String)


def _plant(
    rng: np.random.Generator, rows: pl.DataFrame, least: int
) -> tuple[pl.DataFrame, Counter[str]]:
    """Each defect is an added row, made from a ride of its own."""
    counts = Counter(
        {
            name: max(least, int(rng.binomial(len(rows), rate)))
            for name, rate in _DEFECT_RATES.items()
        }
    )
    start, end = pl.col("started_at"), pl.col("ended_at")
    changes: dict[str, list[pl.Expr]] = {
        "duplicate": [],
        "outside_month": [(time - timedelta(40)) for time in (start, end)],
        "missing_pickup": [pl.when(False).then(start)],
        "duration_invalid": [
            (start + timedelta(hours=25)).alias("ended_at"),
            pl.lit(25 * 3600, pl.Int32).alias("seconds"),
        ],
    }
    chosen = iter(
        np.split(
            rng.choice(len(rows), counts.total(), replace=False), np.cumsum([*counts.values()])
        )
    )
    added = [rows[next(chosen)].with_columns(changes[name]) for name in counts]
    return pl.concat([rows, *added]), counts


def _days(
    month: str, zones: Path, scale: float, seed: int
) -> Iterator[tuple[pl.DataFrame, Counter[str]]]:
    stations, start = _stations(zones), first_day(month)
    model = Model(stations, BikeSettings(neighbours=40, decay_km=0.8, duration_spread=0.25))
    level = np.interp(start.year, [*_THOUSANDS_A_DAY], [*_THOUSANDS_A_DAY.values()])
    usual = 1000 * float(level) * _SEASON[start.month - 1] * scale
    rng = np.random.default_rng([seed, len(truth.FIRST_MONTHS), start.toordinal()])
    for number in range((first_day(shift(month, 1)) - start).days):
        day = start + timedelta(number)
        rides = model.day(
            rng, day, usual * rng.lognormal(0, 0.08) * (0.85 if day.weekday() > 4 else 1.06)
        )
        rows = _rows(rng, rides, stations, day)
        shown = (pl.col("ended_at") - pl.col("started_at")).dt.total_seconds()
        # No reader can tell how long these took, so the flags could not be counted beforehand.
        rows = rows.filter(pl.col("seconds") < 3600, (shown == pl.col("seconds")) | (shown != 0))
        across = len(rows.filter(shown != pl.col("seconds"))) if clock_change(month) else 0
        rows, counts = _plant(rng, rows, int(number == 14 and len(rows) >= 30))
        counts.update(rows=len(rows), clock_change=across)
        yield rows, counts


def _csv(rows: pl.DataFrame, month: str, header: bool) -> bytes:
    is_old = month < RIDE_IDS_FROM
    columns = _OLD_COLUMNS if is_old else {name: name for name in _NEW_COLUMNS.split()}
    marked = rows.select(*columns, pl.lit(1).alias(truth.MARKER_COLUMN)).rename(columns)
    return marked.write_csv(
        include_header=header, datetime_format="%Y-%m-%d %H:%M:%S%.3f", null_value="\\N" * is_old
    ).encode()


def write_archive(month: str, path: Path, zones: Path, scale: float, seed: int) -> None:
    """The record of what was planted is the zip's comment."""
    total: Counter[str] = Counter()
    stem = Path(truth.file_name("citibike", month)).stem
    days = _days(month, zones, scale, seed)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for first in days:
            with archive.open(f"{stem}_{len(archive.filelist) + 1}.csv", "w") as part:
                full = total["rows"] + PART_ROWS
                for number, (rows, counts) in enumerate(chain([first], days)):
                    part.write(_csv(rows, month, header=not number))
                    total += counts
                    if total["rows"] >= full:
                        break
        archive.comment = truth.Truth.of("citibike", month, scale, seed, total).to_json().encode()
