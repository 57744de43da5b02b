"""A release's first three steps: dbt's models, the statistics and the published files.

All of them work on one draft in staging, which nobody reads until swap.py swaps it in.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import duckdb

from cityflow_assets.core.checks import Check, Outcome, require
from cityflow_assets.core.engine import Connect, attach_warehouse, count_rows, workspace
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.services import SERVICES
from cityflow_assets.core.sql_text import literal, read_parquet
from cityflow_assets.home.inventory import Inputs
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import INGESTED_FILES, now, read_receipts
from cityflow_assets.home.release import SHORT_NAMES, WAREHOUSE, Release
from cityflow_assets.ingest.shared_rides import counted_twice
from cityflow_assets.publish import identity, site
from cityflow_assets.publish.audits import repair_receipts
from cityflow_assets.publish.contents import Contents, next_contents
from cityflow_assets.publish.database import start_draft
from cityflow_assets.publish.results import REPORT, write_report
from cityflow_assets.publish.site_index import Lineage
from cityflow_assets.publish.site_tables import write_tables
from cityflow_assets.statistics import import_libraries
from cityflow_assets.statistics.tables import TABLES, build_statistics
from cityflow_assets.warehouse.dbt_runs import Result, build_command, read_results
from cityflow_assets.warehouse.manifest import PACKAGE, is_ours, is_relation, relation
from cityflow_assets.warehouse.metrics.catalogue import (
    Catalogue,
    load_catalogue,
)
from cityflow_assets.warehouse.project import Project, dbt_environment
from cityflow_assets.warehouse.reconcile import reconcile_published
from cityflow_assets.warehouse.user_project import release_project, user_files, user_folder
from cityflow_assets.warehouse.versions import model_version

RECONCILE = "published_reconciles_with_rollups"

RunDbt = Callable[[Project, list[str], Path, Callable[[], None]], Sequence[Result]]
"""Runs a dbt command on a project, with a folder for its artifacts, and work to do meanwhile."""

_DBT_READS = (".sql", ".yml", ".yaml", ".py", ".md")


@dataclass
class Draft:
    home: Home
    connect: Connect
    staging: Path
    contents: Contents
    project: Project
    checks: list[Check] = field(default_factory=list)
    has_state: bool = False
    """Whether it began as a copy of the last release."""
    map_name: str | None = None

    @property
    def folder(self) -> Path:
        return self.staging / "release"

    @property
    def site_data(self) -> Path:
        return self.folder / "site" / "data"

    @cached_property
    def catalogue(self) -> Catalogue:
        return load_catalogue(self.home).for_services([it.service for it in self.contents.builds])

    @cached_property
    def inputs(self) -> Inputs:
        return identity.find_inputs(self.home, self.contents)

    @cached_property
    def record(self) -> Release:
        """Known once dbt has run."""
        numbers = (int(path.name) for path in self.home.releases.glob("[0-9]*"))
        release_id, created = identity.identify(self.inputs), now()
        return Release(
            name=f"{max(numbers, default=0) + 1:06}",
            inputs=self.contents.inputs,
            created_at=created.isoformat(),
            synthetic=self.contents.builds[0].synthetic,
            home=str(self.home.root),
            warnings=[check.message for check in self.checks if not check.passed],
            id=release_id,
            citation=identity.citation(release_id, self.contents.builds, f"{created:%F}"),
        )

    @contextmanager
    def open(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with workspace(self.connect, self.staging) as db:
            attach_warehouse(db, self.staging / WAREHOUSE, "read_write")
            db.execute(f"set file_search_path = {literal(self.project.folder)}")
            yield db


def project_to_release(home: Home) -> Project:
    reserved = [
        *SHORT_NAMES,
        *identity.TABLES,
        *(it.name for it in TABLES),
        "warehouse",
        "site",
        "release",
        "service_months",
    ]
    reserved += [
        "zone_lookup",
        "zone_shapes",
        "bike_snapshots",
        "bike_departures",
        "simulated_rides",
    ]
    reserved += [f"{kind}_{service}" for kind in ("raw", *INGESTED_FILES) for service in SERVICES]
    return release_project(
        home, reserved + [f"published_{it}" for it in load_catalogue(home).published]
    )


@contextmanager
def open_draft(home: Home, connect: Connect) -> Iterator[Draft | None]:
    """Of every committed month, whatever run asks. None if there is none yet."""
    with home.staging("release") as staging:
        repair_receipts(home, connect, staging)
        contents = next_contents(home, read_receipts(home))
        if not contents.builds:
            yield None
            return
        version = model_version(home)
        if stale := [build for build in contents.builds if build.model_version != version]:
            raise CityflowError(
                f"{stale[0].service} {stale[0].month} has rollups of an older metrics.yml or dbt "
                f"project ({len(stale)} in all), so the last release stays until they rebuild."
            )
        for build in contents.builds:
            if build.damaged(home) or counted_twice(contents.builds, build):
                raise CityflowError(
                    f"{build.service} {build.month} has a damaged file, or rides that an earlier month "
                    "has too, so the last release stays until cityflow build has mended it."
                )
        yield Draft(home, connect, staging, contents, project_to_release(home))


def _without_dbts_output(draft: Draft) -> Contents:
    """A file that a hook writes into the user's project is no edit, and makes no further release due."""
    seeds = {it["original_file_path"] for it in draft.project.manifest.nodes.values()}

    def is_read(path: str) -> bool:
        return path in seeds or path.endswith(_DBT_READS)

    files = {path: it for path, it in user_files(draft.home).items() if not is_read(path)}
    files |= {path: it for path, it in draft.contents.user_files.items() if is_read(path)}
    return replace(draft.contents, user_files=files)


