"""The two readings of a time that is labelled UTC, as settings and receipts name them."""

from typing import Literal

Clock = Literal["new_york", "utc"]

CLOCKS: dict[Clock, str] = {
    "new_york": "read as New York's clock",
    "utc": "moved from UTC to New York's clock",
}
BY_RHYTHM = "as the daily rhythm shows"


def is_overruled(decided: str, setting: Clock | None) -> bool:
    """A home may hold files of both kinds, so its setting yields to the rhythm of a file's own trips."""
    return bool(setting and not decided.startswith(CLOCKS[setting]) and BY_RHYTHM not in decided)
