"""What the next release would hold, and whether the current one already holds it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cityflow_assets.bikes.files import BikeFiles
from cityflow_assets.core.zones.facts import SHAPES_FILE
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Build, Failure, Key, Receipt
from cityflow_assets.home.release import current_release
from cityflow_assets.home.settings import Settings
from cityflow_assets.home.stamps import digest, sha256
from cityflow_assets.ingest.lake_columns import partition
from cityflow_assets.ingest.rules import has_current_rules
from cityflow_assets.warehouse.project import project_version
from cityflow_assets.warehouse.user_project import user_files
from cityflow_assets.warehouse.versions import dimensions_version

_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Contents:
    builds: list[Build]
    failures: dict[Key, Failure]
    own_inputs: str
    user_files: dict[str, str]

    @property
    def inputs(self) -> str:
        """A digest of everything that the release would be built from."""
        return digest(self.own_inputs, sorted(self.user_files.items()))


@cache
def _code_version() -> str:
    patterns = ("publish/*.py", "warehouse/**/*.py", "statistics/*.py", "page/index.html")
    return digest([sha256(path) for it in patterns for path in sorted(_PACKAGE.glob(it))])


def next_contents(home: Home, receipts: Mapping[Key, Receipt]) -> Contents:
    """Only committed builds, whatever run asks. One that has lost a file counts as failed."""
    builds, failures = [], {}
    for key, receipt in sorted(receipts.items()):
        if (build := receipt.committed) and not build.can_model(home):
            message = (
                f"{build.files['trips'].path} is missing or damaged, so the month is left out: give "
                "its source again, or take it out with cityflow remove."
            )
            failures[key] = Failure(stage="ingest", message=message)
        elif build:
            builds.append(build)
            if build.lost:
                message = (
                    f"Its {' and '.join(build.lost)} rows are lost, until its source is given again. "
                    "Its trips are whole."
                )
                failures[key] = Failure(stage="ingest", message=message)
        if receipt.failure:
            failures[key] = receipt.failure
    optional = (Path(Settings.load(home).report or ""), home.zones / SHAPES_FILE)
    simulated = BikeFiles(home).sim_trips
    inputs = digest(
        [(build.content, has_current_rules(build)) for build in builds],
        [(key, failure.message) for key, failure in failures.items()],
        dimensions_version(home),
        [path.is_file() and sha256(path) for path in optional],
        project_version(home),
        _code_version(),
        str(home.root),
        simulated.exists() and simulated.stat().st_mtime_ns,
    )
    return Contents(builds, failures, inputs, user_files(home))


def release_is_due(home: Home, contents: Contents) -> bool:
    current = current_release(home)
    if current is None or (current.folder(home) / "DAMAGED").exists():
        return bool(contents.builds)
    return bool(contents.builds) and current.inputs != contents.inputs


def trips_link(build: Build) -> Path:
    """Where a release's folder has this build's trips, for tools that read Hive's partitions."""
    return "trips" / partition(build.service, build.month) / Path(build.files["trips"].path).name
