"""What the generator plants, and the record of it that each file carries."""

import json
import zipfile
from collections import Counter
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import parse_months

MARKER = "cityflow.synthetic"
MARKER_COLUMN = "cityflow_synthetic"
"""A CSV has no footer, and is often taken out of its zip, so a column marks it as generated."""
# Raise this whenever the same arguments would give different rows.
GENERATOR_VERSION = 3

FIRST_MONTHS = {
    "yellow": "2011-01",
    "green": "2014-01",
    "fhv": "2015-01",
    "fhvhv": "2019-02",
    "citibike": "2013-06",
}

QUARANTINE_RULES = (
    "missing_pickup",
    "outside_month",
    "duplicate",
    "voided",
    "reversal",
    "reversed",
    "negative_total",
)
FLAGS = (
    "duration_invalid",
    "distance_invalid",
    "speed_implausible",
    "money_invalid",
    "fare_not_comparable",
    "passengers_invalid",
    "wait_invalid",
    "zone_invalid",
)


@dataclass(frozen=True)
class StepChange:
    service: str
    day: date
    relative_change: float


@dataclass(frozen=True)
class CongestionEffect:
    """Relative changes from `day`, for every service's trips that start in the congestion zone."""

    day: date
    trips: float
    speed: float


STEP_CHANGE = StepChange("yellow", date(2024, 9, 9), 0.12)
CONGESTION_EFFECT = CongestionEffect(date(2025, 1, 5), trips=-0.04, speed=0.05)

# Tips over fares, by payment type. It is the same in every pickup zone but those below.
TIP_RATES = {"card": 0.23, "flex": 0.02, "not_recorded": 0.12, "app": 0.04}
# The relative change in that rate, by pickup zone. Each service has busy zones among these.
TIP_EFFECTS = {61: -0.25, 74: -0.20, 79: -0.15, 138: 0.15, 166: 0.20, 236: 0.15}

# The change in the share of card trips that are tipped, which every vendor's records show.
TIPPED_SHARE_EFFECTS = {142: -0.12}
# Where most of vendor 1's card trips are paid for centrally, under the standard rate, with no tip.
VENDOR_ARTEFACT_ZONE = 163


@dataclass(frozen=True)
class Truth:
    """One file's record. Every rule and flag has a count; flags are counted on kept rows."""

    version: int
    service: str
    month: str
    seed: int
    scale: float
    rows: int
    quarantined: dict[str, int]
    flags: dict[str, int]
    clock_change_trips: int
    step_change: StepChange | None

    @classmethod
    def of(cls, service: str, month: str, scale: float, seed: int, counts: Counter[str]) -> "Truth":
        return cls(
            version=GENERATOR_VERSION,
            service=service,
            month=month,
            seed=seed,
            scale=float(scale),
            rows=counts["rows"],
            quarantined={rule: counts[rule] for rule in QUARANTINE_RULES},
            flags={flag: counts[flag] for flag in FLAGS},
            clock_change_trips=counts["clock_change"],
            step_change=STEP_CHANGE if service == STEP_CHANGE.service else None,
        )

    @property
    def clean_rows(self) -> int:
        return self.rows - sum(self.quarantined.values())

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=date.isoformat)


def file_name(service: str, month: str) -> str:
    if service == "citibike":
        return f"{month.replace('-', '')}-citibike-tripdata.zip"
    return f"{service}_tripdata_{month}.parquet"


def read_truth(path: Path) -> Truth:
    """The record in a generated file's footer, or in its zip's comment."""
    import pyarrow.parquet as pq

    try:
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                record = json.loads(archive.comment)
        else:
            record = json.loads((pq.read_metadata(path).metadata or {})[MARKER.encode()])
        if step := record["step_change"]:
            record["step_change"] = StepChange(**step | {"day": date.fromisoformat(step["day"])})
        return Truth(**record)
    except (OSError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise CityflowError(f"{path} is not a file that cityflow generated.") from error


def can_generate(service: str, month: str) -> bool:
    return service in FIRST_MONTHS and month >= FIRST_MONTHS[service]


def require_month(service: str, month: str) -> None:
    """Refuse, with the reason, a service or month that cannot be generated."""
    if service not in FIRST_MONTHS:
        raise CityflowError(f"'{service}' cannot be generated: choose {', '.join(FIRST_MONTHS)}.")
    if parse_months(month) != [month]:
        raise CityflowError(f"'{month}' is not a single month: write 2024-01.")
    if not can_generate(service, month):
        raise CityflowError(f"{service} is generated from {FIRST_MONTHS[service]}, not {month}.")
