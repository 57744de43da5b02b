"""Months as `YYYY-MM` text, which sorts, prints and serves as a partition key unchanged."""

import re
from datetime import date
from zoneinfo import ZoneInfo

from cityflow_assets.core.errors import CityflowError

FIRST_MONTH = "2009-01"
PANDEMIC = ("2020-03", "2021-12")
"""The first and last month of the collapse and recovery, which show nothing of how trips usually vary."""
NEW_YORK = ZoneInfo("America/New_York")


def month_of(day: date) -> str:
    return f"{day.year:04}-{day.month:02}"


def this_month() -> str:
    return month_of(date.today())


def first_day(month: str) -> date:
    return date(int(month[:4]), int(month[5:]), 1)


def shift(month: str, by: int) -> str:
    year, index = divmod(int(month[:4]) * 12 + int(month[5:]) - 1 + by, 12)
    return f"{year:04}-{index + 1:02}"


def span(first: str, last: str) -> list[str]:
    """Every month from `first` to `last`, both included."""
    start, end = first_day(first), first_day(last)
    count = (end.year - start.year) * 12 + end.month - start.month + 1
    return [shift(first, step) for step in range(count)]


def parse_months(text: str) -> list[str]:
    """Read `2024-01`, `2024-01..2024-12`, or several of these joined by commas."""
    months: set[str] = set()
    for part in text.split(","):
        ends = [end.strip() for end in part.split("..")]
        if len(ends) > 2 or not all(re.fullmatch(r"[12]\d{3}-(0[1-9]|1[0-2])", e) for e in ends):
            raise CityflowError(f"'{part}' is not a month: write 2024-01 or 2024-01..2024-12.")
        first, last = ends[0], ends[-1]
        if first > last:
            raise CityflowError(f"The range {part} is reversed: write {last}..{first}.")
        months.update(span(first, last))
    return sorted(months)


def describe(months: list[str]) -> str:
    """The shortest text that `parse_months` reads back as these months."""
    runs: list[list[str]] = []
    for month in sorted(set(months)):
        if runs and shift(runs[-1][-1], 1) == month:
            runs[-1].append(month)
        else:
            runs.append([month])
    return ",".join(run[0] if len(run) == 1 else f"{run[0]}..{run[-1]}" for run in runs)
