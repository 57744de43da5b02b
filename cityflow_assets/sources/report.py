"""The TLC's monthly report, which gives an outside check on trips and farebox per day."""

from pathlib import Path
from typing import Any

import polars as pl

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.text.numbers import has_decimal_commas, parse_numbers
from cityflow_assets.core.text.records import read_table

_COLUMNS = ("Month/Year", "License Class", "Trips Per Day", "Farebox Per Day")
# The report's other classes divide for-hire bases in a way that the trip files do not.
_SERVICES = {"yellow": "yellow", "green": "green", "fhvhighvolume": "fhvhv"}
# A spreadsheet turns 2025-05 into one of the others.
_MONTHS = ("%Y-%m", "%Y-%m-01", "%b-%y", "%B %Y", "%m/1/%Y", "%m/01/%Y", "01/%m/%Y", "01.%m.%Y")


def read_report(path: Path) -> list[dict[str, Any]]:
    table = read_table(path, _COLUMNS, "the TLC's monthly report")
    commas = has_decimal_commas(pl.concat(table.drop("monthyear")))
    text = pl.col("monthyear")
    report = table.select(
        "monthyear",
        service=pl.col("licenseclass")
        .str.to_lowercase()
        .str.replace_all(r"\W", "")
        .replace_strict(_SERVICES, default=None),
        source_month=pl.coalesce(
            (text + "|1").str.to_date(f"{it}|%d", strict=False) for it in _MONTHS
        ),
        trips_per_day=parse_numbers(table["tripsperday"], commas),
        farebox_per_day_usd=parse_numbers(table["fareboxperday"], commas),
    ).drop_nulls("service")
    if len(unread := report.filter(pl.col("source_month").is_null())):
        raise CityflowError(
            f"{path} has '{unread['monthyear'][0]}' for a month: write it as 2025-05."
        )
    report = report.drop("monthyear").drop_nulls("trips_per_day").unique(maintain_order=True)
    if report.is_empty() or report.select("service", "source_month").is_duplicated().any():
        raise CityflowError(f"{path} must give one figure for each licence class and month.")
    return report.to_dicts()


def report_rows(path: str | None) -> list[dict[str, Any]]:
    """The dbt source's rows. A report that has gone missing is a warning, and stops no release."""
    try:
        return read_report(Path(path)) if path else []
    except CityflowError as error:
        return [{"problem": str(error).rstrip(".")}]
