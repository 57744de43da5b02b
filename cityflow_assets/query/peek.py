"""A profile of one raw trip file as it is: no rule is applied, and no row is left out."""

import tempfile
from pathlib import Path
from typing import Any

import polars as pl

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.zones.facts import LOOKUP_FILE, SHAPES_FILE
from cityflow_assets.core.zones.lookup import read_lookup
from cityflow_assets.ingest.normalise import Normaliser
from cityflow_assets.ingest.stage import locator
from cityflow_assets.sources.files.reader import open_alone, reading
from cityflow_assets.sources.names import named_month
from cityflow_assets.sources.zones import find_zone_files
from cityflow_assets.synthetic.schematic import is_schematic

BUSIEST = 5


def zone_files(given: Path | None, *usual: Path) -> dict[str, Path]:
    """From `given`, a lookup or its folder. Otherwise from the first of `usual` that has them."""
    if given and given.is_file():
        return {LOOKUP_FILE: given}
    if given:
        found = find_zone_files(given)
        if LOOKUP_FILE not in found:
            raise CityflowError(f"{given} has no {LOOKUP_FILE}.")
        return found
    for folder in usual:
        found = {it: folder / it for it in (LOOKUP_FILE, SHAPES_FILE) if (folder / it).exists()}
        if found and not is_schematic(folder):
            return found
    return {}


def _queries(rows: pl.LazyFrame, read: Normaliser) -> dict[str, pl.LazyFrame]:
    pickup = read.time("pickup_at")
    summary = {"rows": pl.len(), "first_pickup": pickup.min(), "last_pickup": pickup.max()}
    if read.has("distance"):
        miles = read.number("distance").fill_nan(None)
        summary |= {"median_distance_miles": miles.median(), "max_distance_miles": miles.max()}
    queries = {"summary": rows.select(**summary)}
    if read.has("pickup_zone") or (read.locate and read.has("pickup_longitude")):
        counts = rows.group_by(zone_id=read.zone("pickup")[0]).agg(trips=pl.len())
        queries["pickup_zones"] = counts.sort("trips", "zone_id", descending=[True, False]).head(
            BUSIEST
        )
    if read.has("tip"):
        paid = rows.select(
            payment_type=read.payment_type().cast(pl.String), tip=read.number("tip").fill_nan(None)
        )
        tips = paid.group_by("payment_type").agg(
            trips=pl.len(),
            tipped_trips=(pl.col("tip") > 0).sum(),
            tips_usd=pl.col("tip").sum().round(2),
        )
        queries["payment_types"] = tips.sort("trips", "payment_type", descending=[True, False])
    return queries


def peek(path: Path, zones: dict[str, Path]) -> dict[str, Any]:
    month = named_month(path)
    with tempfile.TemporaryDirectory(prefix="cityflow-") as scratch, reading(path.name):
        source = open_alone(path, Path(scratch))
        has_points = "pickup_longitude" in source.match.fields and SHAPES_FILE in zones
        locate = locator(zones[SHAPES_FILE]) if has_points else None
        read = Normaliser(source.match, source.rows.collect_schema(), month or "", locate)
        queries = _queries(source.rows, read)
        tables = pl.collect_all(queries.values(), engine="streaming")
    found = dict(zip(queries, tables, strict=True))
    if "pickup_zones" in found and LOOKUP_FILE in zones:
        names = read_lookup(zones[LOOKUP_FILE]).select("zone_id", "zone", "borough")
        found["pickup_zones"] = names.join(
            found["pickup_zones"], on="zone_id", maintain_order="right"
        )
    return {
        "file": path.name,
        "layout": source.match.layout,
        "synthetic": source.synthetic,
        **found.pop("summary").row(0, named=True),
        **{name: table.to_dicts() for name, table in found.items()},
    }
