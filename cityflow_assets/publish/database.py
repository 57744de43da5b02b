"""The database that dbt builds a release in, and the sandbox that `cityflow dbt` works in."""

import shutil
from contextlib import suppress
from pathlib import Path

import duckdb

from cityflow_assets.core.engine import OLDEST_STORAGE, Connect, attach_warehouse, workspace
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.sql_text import comments_sql, read_parquet
from cityflow_assets.home.inventory import Inventory
from cityflow_assets.home.paths import Home, write_atomically
from cityflow_assets.home.receipts import read_receipts
from cityflow_assets.home.release import CATALOG, WAREHOUSE, current_release
from cityflow_assets.home.stamps import digest
from cityflow_assets.publish.contents import Contents, next_contents
from cityflow_assets.warehouse.manifest import Manifest
from cityflow_assets.warehouse.metrics.catalogue import load_catalogue
from cityflow_assets.warehouse.project import load_project
from cityflow_assets.warehouse.sources import Sources

STORAGE = f"{OLDEST_STORAGE}, block_size 16384"


def _last_warehouse(home: Home) -> tuple[Path, list[str]] | None:
    """The newest intact warehouse that may hold a user's state, and which of its relations do not."""
    releases = sorted(home.releases.glob("[0-9]*"), reverse=True)
    lost = None
    for folder in (it for it in releases if it.name <= home.current.resolve().name):
        try:
            inventory = Inventory.read(folder)
        except (FileNotFoundError, ValueError):
            continue
        if inventory.rebuilt is None:
            break
        for path in (folder / CATALOG, folder / WAREHOUSE):
            if inventory.files[CATALOG].holds(home, path, rehash=True):
                return path, inventory.rebuilt
        lost = lost or folder / CATALOG
    if lost:
        raise CityflowError(
            f"{lost} is damaged, and holds your project's snapshots and incremental models: restore "
            f"it, or delete {home.releases} to start them afresh."
        )
    return None


def _drop(db: duckdb.DuckDBPyConnection, relations: list[str]) -> None:
    found = db.execute(
        """select '"' || table_schema || '"."' || table_name || '"', if(table_type = 'VIEW', 'view', 'table')
        from information_schema.tables where table_catalog = 'warehouse'"""
    ).fetchall()
    for name, kind in found:
        # A table that another's foreign key refers to stays, and dbt replaces it.
        with suppress(duckdb.CatalogException, duckdb.DependencyException):
            if name in relations:
                db.execute(f"drop {kind} {name}")


def _add_inputs(
    home: Home, db: duckdb.DuckDBPyConnection, manifest: Manifest, contents: Contents
) -> None:
    """The sources, and each rollup that months have built, as a view of their files."""
    builds = contents.builds
    Sources(home, db, manifest).add_all(builds, contents.failures)
    for name in load_catalogue(home).rollups:
        paths = [it.files[name].file(home) for it in builds if name in it.files]
        if not paths:  # No month has it, so dbt builds it.
            continue
        node = manifest.nodes[f"model.cityflow.{name}"]
        columns = {column: it["description"] for column, it in node["columns"].items()}
        db.execute(f"create or replace view {name} as from {read_parquet(paths)}")
        db.execute(comments_sql("view", name, node["description"], columns))


def start_draft(
    home: Home, contents: Contents, manifest: Manifest, path: Path, connect: Connect
) -> bool:
    """Snapshots, incremental models and what hooks made carry over. Returns whether there were any."""
    last, rebuilt = _last_warehouse(home) or (None, [])
    if last:
        shutil.copyfile(last, path)
    with workspace(connect, path.parent) as db:
        attach_warehouse(db, path, "read_write" if last else STORAGE)
        _drop(db, rebuilt)
        _add_inputs(home, db, manifest, contents)
    return last is not None


def refresh_sandbox(home: Home) -> None:
    """A copy of the current warehouse. What dbt has built in it stays until the next release."""
    path, stamp = home.root / "sandbox.duckdb", home.root / "dbt" / "sandbox.version"
    release, contents = current_release(home), next_contents(home, read_receipts(home))
    version = digest(release, contents.own_inputs)
    with home.lock("sandbox"):
        if any(it.lake_version is None for it in contents.builds):
            raise CityflowError("This home is still in format 1: run cityflow build first.")
        if not contents.builds or (
            path.exists() and stamp.exists() and stamp.read_text() == version
        ):
            return
        for stale in (stamp, path, path.with_suffix(".duckdb.wal")):
            stale.unlink(missing_ok=True)
        if release:
            shutil.copyfile(release.folder(home) / CATALOG, path)
        with workspace(duckdb.connect, stamp.parent) as db:
            attach_warehouse(db, path, "read_write")
            _add_inputs(home, db, load_project(home).manifest, contents)
        write_atomically(stamp, version)
