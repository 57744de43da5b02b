"""Puts trips files into the lake, and brings one of another version up to date from itself."""

from pathlib import Path

import polars as pl

from cityflow_assets.core.engine import Connect, workspace
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.zones.facts import LOOKUP_FILE
from cityflow_assets.core.zones.lookup import read_lookup, with_kinds
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import INGESTED_FILES, Build
from cityflow_assets.home.stamps import Stamp, store
from cityflow_assets.ingest.identity import recount
from cityflow_assets.ingest.lake_columns import COLUMNS, lake_version, partition
from cityflow_assets.ingest.normalise import padded_id
from cityflow_assets.ingest.writer import as_lake_columns, lake_name, trips_writer
from cityflow_assets.sources.files.opened import scan

_RENAMED = {"dropoff_lag_ms": "dropoff_at"}


def read_zones(home: Home) -> pl.DataFrame:
    return with_kinds(read_lookup(home.zones / LOOKUP_FILE))


def store_trips(home: Home, path: Path, service: str, month: str) -> dict[str, Stamp]:
    return store(home, {"trips": path}, home.lake(month) / partition(service, month))


def _from_format_1(trips: pl.LazyFrame) -> pl.LazyFrame:
    """It held the rules' own columns, and a dropoff as what is left after the pickup and the duration."""
    names = trips.collect_schema().names()
    if "dropoff_lag_ms" in names:
        seconds = (
            pl.col("duration_seconds").fill_null(0) if "duration_seconds" in names else pl.lit(0)
        )
        elapsed = seconds.cast(pl.Int64) * 1000 + pl.col("dropoff_lag_ms")
        trips = trips.with_columns(
            dropoff_lag_ms=pl.col("pickup_at") + elapsed.cast(pl.Duration("ms"))
        )
    return as_lake_columns(trips.drop("service", "source_month").rename(_RENAMED, strict=False))


def with_current_lake(home: Home, build: Build, connect: Connect, staging: Path) -> Build:
    """The same build with its trips file as it would be written now. The old file is left as it is."""
    if build.lake_version == lake_version(home):
        return build
    files = {kind: build.files[kind].file(home) for kind in INGESTED_FILES}
    trips = scan(files["trips"])
    if build.lake_version is None:
        trips = _from_format_1(trips)
    filled = [lake_name(_RENAMED.get(name, name)) for name in build.audit.nulls]
    if lost := [name for name in filled if name not in (*COLUMNS, "service", "source_month")]:
        raise CityflowError(f"The lake column {lost[0]} is from another version of cityflow.")
    trips = trips.select(name for name in filled if name in COLUMNS)
    trips = trips.with_columns(padded_id(pl.selectors.ends_with("_station_id").as_expr()))
    files["trips"] = staging / "trips.parquet"
    with trips_writer(files["trips"], trips.collect_schema(), read_zones(home)) as write:
        for batch in trips.collect_batches():
            write(batch)
    with workspace(connect, staging) as db:
        audit = recount(db, build.audit.source, files, filled)
    if audit.clean != build.audit.clean:
        raise CityflowError(f"Its trips were {build.audit.clean}, and became {audit.clean}.")
    stored = build.files | store_trips(home, files["trips"], build.service, build.month)
    audit = build.audit.model_copy(update={"nulls": audit.nulls})
    return build.model_copy(
        update={"files": stored, "audit": audit, "lake_version": lake_version(home)}
    )
