"""Checks a release again, from its files on disk. It is the one job that rescans trips."""

import os
from collections.abc import Callable, Iterator

import duckdb

from cityflow_assets.core.sql_text import read_parquet
from cityflow_assets.home.inventory import Inventory
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Build, Dimensions, read_receipt, write_receipt
from cityflow_assets.home.release import current_release, usable_release
from cityflow_assets.publish.audits import edited_receipts
from cityflow_assets.publish.contents import trips_link
from cityflow_assets.publish.site import read_index
from cityflow_assets.publish.tampering import warehouse_changes
from cityflow_assets.warehouse.control_totals import reconcile_rollups
from cityflow_assets.warehouse.metrics.catalogue import Catalogue
from cityflow_assets.warehouse.reading import open_warehouse
from cityflow_assets.warehouse.reconcile import compare_cells, reconcile_published

_REMEDY = "Run cityflow build to repair this."


def _mark_for_repair(home: Home, build: Build, names: list[str]) -> None:
    """Damage can leave a file's times as they were. Forgetting them makes `build` look inside."""
    with home.lock(build.month):
        receipt = read_receipt(home, build.service, build.month)
        paths = {build.files[name].path for name in names}
        for stamp in receipt.stamps():
            if stamp.path in paths:
                stamp.times = ""
        write_receipt(home, receipt)


def _check_build(
    home: Home, db: duckdb.DuckDBPyConnection, catalogue: Catalogue, build: Build
) -> Iterator[str]:
    own = f"where service = '{build.service}' and source_month = '{build.month}-01'"
    [found] = db.execute(
        f"""select count(case when is_row then 1 end), (coalesce(sum(usd), 0) * 100)::bigint from (
            select true as is_row, total_usd as usd from fct_trip {own}
            union all select true, total_usd from quarantine {own}
            union all select false, withheld_total_usd from flagged {own})"""
    ).fetchall()
    source = build.audit.source
    if build.lost:
        lost = " and ".join(build.lost)
        yield f"{build.service} {build.month} has lost its {lost} rows: give its source again."
    elif found != (source.rows, source.total_cents):
        yield (
            f"{build.service} {build.month} has {found[0]:,} rows and {found[1]:,} cents, "
            f"and its source had {source.rows:,} and {source.total_cents:,}."
        )
    catalogue = catalogue.for_services([build.service])
    files = {name: build.files[name].file(home) for name in catalogue.rollups}
    yield from compare_cells(db, catalogue, files, f"(from fct_trip {own})")
    if build.lake_version:
        yield from reconcile_rollups(
            db, home, catalogue, [build], {name: [it] for name, it in files.items()}
        )


def verify(home: Home, progress: Callable[[int, int], None]) -> list[str]:
    """Everything that is wrong. `progress` is told the service-months done, and of how many."""
    release = usable_release(home)
    folder = release.folder(home)
    is_current = release == current_release(home)
    remedy = _REMEDY if is_current else "An earlier release cannot be rebuilt: restore these files."
    try:
        inventory = Inventory.read(folder)
    except (FileNotFoundError, ValueError):
        release.mark_damaged(home)
        return [f"releases/{release.name}/manifest.json is missing or damaged.", remedy]
    problems = [f"{name} is missing." for name in release.lacks(home) if is_current]
    problems += [
        f"releases/{release.name}/{name} is missing or damaged."
        for name, file in inventory.files.items()
        if not file.holds(home, folder / name, rehash=True)
    ]
    links = (trips_link(build) for build in inventory.builds if build.lake_version)
    problems += [
        f"releases/{release.name}/{it} is missing."
        for it in links
        if not os.path.lexists(folder / it)
    ]
    problems += warehouse_changes(folder)
    problems += [
        f"receipts/{it.month}/{it.service}.json has other counts than were released."
        for it in edited_receipts(home)
        if is_current
    ]
    if problems:
        release.mark_damaged(home)
    for file in Dimensions.read(home).files.values():
        if is_current and not file.holds(home, rehash=True):
            problems.append(f"{file.path} is missing or damaged.")
            with home.lock("dimensions"):
                Dimensions().write(home)
    for build in inventory.builds:
        if damaged := build.damaged(home, rehash=True):
            problems += [f"{build.files[name].path} is missing or damaged." for name in damaged]
            _mark_for_repair(home, build, damaged)
    if problems:
        return [*problems, remedy]
    with open_warehouse(home) as (db, catalogue):
        for done, build in enumerate(inventory.builds):
            progress(done, len(inventory.builds))
            problems += _check_build(home, db, catalogue, build)
        files = read_index(folder / "site" / "data")
        written = {name: read_parquet(paths) for name, paths in files.items()}
        return problems + reconcile_published(
            db, catalogue.for_services([it.service for it in inventory.builds]), written
        )
