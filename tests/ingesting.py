"""Small source files, and the fetch and ingest stages run on them without Dagster."""

import tempfile
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import duckdb
import polars as pl

from cityflow_assets.core.zones.facts import LOOKUP_FILE
from cityflow_assets.core.zones.lookup import read_lookup, with_kinds
from cityflow_assets.home.receipts import Audit, read_receipt
from cityflow_assets.ingest import identity
from cityflow_assets.ingest.judge import write_lake_files
from cityflow_assets.ingest.lake_columns import OF_ZONES
from cityflow_assets.ingest.stage import ingest
from cityflow_assets.sources.files.layouts import Match
from cityflow_assets.sources.files.reader import open_files
from cityflow_assets.sources.files.totals import count_source
from cityflow_assets.sources.request import accept_request
from cityflow_assets.sources.stage import fetch
from cityflow_assets.synthetic.schematic import write_schematic
from cityflow_assets.warehouse.plan import pending

PICKUP, DROPOFF = "lpep_pickup_datetime", "lpep_dropoff_datetime"


def green(minute=0, start=datetime(2024, 1, 15, 8), seconds=600, **changes):
    """One ordinary green trip. Another `minute` makes it another trip."""
    pickup = start + timedelta(minutes=minute)
    return {
        "VendorID": 2,
        PICKUP: pickup,
        DROPOFF: pickup + timedelta(seconds=seconds),
        "store_and_fwd_flag": "N",
        "PULocationID": 74,
        "DOLocationID": 75,
        "passenger_count": 1.0,
        "trip_distance": 2.5,
        "fare_amount": 12.1,
        "tip_amount": 3.0,
        "tolls_amount": 0.0,
        "total_amount": 17.35,
        "payment_type": 1.0,
        "congestion_surcharge": 2.75,
    } | changes


def frame(rows):
    return pl.DataFrame(rows, infer_schema_length=None)


@dataclass
class Judged:
    trips: pl.DataFrame
    quarantine: pl.DataFrame
    flagged: pl.DataFrame
    audit: Audit
    match: Match

    @property
    def rules(self):
        return dict(self.quarantine.select("source_row", "rule").iter_rows())

    @property
    def flags(self):
        return dict(self.flagged.select("source_row", "flags").iter_rows())


@cache
def zones():
    with tempfile.TemporaryDirectory() as name:
        write_schematic(Path(name))
        return with_kinds(read_lookup(Path(name, LOOKUP_FILE)))


def judge_file(path, month="2024-01", service=None, locate=None, clock=None):
    """Every call also insists on the identity in rows and cents. `path` may be several."""
    paths = path if isinstance(path, list) else [path]
    with tempfile.TemporaryDirectory() as name:
        source = open_files(paths, service, [month], month, Path(name), clock)
        files, filled = write_lake_files(
            source.rows, source.match, month, Path(name), zones(), locate
        )
        db = duckdb.default_connection()
        audit = identity.recount(db, count_source(db, source.sql, source.match), files, filled)
        check = identity.check_identity(audit)
        assert check.passed, check.message
        frames = {kind: pl.read_parquet(it).sort("source_row") for kind, it in files.items()}
        assert (
            frames["trips"].select(pl.exclude(*filled, *OF_ZONES).count()).sum_horizontal().item()
            == 0
        )
        frames["trips"] = frames["trips"].select(*filled, *OF_ZONES)
        return Judged(**frames, audit=audit, match=source.match)


def judge(rows, month="2024-01"):
    with tempfile.TemporaryDirectory() as name:
        (rows if isinstance(rows, pl.DataFrame) else frame(rows)).write_parquet(f"{name}/a.parquet")
        return judge_file(Path(name, "a.parquet"), month)


def ask(home, months=(), services=(), **given):
    """What a build with these arguments would fetch, and its request."""
    given = {name: str(it) if isinstance(it, Path) else it for name, it in given.items()}
    request = accept_request(home, list(months), list(services), given)
    tasks = pending(home, request.receipts, request.offers, request.scope, retry=True)
    return [(it.service, it.month) for it in tasks if it.start == "fetch"], request


def take(home, *arguments, **given):
    """Fetch and ingest what a build with these arguments would, and return the builds."""
    builds = {}
    for key in ask(home, *arguments, **given)[0]:
        if fetch(home, *key):
            ingest(home, *key, duckdb.connect)
            builds[key] = read_receipt(home, *key).ingested
    return builds
