"""The kinds of trip that the warehouse holds."""

from dataclasses import dataclass
from typing import Literal

from cityflow_assets.errors import CityflowError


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


BIKES = "citibike"

SERVICES = {
    service.name: service
    for service in (
        Service("yellow", "Yellow taxi", "taxi", "2009-01"),
        Service("green", "Green taxi", "taxi", "2014-01"),
        Service("fhv", "Other for-hire", "for_hire", "2015-01"),
        Service("fhvhv", "High-volume for-hire", "for_hire", "2019-02", payment_type="app"),
        Service(BIKES, "Citi Bike", "bike", "2013-06", operator="Citi Bike"),
    )
}


def parse_services(text: str) -> list[str]:
    names = [name.strip().lower() for name in text.split(",")]
    for name in names:
        if name not in SERVICES:
            raise CityflowError(f"'{name}' is not a service: choose from {', '.join(SERVICES)}.")
    return [name for name in SERVICES if name in names]
