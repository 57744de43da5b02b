"""What is known of each service-month: one JSON receipt, replaced whole under the month's lock."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home, write_atomically
from cityflow_assets.home.stamps import Stamp, digest

Key = tuple[str, str]
"""A service and a month."""

Stage = Literal["fetch", "ingest", "model"]

INGESTED_FILES = ("trips", "quarantine", "flagged")


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class Fetched(BaseModel):
    """The source files of one service-month, on this machine and hashed."""

    files: list[Stamp]
    origin: str
    tag: str | None = None
    """What the origin calls this version, when it can say so without sending the file."""

    def is_ours(self, home: Home, file: Stamp) -> bool:
        """Whether cityflow downloaded or made this file, which it may then delete or replace."""
        is_made = self.origin == "synthetic" or self.origin.lower().startswith(
            ("http://", "https://")
        )
        return is_made or file.path.startswith(f"{home.raw.name}/split-")

    @property
    def sha256(self) -> str:
        return "+".join(file.sha256 for file in self.files)


class Tally(BaseModel):
    rows: int = 0
    total_cents: int = 0
    fare_cents: int = 0


class Audit(BaseModel):
    """Counted by DuckDB: `source` from the source file, the rest from the written files."""

    source: Tally
    clean: Tally
    withheld: Tally
    """Flagged trips, and the amounts that they lost."""
    quarantined: dict[str, Tally]
    flags: dict[str, Tally]
    nulls: dict[str, int]
    """NULLs in each column of `fct_trip` that its layout has."""

    @property
    def quarantined_rows(self) -> int:
        return sum(tally.rows for tally in self.quarantined.values())


class Restatement(BaseModel):
    """What the version that this one replaced held."""

    sha256: str
    clean: Tally


class Build(BaseModel):
    """One version of a service-month. Its rollups are among `files` once it has a model version."""

    service: str
    month: str
    fetched: Fetched
    synthetic: bool
    layout: str
    unknown_columns: list[str]
    rules_version: str
    shapes_sha256: str | None
    """The zone shapes that placed its trips, if it has coordinates."""
    lake_version: str | None = None
    """Names the columns of its trips file. None in format 1."""
    audit: Audit
    files: dict[str, Stamp]
    clock: str | None = None
    """What was decided of times labelled UTC, and why."""
    lost: list[str] = []
    """Those of its quarantine and flagged files that were lost, and have empty ones in their place."""
    crossing_rides: list[str] = []
    """Its bike rides that have an end in another month, whose file may hold them too."""
    ceded_rides: list[str] = []
    """Those that went into quarantine because an earlier month has them."""
    model_version: str | None = None
    restates: Restatement | None = None
    built_at: datetime = Field(default_factory=now)

    def damaged(self, home: Home, *, rehash: bool = False) -> list[str]:
        """The names of its files that are missing or changed."""
        return [name for name, file in self.files.items() if not file.holds(home, rehash=rehash)]

    def has_trips(self, home: Home) -> bool:
        """Whether all that ingest wrote is still there."""
        return all(self.files[kind].holds(home) for kind in INGESTED_FILES)

    def can_model(self, home: Home) -> bool:
        return self.files["trips"].holds(home)

    def needs_model(self, home: Home, version: str) -> bool:
        return self.model_version != version or bool(self.damaged(home))

    @property
    def content(self) -> str:
        files = sorted((name, file.sha256) for name, file in self.files.items())
        audit = self.audit.model_dump_json()
        return digest(self.fetched.sha256, self.rules_version, self.model_version, files, audit)


class Failure(BaseModel):
    stage: Stage
    message: str
    inputs: str | None = None
    """Names what failed, so that automation does not try the same thing again."""
    at: datetime = Field(default_factory=now)


class Receipt(BaseModel):
    service: str
    month: str
    fetched: Fetched | None = None
    ingested: Build | None = None
    """Passed the identity, and waits for dbt and reconcile. No release reads it."""
    committed: Build | None = None
    """The last version that passed every check."""
    failure: Failure | None = None

    @property
    def newest(self) -> Build | None:
        return self.ingested or self.committed

    def stamps(self) -> Iterator[Stamp]:
        if self.fetched:
            yield from self.fetched.files
        for build in filter(None, (self.ingested, self.committed)):
            yield from (*build.fetched.files, *build.files.values())


def _path(home: Home, service: str, month: str) -> Path:
    return home.root / "receipts" / month / f"{service}.json"


def _read(path: Path) -> Receipt:
    try:
        return Receipt.model_validate_json(path.read_bytes())
    except ValidationError:
        raise CityflowError(f"{path} is damaged: delete it, and its month will rebuild.") from None


def read_receipt(home: Home, service: str, month: str) -> Receipt:
    path = _path(home, service, month)
    return _read(path) if path.exists() else Receipt(service=service, month=month)


def read_receipts(home: Home, month: str = "????-??", service: str = "*") -> dict[Key, Receipt]:
    receipts = map(_read, sorted((home.root / "receipts").glob(f"{month}/{service}.json")))
    return {(receipt.service, receipt.month): receipt for receipt in receipts}


def committed_builds(receipts: Mapping[Key, Receipt]) -> list[Build]:
    return [it.committed for it in receipts.values() if it.committed]


def write_receipt(home: Home, receipt: Receipt) -> None:
    """The caller holds the month's lock."""
    path = _path(home, receipt.service, receipt.month)
    if receipt.fetched or receipt.newest or receipt.failure:
        write_atomically(path, receipt.model_dump_json())
    else:
        path.unlink(missing_ok=True)


def restamp(home: Home, checked: Receipt) -> None:
    """Save the new times of files that were touched but not changed, so they are hashed once."""
    times = {(stamp.path, stamp.sha256): stamp.times for stamp in checked.stamps()}
    with home.lock(checked.month):
        receipt = read_receipt(home, checked.service, checked.month)
        for stamp in receipt.stamps():
            stamp.times = times.get((stamp.path, stamp.sha256), stamp.times)
        write_receipt(home, receipt)


@contextmanager
def recording_failure(
    home: Home, receipt: Receipt, stage: Stage, inputs: str | None = None
) -> Iterator[None]:
    """Leave any error in the receipt, where `status` and the dashboard find it, and re-raise it."""
    try:
        yield
    except Exception as error:
        if stage != "model":  # A retry of the model stage starts from what was ingested.
            receipt.ingested = None
        if isinstance(error, CityflowError):
            receipt.failure = Failure(stage=stage, message=str(error), inputs=inputs)
        else:  # Such as a full disk. The inputs are not to blame, so the schedule tries again.
            receipt.failure = Failure(stage=stage, message=f"{type(error).__name__}: {error}")
        write_receipt(home, receipt)
        raise


class Dimensions(BaseModel):
    """The receipt of the dimensions stage."""

    version: str = ""
    files: dict[str, Stamp] = {}

    @classmethod
    def read(cls, home: Home) -> "Dimensions":
        path = home.root / "receipts" / "dimensions.json"
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return cls()

    def write(self, home: Home) -> None:
        write_atomically(home.root / "receipts" / "dimensions.json", self.model_dump_json())

    @classmethod
    def are_current(cls, home: Home, version: str) -> bool:
        found = cls.read(home)
        return found.version == version and all(file.holds(home) for file in found.files.values())
