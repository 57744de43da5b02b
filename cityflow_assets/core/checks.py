"""The result of a check or a stage, in a form that the stages return and Dagster records."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from cityflow_assets.core.errors import CityflowError

Figures = dict[str, Any]
"""What is said of an asset. `rows` is its row count, and `version` names its content."""


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    message: str
    figures: Figures = field(default_factory=dict)
    subject: str = ""
    """What tells it from others of its name: the asset that it checks, or its id in dbt."""
    is_warning: bool = False
    has_run: bool = True
    """False if it had nothing to look at."""


class ChecksFailed(CityflowError):
    """A stage stopped before its commit. `checks` has all that ran, passed or not."""

    def __init__(self, checks: list[Check], errors: Iterable[str] = ()) -> None:
        failed = (it.message for it in checks if not (it.passed or it.is_warning))
        super().__init__(" ".join([*errors, *failed]))
        self.checks = checks


def require(checks: Iterable[Check], errors: Iterable[str] = ()) -> list[Check]:
    checks, errors = list(checks), list(errors)
    if errors or not all(check.passed or check.is_warning for check in checks):
        raise ChecksFailed(checks, errors)
    return checks


@dataclass
class Outcome:
    """What a stage committed, what it checked, and why any part of it failed."""

    assets: dict[str, Figures] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def add_failure(self, error: CityflowError) -> None:
        self.errors.append(str(error))
        self.checks += error.checks if isinstance(error, ChecksFailed) else []
