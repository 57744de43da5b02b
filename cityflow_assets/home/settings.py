"""A home's settings, saved in `cityflow.toml` so that the CLI, the schedule and the UI agree."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import describe, parse_months
from cityflow_assets.core.services import parse_services
from cityflow_assets.home.bike_settings import BikeSettings
from cityflow_assets.home.clocks import Clock
from cityflow_assets.home.paths import Home, write_atomically

FILE = "cityflow.toml"
TLC = "https://d37ci6vzurychx.cloudfront.net"


@dataclass(frozen=True)
class Scope:
    """Which service-months a build is about. An empty list sets no limit."""

    services: list[str]
    months: list[str]
    follow: bool = False
    """Whether it also takes in every later month, and every month that the home holds."""

    def includes(self, service: str, month: str) -> bool:
        asked = not self.months or month in self.months or (self.follow and month > self.months[-1])
        return asked and (not self.services or service in self.services)

    def rechecks(self, service: str, month: str) -> bool:
        """The same, for a service-month that the home already has a receipt of."""
        return self.follow or self.includes(service, month)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    source: str | None = None
    """`tlc`, `synthetic`, a folder or a base URL. With none, nothing is ever fetched."""
    services: list[str] = []
    """The services to keep current. Empty means all that the source has."""
    months: str | None = None
    """The months asked for. Later months are added as they appear. None means all of a folder's."""
    removed: dict[str, str] = {}
    """For each service, the months that were taken out, and stay out until a build names them."""
    clock: Clock | None = None
    """What times labelled UTC are, in a file whose trips do not show it."""
    zones: str | None = None
    """A folder with the zone lookup and shapes, when they are not in the source."""
    report: str | None = None
    """The TLC's monthly report CSV, to compare with."""
    project: str | None = None
    """The user's own dbt project, which each release builds."""
    scale: float = Field(0.01, gt=0, le=20)
    """The synthetic source's volume, where 1 is the real one."""
    seed: int = Field(0, ge=0)
    schedule: str = "17 6 * * *"
    """When `cityflow dev` looks for new months, as a cron line in New York time."""
    keep_raw: bool = True
    """Whether a downloaded or generated file is kept once its month is committed."""
    keep_restated: bool = True
    """Whether the last release before each restatement or removal is kept."""
    history_days: int = Field(90, ge=1)
    """How long Dagster keeps a run that no longer says anything about the home's present state."""
    workers: int | None = Field(None, ge=1)
    """Months built at once. By default it follows from the cores and the memory."""
    backoff_seconds: list[float] = [5, 60, 240]
    """The pauses before each retry of a download that was refused or cut off."""
    timeout_seconds: float = Field(60, gt=0)
    bikes: BikeSettings = BikeSettings()

    @field_validator("services")
    @classmethod
    def _known_services(cls, names: list[str]) -> list[str]:
        return parse_services(",".join(names)) if names else []

    @field_validator("source")
    @classmethod
    def _valid_address(cls, source: str | None) -> str | None:
        if source and source.lower().startswith(("http://", "https://")):
            address = urlsplit(source)
            if not (address.hostname or "").encode("idna") or address.port == 0:
                raise ValueError("the URL has no host")
        return source

    @property
    def removed_keys(self) -> set[tuple[str, str]]:
        return {(name, it) for name, months in self.removed.items() for it in parse_months(months)}

    @removed_keys.setter
    def removed_keys(self, keys: set[tuple[str, str]]) -> None:
        self.removed = {
            name: describe([it[1] for it in keys if it[0] == name]) for name, _ in sorted(keys)
        }

    @property
    def scope(self) -> Scope:
        """What the schedule, and a build with no arguments, keep current."""
        return Scope(self.services, parse_months(self.months) if self.months else [], follow=True)

    @property
    def base_url(self) -> str | None:
        if self.source and self.source.lower().startswith(("http://", "https://")):
            return self.source.rstrip("/").removesuffix("/trip-data")
        return TLC if self.source == "tlc" else None

    @property
    def folder(self) -> Path | None:
        is_folder = self.source and self.source != "synthetic" and not self.base_url
        return Path(str(self.source)) if is_folder else None

    @classmethod
    def checked(cls, values: dict[str, object], origin: str) -> "Settings":
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            name = ".".join(part for part in first["loc"] if isinstance(part, str))
            raise CityflowError(f"{origin}: {name}: {first['msg']}.") from None

    @classmethod
    def load(cls, home: Home) -> "Settings":
        path = home.root / FILE
        try:
            values = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise CityflowError(f"{path} is not valid TOML: {error}.") from None
        return cls.checked(values, str(path))

    def save(self, home: Home) -> None:
        with home.lock("settings"):
            write_atomically(
                home.root / FILE, tomli_w.dumps(self.model_dump(exclude_defaults=True))
            )
