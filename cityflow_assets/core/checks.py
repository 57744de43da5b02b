"""The result of a check, in a form that the stages return and Dagster records."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from cityflow_assets.core.errors import CityflowError


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    message: str
    figures: dict[str, int | float | str] = field(default_factory=dict)


class ChecksFailed(CityflowError):
    """A stage stopped before its commit. `checks` has all that ran, passed or not."""

    def __init__(self, checks: list[Check], message: str = "") -> None:
        super().__init__(message or " ".join(it.message for it in checks if not it.passed))
        self.checks = checks


def require(checks: Iterable[Check]) -> list[Check]:
    checks = list(checks)
    if not all(check.passed for check in checks):
        raise ChecksFailed(checks)
    return checks


@dataclass(frozen=True)
class Outcome:
    """What a stage committed: figures about each asset, by name, and the checks that it passed."""

    assets: dict[str, dict[str, Any]]
    checks: list[Check] = field(default_factory=list)
