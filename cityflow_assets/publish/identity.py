"""A release's identity, which follows from its inputs and from nothing about the home or the day."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import duckdb
import pyarrow as pa

from cityflow_assets.bikes.files import BikeFiles
from cityflow_assets.core.months import describe
from cityflow_assets.core.services import BIKES
from cityflow_assets.core.sql_text import comments_sql
from cityflow_assets.core.zones.facts import LOOKUP_FILE, SHAPES_FILE
from cityflow_assets.home.inventory import Inputs
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Build
from cityflow_assets.home.release import Release
from cityflow_assets.home.settings import Settings
from cityflow_assets.home.stamps import digest, hash_tree, sha256
from cityflow_assets.publish.contents import Contents
from cityflow_assets.warehouse.changes import month_inputs
from cityflow_assets.warehouse.metrics.catalogue import load_catalogue
from cityflow_assets.warehouse.project import DBT_OUTPUT, SHIPPED
from cityflow_assets.warehouse.user_project import user_folder

TABLES = ("release_info", "release_inputs")

_PACKAGE = Path(__file__).parents[1]
_METHODS = ("statistics/*.py", "warehouse/metrics/*_sql.py")


def find_inputs(home: Home, contents: Contents) -> Inputs:
    files = {
        LOOKUP_FILE: home.zones / LOOKUP_FILE,
        SHAPES_FILE: home.zones / SHAPES_FILE,
        "the TLC's monthly report": Path(Settings.load(home).report or ""),
        "simulated rides": BikeFiles(home).sim_trips,
    }
    project = user_folder(home) or home.root
    return month_inputs(contents.builds) | {
        "reference file": {name: sha256(path) for name, path in files.items() if path.is_file()},
        "model": {
            name: hashed
            for name, hashed in hash_tree(SHIPPED, DBT_OUTPUT).items()
            if not name.startswith("models/rollups/")  # They follow from the metrics.
        },
        "metric": {
            f"{kind}.{name}": digest({k: v for k, v in entry.items() if k != "description"})
            for kind, entries in asdict(load_catalogue(home)).items()
            for name, entry in entries.items()
        },
        "method": {
            str(path.relative_to(_PACKAGE)): sha256(path)
            for pattern in _METHODS
            for path in _PACKAGE.glob(pattern)
        },
        # A large file is otherwise known by its size and time, which differ from copy to copy.
        "project file": {
            name: sha256(project / name) if (project / name).is_file() and ":" in hashed else hashed
            for name, hashed in contents.user_files.items()
        },
    }


def _rows(inputs: Inputs) -> list[tuple[str, str, str]]:
    return sorted((kind, *it) for kind, named in inputs.items() for it in named.items())


def identify(inputs: Inputs) -> str:
    return digest(_rows(inputs))


def citation(release_id: str, builds: list[Build], day: str) -> str:
    months: dict[str, list[str]] = {}
    for build in builds:
        months.setdefault(build.service, []).append(build.month)
    publishers = {
        "Citi Bike" if service == BIKES else "NYC Taxi and Limousine Commission"
        for service in months
    }
    source = " and ".join(sorted(publishers, reverse=True))
    held = "; ".join(f"{service} {describe(it)}" for service, it in months.items())
    return (
        f"{'Synthetic' if builds[0].synthetic else source} trip records ({held}), "
        f"as processed by cityflow {version('cityflow')}, release {release_id} of {day}."
    )


def add_record(db: duckdb.DuckDBPyConnection, release: Release, inputs: Inputs) -> None:
    db.execute(
        """create or replace table release_info as select ? as id, ? as number,
        ?::timestamp as created_at, ? as is_synthetic, ? as citation""",
        [release.id, release.name, release.created_at[:19], release.synthetic, release.citation],
    )
    db.register("given", pa.table(list(zip(*_rows(inputs), strict=True)), ["kind", "name", "hash"]))
    db.execute("create or replace table release_inputs as from given")
    db.unregister("given")
    info = {
        "id": "Follows from release_inputs, so the same files give the same id in any home.",
        "number": "Counts the releases of its own home.",
        "created_at": "When it was made, in UTC.",
        "is_synthetic": "Whether its trips were generated.",
        "citation": "A line to cite it by.",
    }
    db.execute(comments_sql("table", "release_info", "One row, which names this release.", info))
    listed = {
        "kind": "source, rules, reference file, model, metric, method or project file.",
        "name": "The service-month, file or entry of metrics.yml.",
        "hash": "The SHA-256 of each of its files, or a digest of its definition.",
    }
    about = "Each thing that this release was made from."
    db.execute(comments_sql("table", "release_inputs", about, listed))
