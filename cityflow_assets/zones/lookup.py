"""The TLC's table of zone names."""

from pathlib import Path

import polars as pl

from cityflow_assets.errors import CityflowError
from cityflow_assets.zones.facts import OUTSIDE_ZONE, UNKNOWN_ZONE

_PLACEHOLDERS = ["N/A", "NA", "NV", ""]
# Copies of the file disagree on these two, and some give both the same name.
_UNMAPPED = {UNKNOWN_ZONE: "Unknown", OUTSIDE_ZONE: "Outside of NYC"}


def read_lookup(path: Path) -> pl.DataFrame:
    """Zones 1 to 265 in order. `service_zone` is null where the file has none."""
    raw = _read_csv(path)
    header = {"".join(name.lower().replace("_", "").split()): name for name in raw.columns}
    for name in ("LocationID", "Borough", "Zone"):
        if name.lower() not in header:
            raise CityflowError(f"{path} is not the zone lookup: it has no {name} column.")

    def text(key: str) -> pl.Expr:
        if key not in header:
            return pl.lit(None, pl.String)
        value = pl.col(header[key]).str.strip_chars()
        return pl.when(~value.is_in(_PLACEHOLDERS)).then(value)

    zone_id = text("locationid").cast(pl.Int16, strict=False)
    unmapped = zone_id.replace_strict(_UNMAPPED, default=None, return_dtype=pl.String)
    zones = raw.filter(~pl.all_horizontal(pl.all().is_null())).select(
        zone_id=zone_id,
        zone=pl.coalesce(unmapped, text("zone"), pl.lit("Unknown")),
        borough=pl.coalesce(unmapped, text("borough"), pl.lit("Unknown")),
        service_zone=text("servicezone"),
    )
    if problem := _id_problem(zones["zone_id"]):
        raise CityflowError(f"{path} must list zones 1 to {OUTSIDE_ZONE} once each, but {problem}.")
    return zones.sort("zone_id")


def _read_csv(path: Path) -> pl.DataFrame:
    try:
        return pl.read_csv(path.read_bytes(), infer_schema=False, encoding="utf8-lossy")
    except (OSError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise CityflowError(f"The zone lookup {path} cannot be read: {cause}.") from error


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
