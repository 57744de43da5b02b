"""The dimensions stage: built once for each zone lookup, and copied into each month's database."""

import duckdb

from cityflow_assets.core.checks import Outcome
from cityflow_assets.core.engine import Connect, count_rows, workspace
from cityflow_assets.core.sql_text import literal
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Dimensions
from cityflow_assets.home.stamps import store
from cityflow_assets.sources.zones import sync_zones
from cityflow_assets.warehouse.dbt_runs import build_in_process
from cityflow_assets.warehouse.manifest import relation
from cityflow_assets.warehouse.project import load_project
from cityflow_assets.warehouse.sources import Sources
from cityflow_assets.warehouse.versions import dimensions_version


def build_dimensions(home: Home, connect: Connect) -> Outcome:
    sync_zones(home)
    project = load_project(home)
    models, tests = project.manifest.relations("dimensions"), project.manifest.tests("dimensions")
    with home.staging("dimensions") as staging, workspace(connect, staging) as db:
        version, path = dimensions_version(home), staging / "dimensions.duckdb"
        Sources(home, db, project.manifest).add_reference()
        checks = build_in_process(db, project, [*models, *tests], staging)
        db.execute(
            f"""attach {literal(path)} as saved (block_size 16384);
            copy from database memory to saved; detach saved"""
        )
        files = store(home, {"database": path}, home.lake("dimensions"))
        Dimensions(version=version, files=files).write(home)
        figures = {
            it["name"]: {"rows": count_rows(db, relation(it)), "version": version} for it in models
        }
        return Outcome(figures, checks)


def has_dimensions(home: Home) -> bool:
    with home.lock("dimensions", shared=True):  # Another run may be building them.
        return Dimensions.are_current(home, dimensions_version(home))


def load_dimensions(home: Home, db: duckdb.DuckDBPyConnection) -> None:
    with home.lock("dimensions", shared=True):
        path = Dimensions.read(home).files["database"].file(home)
        db.execute(
            f"""attach {literal(path)} as saved (read_only);
            copy from database saved to memory; detach saved"""
        )
