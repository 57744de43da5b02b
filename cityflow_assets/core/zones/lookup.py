"""The TLC's table of zone names."""

from pathlib import Path

import polars as pl

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.text.records import read_table
from cityflow_assets.core.zones.facts import MAPPED_ZONES, OUTSIDE_ZONE, UNKNOWN_ZONE, ZONE_KINDS

_PLACEHOLDERS = ["N/A", "NA", "NV", ""]
_BOROUGHS = ("Bronx", "Brooklyn", "EWR", "Manhattan", "Queens", "Staten Island")
# Copies of the file disagree on these two, and some give both the same name.
_UNMAPPED = {UNKNOWN_ZONE: "Unknown", OUTSIDE_ZONE: "Outside of NYC"}


def read_lookup(path: Path) -> pl.DataFrame:
    """Zones 1 to 265 in order. `service_zone` is null where the file has none."""
    raw = read_table(path, ("LocationID", "Borough", "Zone"), "the zone lookup")

    def text(key: str) -> pl.Expr:
        value = pl.col(key) if key in raw else pl.lit(None, pl.String)
        return pl.when(~value.is_in(_PLACEHOLDERS)).then(value)

    zone_id = text("locationid").str.replace(r"[.,]0+$", "").cast(pl.Int16, strict=False)
    unmapped = zone_id.replace_strict(_UNMAPPED, default=None, return_dtype=pl.String)
    borough = text("borough").str.to_lowercase().str.strip_suffix(".")
    borough = borough.replace_strict(
        {it.lower(): it for it in _BOROUGHS}, default=None, return_dtype=pl.String
    )
    zones = raw.select(
        zone_id=zone_id,
        zone=pl.coalesce(unmapped, text("zone"), pl.lit("Unknown")),
        borough=pl.coalesce(unmapped, borough, text("borough"), pl.lit("Unknown")),
        service_zone=text("servicezone"),
    )
    if problem := _id_problem(zones["zone_id"]):
        raise CityflowError(f"{path} must list zones 1 to {OUTSIDE_ZONE} once each, but {problem}.")
    return zones.sort("zone_id")


def _id_problem(ids: pl.Series) -> str | None:
    if ids.has_nulls():
        return "a row has no valid LocationID"
    expected, found = set(range(1, OUTSIDE_ZONE + 1)), set(ids)
    for wrong, problem in (
        (set(ids.filter(ids.is_duplicated())), "is repeated"),
        (found - expected, "is out of range"),
        (expected - found, "is missing"),
    ):
        if wrong:
            return f"zone {min(wrong)} {problem}"
    return None


def with_kinds(zones: pl.DataFrame) -> pl.DataFrame:
    """The lookup, with what else is known of each zone."""
    zone_id = pl.col("zone_id")
    zones = zones.with_columns(
        is_mapped=zone_id.is_in(MAPPED_ZONES),
        **{kind: zone_id.is_in(ids) for kind, ids in ZONE_KINDS.items()},
    )
    return zones.with_columns(
        is_congestion_control=pl.col("is_mapped")
        & ~pl.col("is_congestion_zone")
        & ~pl.col("is_congestion_edge")
    )
