"""The kinds of trip that the warehouse holds."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from cityflow_assets.core.errors import CityflowError


@dataclass(frozen=True)
class Service:
    name: str
    label: str
    kind: Literal["taxi", "for_hire", "bike"]
    first_month: str
    """The first month that the publisher's host serves. An earlier file in a folder still builds."""
    payment_type: str | None = None
    """How every trip is paid, for a service whose files do not say."""
    operator: str | None = None
    is_in_totals: bool = True
    """Whether a question that names no service adds it to the others."""
    comes_in_archives: bool = False
    """Whether a month is several files, perhaps zipped, with names that say which part each is."""
    is_filed_by_end: bool = False
    """Whether a trip may be in the file of the month in which it ends."""


BIKES = "citibike"

SERVICES = {
    service.name: service
    for service in (
        Service("yellow", "Yellow taxi", "taxi", "2009-01"),
        Service("green", "Green taxi", "taxi", "2014-01"),
        Service("fhv", "Other for-hire", "for_hire", "2015-01"),
        Service("fhvhv", "High-volume for-hire", "for_hire", "2019-02", payment_type="app"),
        Service(
            BIKES,
            "Citi Bike",
            "bike",
            "2013-06",
            operator="Citi Bike",
            is_in_totals=False,
            comes_in_archives=True,
            is_filed_by_end=True,
        ),
    )
}


def in_totals(held: Collection[str]) -> list[str]:
    """Those of a home's services that a question is about when it names none."""
    return [name for name in held if SERVICES[name].is_in_totals] or list(held)


def parse_services(text: str) -> list[str]:
    names = [name.strip().lower() for name in text.split(",")]
    for name in names:
        if name not in SERVICES:
            raise CityflowError(f"'{name}' is not a service: choose from {', '.join(SERVICES)}.")
    return [name for name in SERVICES if name in names]
