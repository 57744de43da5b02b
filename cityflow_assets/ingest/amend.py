"""Changes to a build's lake files that need no source."""

from collections.abc import Collection
from pathlib import Path

import polars as pl

from cityflow_assets.core.checks import require
from cityflow_assets.core.engine import Connect, workspace
from cityflow_assets.core.months import first_day, shift
from cityflow_assets.core.services import SERVICES
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import INGESTED_FILES, Build, Tally
from cityflow_assets.home.stamps import store
from cityflow_assets.ingest.identity import check_identity, recount
from cityflow_assets.ingest.judge import AMOUNTS
from cityflow_assets.ingest.lake import read_zones, store_trips
from cityflow_assets.ingest.lake_columns import COLUMNS
from cityflow_assets.ingest.shared_rides import counted_twice
from cityflow_assets.ingest.writer import trips_writer
from cityflow_assets.sources.files.opened import scan

_RIDE = pl.coalesce("ride_id", pl.format("{} {}", "bike_id", pl.col("pickup_at").dt.epoch("s")))

Columns = dict[str, pl.DataType]
_REJECTED: Columns = {
    "service": pl.String(),
    "source_month": pl.Date(),
    "original": pl.String(),
    **dict.fromkeys(("source_row", *AMOUNTS), pl.Int32()),
}
_REASONS: dict[str, Columns] = {
    "quarantine": {"rule": pl.String()},
    "flagged": {"flags": pl.List(pl.String)},
}


def with_lost_files_empty(home: Home, build: Build, staging: Path) -> Build:
    """The trips of a month whose quarantine or flagged file is lost are as good as ever."""
    lost = [kind for kind in _REASONS if not build.files[kind].holds(home)]
    for kind in lost:
        pl.DataFrame(schema=_REJECTED | _REASONS[kind]).write_parquet(staging / f"{kind}.parquet")
    empty = {kind: staging / f"{kind}.parquet" for kind in lost}
    files = build.files | store(home, empty, home.lake(build.month), f"{build.service}-")
    return build.model_copy(update={"files": files, "lost": sorted({*build.lost, *lost})})


def without_shared_rides(
    home: Home, build: Build, others: Collection[Build], connect: Connect, staging: Path
) -> Build:
    """Notes its rides that cross into another month, and quarantines those that an earlier month has."""
    if not SERVICES[build.service].is_filed_by_end:
        return build
    old = {kind: scan(build.files[kind].file(home)) for kind in INGESTED_FILES}
    filled = [name for name in build.audit.nulls if name in COLUMNS]
    crosses = (pl.col("pickup_at") < first_day(build.month)) | (
        pl.col("dropoff_at") >= first_day(shift(build.month, 1))
    )
    crossing = old["trips"].filter(crosses).select(*filled, ride=_RIDE).drop_nulls("ride").collect()
    build = build.model_copy(update={"crossing_rides": sorted({*crossing["ride"]})})
    if not (shared := counted_twice(others, build)):
        return build

    moved = crossing.filter(pl.col("ride").is_in(shared))
    stays = ~pl.col("source_row").is_in(moved["source_row"].implode())
    rejected = moved.select(
        service=pl.lit(build.service),
        source_month=pl.lit(first_day(build.month)),
        source_row="source_row",
        rule=pl.lit("duplicate"),
        original=pl.struct(pl.exclude("source_row", "ride")).struct.json_encode(),
    )
    new = {kind: staging / f"{kind}.parquet" for kind in INGESTED_FILES}
    earlier = old["quarantine"].with_columns(pl.col("service", "rule").cast(pl.String))
    pl.concat([earlier, rejected.lazy()], how="diagonal").sink_parquet(new["quarantine"])
    old["flagged"].filter(stays).sink_parquet(new["flagged"])
    trips = old["trips"].select(filled).filter(stays)
    with trips_writer(new["trips"], trips.collect_schema(), read_zones(home)) as write:
        for batch in trips.collect_batches():
            write(batch)
    with workspace(connect, staging) as db:
        audit = recount(db, build.audit.source, new, filled)
    if build.lost:  # Its files no longer have the rows that it rejected before.
        before = build.audit.quarantined.get("duplicate", Tally()).rows
        audit.quarantined = build.audit.quarantined | {"duplicate": Tally(rows=before + len(moved))}
    require([check_identity(audit)])
    files = build.files | store_trips(home, new.pop("trips"), build.service, build.month)
    return build.model_copy(
        update={
            "files": files | store(home, new, home.lake(build.month), f"{build.service}-"),
            "audit": audit,
            "crossing_rides": sorted({*crossing["ride"]} - shared),
            "ceded_rides": sorted({*build.ceded_rides, *shared}),
        }
    )