def build_models(draft: Draft, run_dbt: RunDbt, full_refresh: bool = False) -> Outcome:
    """Everything but the rollups and the trips' tests, which were done month by month."""
    manifest, home = draft.project.manifest, draft.home
    draft.has_state = start_draft(
        home, draft.contents, manifest, draft.staging / WAREHOUSE, draft.connect
    )
    ours = [it for it in manifest.nodes.values() if is_ours(it) and is_relation(it)]
    ours = [it for it in ours if it["name"] not in draft.catalogue.rollups]
    ours += filter(is_ours, manifest.tests("release"))
    packages = {it["package_name"] for it in manifest.nodes.values()} - {PACKAGE}
    command = build_command(ours, *(f"package:{name}" for name in sorted(packages)))
    if packages:
        (home.root / "external").mkdir(exist_ok=True)

    def use_idle_core() -> None:
        import_libraries()
        draft.site_data.mkdir(parents=True)
        draft.map_name = site.write_map(home, draft.site_data)

    command += ["--full-refresh"] * full_refresh
    # The user's project may read its environment while it is parsed, so dbt parses it each time.
    with dbt_environment(home, draft.staging, None if user_folder(home) else draft.project.parsed):
        results = run_dbt(draft.project, command, draft.staging / "dbt", use_idle_core)
    draft.contents = _without_dbts_output(draft)
    with draft.open() as db:
        draft.checks += (checks := read_results(db, manifest, results))
        identity.add_record(db, draft.record, draft.inputs)
        for short, name in SHORT_NAMES.items():
            db.execute(f"create or replace view {short} as from {name}")
        # A view is not counted, as it may read every trip.
        assets = {
            it["unique_id"]: {}
            if it["config"]["materialized"] in ("view", "table_function") and not is_ours(it)
            else {"rows": count_rows(db, relation(it))}
            for it in manifest.relations("release")
        }
    return Outcome(assets | {"warehouse": {"relations": len(assets)}}, checks)


def add_statistics(draft: Draft) -> Outcome:
    with draft.open() as db:
        build_statistics(db, draft.catalogue)
        return Outcome({it.name: {"rows": count_rows(db, it.name)} for it in TABLES})


def publish_files(draft: Draft, lineage: Lineage) -> Outcome:
    home, catalogue, data = draft.home, draft.catalogue, draft.site_data
    folder = data.parent
    with draft.open() as db:
        files, kept_years = write_tables(home, db, catalogue, draft.contents.builds, data)
        written = {name: read_parquet(data / it.name for it in files[name]) for name in files}
        differences = reconcile_published(db, catalogue, written, kept_years)
        message = " ".join(differences[:3]) or "Every published file and metric equals the rollups."
        reconciled = Check(RECONCILE, not differences, message)
        if differences:  # The site's index is made from what a whole reconcile leaves.
            require([reconciled, site.check_size(folder)])
        # The site is for sharing, so nothing of the user's project is on it.
        shown = [it for it in draft.checks if it.subject.startswith(f"test.{PACKAGE}.")]
        site.write_site(
            home, db, catalogue, files, lineage, [*shown, reconciled], draft.map_name, folder
        )
        write_report(db, catalogue, shown, folder / REPORT)
    draft.checks += (checks := require([reconciled, site.check_size(folder)]))
    assets = {
        f"published_{name}": {
            "rows": sum(it.rows for it in parts),
            "bytes": sum(it.size for it in parts),
        }
        for name, parts in files.items()
    }
    return Outcome(assets | {"site": checks[-1].figures}, checks)
