"""The TLC's monthly report: an outside check on our trips, and the only count of drivers and vehicles."""

from pathlib import Path
from typing import Any

import polars as pl

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.text.numbers import has_decimal_commas, parse_numbers
from cityflow_assets.core.text.records import read_table

_COLUMNS = ("Month/Year", "License Class", "Trips Per Day", "Farebox Per Day")
_FIGURES = {
    "trips_per_day": "tripsperday",
    "farebox_per_day_usd": "fareboxperday",
    "drivers": "uniquedrivers",
    "vehicles": "uniquevehicles",
    "vehicles_per_day": "vehiclesperday",
    "days_per_vehicle": "avgdaysvehiclesonroad",
    "hours_per_vehicle_day": "avghoursperdaypervehicle",
    "days_per_driver": "avgdaysdriversonroad",
    "hours_per_driver_day": "avghoursperdayperdriver",
    "minutes_per_trip": "avgminutespertrip",
    "card_share": "percentoftripspaidwithcreditcard",
    "shared_trips_per_day": "tripsperdayshared",
}
"""From our name for each figure to its heading in the report, less case, spaces and marks."""
# The report's other classes divide for-hire bases in a way that the trip files do not.
_SERVICES = {"yellow": "yellow", "green": "green", "fhvhighvolume": "fhvhv"}
# A spreadsheet turns 2025-05 into one of the others.
_MONTHS = ("%Y-%m", "%Y-%m-01", "%b-%y", "%B %Y", "%m/1/%Y", "%m/01/%Y", "01/%m/%Y", "01.%m.%Y")


def _figures(text: pl.Series, decimal_commas: bool) -> pl.Series:
    """A spreadsheet may save 77% as it is, or as 0.77."""
    numbers = parse_numbers(text.str.strip_chars_end("% "), decimal_commas)
    return (numbers / 100).zip_with(text.str.ends_with("%").fill_null(False), numbers)


def read_report(path: Path) -> list[dict[str, Any]]:
    table = read_table(path, _COLUMNS, "the TLC's monthly report")
    commas = has_decimal_commas(pl.concat(table.drop("monthyear")))
    text = pl.col("monthyear")
    report = table.select(
        "monthyear",
        license_class="licenseclass",
        service=pl.col("licenseclass")
        .str.to_lowercase()
        .str.replace_all(r"\W", "")
        .replace_strict(_SERVICES, default=None),
        source_month=pl.coalesce(
            (text + "|1").str.to_date(f"{it}|%d", strict=False) for it in _MONTHS
        ),
        **{name: _figures(table[it], commas) for name, it in _FIGURES.items() if it in table},
    ).drop_nulls("license_class")
    if len(unread := report.filter(pl.col("source_month").is_null())):
        raise CityflowError(
            f"{path} has '{unread['monthyear'][0]}' for a month: write it as 2025-05."
        )
    report = report.drop("monthyear").filter(pl.any_horizontal(pl.col(pl.Float64).is_not_null()))
    report = report.unique(maintain_order=True)
    classes = report.select(pl.coalesce("service", "license_class"), "source_month")
    if report.is_empty() or classes.is_duplicated().any():
        raise CityflowError(f"{path} must give one figure for each licence class and month.")
    return report.to_dicts()


def report_rows(path: str | None) -> list[dict[str, Any]]:
    """The dbt source's rows. A report that has gone missing is a warning, and stops no release."""
    try:
        return read_report(Path(path)) if path else []
    except CityflowError as error:
        return [{"problem": str(error).rstrip(".")}]
