"""The `[bikes]` table of `cityflow.toml`."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, field_validator

Hours = Annotated[list[Annotated[float, Field(ge=0)]], Field(min_length=24, max_length=24)]

_WEEKDAY = (
    10, 5, 3, 2, 4, 11, 26, 52, 80, 54, 41, 42, 47, 50, 55, 62, 72, 88, 96, 66, 46, 35, 28, 18,
)  # fmt: skip
_WEEKEND = (
    26, 18, 12, 7, 5, 5, 9, 15, 28, 44, 57, 67, 73, 77, 79, 79, 77, 73, 66, 55, 42, 33, 29, 24,
)  # fmt: skip


class BikeSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    archive_url: str = "https://s3.amazonaws.com/tripdata"
    """The bucket of monthly rides, for the source `tlc`."""

    feed_url: str = "https://gbfs.citibikenyc.com/gbfs/2.3/gbfs.json"
    """The feed's discovery file, in GBFS 1, 2 or 3."""
    poll_schedule: str = "* * * * *"
    poll_timeout_seconds: float = Field(15, gt=0)
    retention_days: float = Field(7, ge=1)
    """How far back from the newest one snapshots are kept. Their departures are kept for good."""

    outage_minutes: float = Field(90, gt=0, le=720)
    """Two snapshots further apart than this say nothing of the time between them."""
    stale_minutes: float = Field(30, gt=0)
    """A dock that has not reported for this long is not believed."""
    truck_bikes: float = Field(5, ge=0)
    truck_bikes_per_minute: float = Field(0.5, ge=0)
    """A fall above `truck_bikes`, plus this for each minute between the snapshots, is a truck."""
    min_calibration_rides: int = Field(200, ge=1)
    """The real rides that each half of an overlap needs before a scale is fitted from it."""

    rides_per_dock: float = Field(1.6, gt=0, le=50)
    """Modelled rides a day, for each docking point of capacity."""
    weekday_hours: Hours = [*_WEEKDAY]
    weekend_hours: Hours = [*_WEEKEND]
    """The weight of each hour on New York's clock."""
    neighbours: int = Field(200, ge=1, le=2000)
    """How many of a station's nearest others a ride can end at."""
    decay_km: float = Field(1.5, ge=0.05)
    """A destination this much further away is e times less likely."""
    separate_networks: list[list[str]] = [["JC", "HB"]]
    """Stations whose ids start alike, and that no ride enters or leaves: the Hudson is too wide."""
    round_trip_share: float = Field(0.03, ge=0, le=1)
    round_trip_km: float = Field(2.5, gt=0, le=100)
    detour: float = Field(1.3, ge=1, le=10)
    """Distance by street over distance in a straight line."""
    member_share: float = Field(0.82, ge=0, le=1)
    member_kmh: float = Field(13, ge=1)
    casual_kmh: float = Field(10, ge=1)
    docking_seconds: float = Field(60, ge=1, le=3600)
    duration_spread: float = Field(0.3, ge=0, le=1)
    """The standard deviation of the logarithm of the time spent riding."""

    @field_validator("weekday_hours", "weekend_hours")
    @classmethod
    def _some_hour_has_rides(cls, weights: list[float]) -> list[float]:
        if not any(weights):
            raise ValueError("at least one hour must be above 0")
        return weights
