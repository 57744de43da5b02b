"""The store of dock levels, which the poller and saved snapshots both fill."""

import gzip
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from cityflow_assets.bikes import gbfs
from cityflow_assets.bikes.files import BikeFiles, replacing
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.sources.names import walk
from cityflow_assets.sources.zips import is_junk, open_zip

HOUR = 3600
_ROWS_AT_ONCE = 1_000_000


def hours(files: BikeFiles) -> dict[int, Path]:
    """Each stored hour's first second and its file, in order."""
    return dict(sorted((int(path.stem), path) for path in files.snapshots.glob("[0-9]*.parquet")))


def read(paths: list[Path]) -> pl.DataFrame:
    return pl.read_parquet(paths, glob=False, hive_partitioning=False)


def newest(files: BikeFiles) -> int:
    last = [*hours(files).values()][-1:]
    return int(read(last).select(pl.max("seen")).item()) if last else 0


def keep(files: BikeFiles, readings: pl.DataFrame) -> None:
    """Add snapshots to the store. Of two with the same time, the first stays."""
    for (start,), added in readings.group_by(pl.col("seen") // HOUR * HOUR):
        path = files.snapshots / f"{start}.parquet"
        held = read([path]) if path.exists() else added.clear()
        merged = pl.concat([held, added]).unique(["feed_id", "seen"], keep="first")
        if len(merged) > len(held):
            with replacing(path) as draft:
                # A dock's level seldom changes, so in this order an hour compresses well.
                merged.sort("feed_id", "seen").write_parquet(draft)


def prune(files: BikeFiles, retention_days: float) -> None:
    """Only once departures have been derived from them."""
    oldest = newest(files) - retention_days * 24 * HOUR
    for start, path in hours(files).items():
        if start + HOUR <= oldest:
            path.unlink()


def keep_stations(files: BikeFiles, stations: pl.DataFrame) -> None:
    with replacing(files.stations) as draft:
        stations.write_parquet(draft)


@dataclass
class Loaded:
    times: set[int] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)
    """Why each file that was left out could not be read."""


def _is_json(name: str) -> bool:
    return name.lower().endswith((".json", ".json.gz")) and not is_junk(name)


def _saved(source: Path) -> Iterator[tuple[str, bytes]]:
    most = gbfs.MAX_DOCUMENT_BYTES + 1
    for path in walk(source):
        if path.suffix.lower() == ".zip":
            with open_zip(path, path.name) as archive:
                for name in sorted(filter(_is_json, archive.namelist())):
                    with archive.open(name) as member:
                        yield name, member.read(most)
        elif _is_json(path.name):
            with path.open("rb") as file:
                yield path.name, file.read(most)


def _read_saved(name: str, body: bytes) -> pl.DataFrame:
    if name.lower().endswith(".gz"):
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(gbfs.MAX_DOCUMENT_BYTES + 1)
        except (EOFError, OSError, zlib.error):
            raise CityflowError(f"{name} is not a whole gzip file.") from None
    return gbfs.read_status(body, name)


def load(files: BikeFiles, source: Path) -> Loaded:
    """Keep every `station_status` file in a folder or a zip. A damaged one is a missed tick."""
    loaded = Loaded()
    waiting: list[pl.DataFrame] = []
    for name, body in _saved(source):
        try:
            readings = _read_saved(name, body)
        except gbfs.NotStatus:
            continue
        except CityflowError as error:
            loaded.problems.append(str(error))
            continue
        loaded.times.add(readings["seen"][0])
        waiting.append(readings)
        if len(waiting) * len(readings) > _ROWS_AT_ONCE:
            keep(files, pl.concat(waiting))
            waiting = []
    if waiting:
        keep(files, pl.concat(waiting))
    if not loaded.times:
        raise CityflowError(
            loaded.problems[0] if loaded.problems else f"{source} has no station_status JSON files."
        )
    return loaded
