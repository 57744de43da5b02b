"""The cleaning rules and their thresholds, as SQL conditions on a normalised row.

A row is quarantined only when it is not a trip of that month. A trip with one bad measurement
stays a trip, and loses that measurement.
"""

from dataclasses import dataclass, field
from functools import cache

from cityflow_assets.core.services import BIKES
from cityflow_assets.home.receipts import Build
from cityflow_assets.home.stamps import digest
from cityflow_assets.ingest import codes
from cityflow_assets.ingest.bike_codes import BIKE_CODES
from cityflow_assets.sources.files.columns import VERSION

MAX_QUARANTINED_SHARE = 0.2
MAX_RESTATEMENT_LOSS = 0.2


@dataclass(frozen=True)
class Rule:
    name: str
    when: str
    description: str = field(repr=False)
    withholds: tuple[str, ...] = ()


QUARANTINE = (
    Rule("unreadable", "is_unreadable", "A line, or a value in it, cannot be read."),
    Rule("missing_pickup", "pickup_at is null", "No pickup time."),
    Rule(
        "outside_month",
        "not is_in_month",
        "The pickup is not in the file's month. For a bike, neither end is.",
    ),
    Rule("duplicate", "is_duplicate", "Every source column equals an earlier row's."),
    Rule("voided", "payment_type = 'voided'", "Payment type 6: the trip was voided."),
    Rule("reversal", "is_reversal", "A negative total that cancels a twin row."),
    Rule("reversed", "is_reversed", "The positive twin that a reversal cancels."),
    Rule("negative_total", "is_taxi and total_cents < 0", "A negative taxi total with no twin."),
)
"""In order: the first match names the row."""

FLAGS = (
    Rule(
        "duration_invalid",
        "duration_seconds <= 0 or duration_seconds > 6 * 3600",
        "The trip took no time, or over 6 hours.",
        ("duration_seconds",),
    ),
    Rule(
        "distance_invalid",
        "distance_millimiles <= 0 or distance_millimiles > 300 * 1000",
        "The trip covered no distance, or over 300 miles.",
        ("distance_millimiles",),
    ),
    Rule(
        "speed_implausible",
        "speed_mph > 80 and not duration_invalid and not distance_invalid",
        "Duration and distance are each valid, and give over 80 mph.",
        ("duration_seconds", "distance_millimiles"),
    ),
    Rule(
        "money_invalid",
        "fare_cents < 0 or total_cents > 2000 * 100",
        "The fare is below zero, or the total is over $2,000.",
        ("fare_cents", "tip_cents", "total_cents"),
    ),
    Rule(
        "fare_not_comparable",
        "month >= '2025-02' and operator = 'Myle'",
        "Vendor 6 from 2025-02, whose fare is about $3 against a total of $25.",
        ("fare_cents", "tip_cents"),
    ),
    Rule(
        "passengers_invalid",
        "passenger_count < 1 or passenger_count > 9",
        "No passengers, or over 9.",
        ("passenger_count",),
    ),
    Rule(
        "wait_invalid",
        "wait_seconds < 0 or wait_seconds > 2 * 3600",
        "The request came after the pickup, or over 2 hours before it.",
        ("wait_seconds",),
    ),
    Rule("zone_invalid", "has_invalid_zone", "A zone id outside 1 to 265. It becomes 264."),
)
"""A row can have several. A flag may name the flags above it."""

NEGATIVE_FEES_WITHHELD_BY = "money_invalid"


@cache
def rules_version(service: str) -> str:
    """Changes whenever the same file would give this service other trips."""
    tables = [value for name, value in vars(codes).items() if name.isupper()]
    tables += [BIKE_CODES] * (service == BIKES)
    return digest(VERSION, QUARANTINE, FLAGS, tables)


def attempt(service: str, sha256: str) -> str:
    """Names one file under one set of rules: if it failed once, it will fail again."""
    return digest(sha256, rules_version(service))


def has_current_rules(build: Build) -> bool:
    return build.rules_version == rules_version(build.service)
