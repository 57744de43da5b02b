"""The release stage: build the warehouse and the site in staging, reconcile them, then swap."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cityflow_assets.core.checks import Check, Outcome, require
from cityflow_assets.core.engine import connect
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.sql_text import read_parquet
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import now, read_receipts
from cityflow_assets.home.release import CATALOG, WAREHOUSE, Release
from cityflow_assets.home.stamps import Stamp
from cityflow_assets.publish import site
from cityflow_assets.publish.cleanup import clean_up
from cityflow_assets.publish.contents import Contents, Manifest, next_contents
from cityflow_assets.publish.results import REPORT, write_report
from cityflow_assets.publish.site_index import Lineage
from cityflow_assets.publish.site_tables import write_tables
from cityflow_assets.publish.warehouse import build_warehouse, save_warehouse
from cityflow_assets.publish.warnings import check_warnings
from cityflow_assets.statistics.tables import TABLES, build_statistics
from cityflow_assets.warehouse.dimensions import ensure_dimensions
from cityflow_assets.warehouse.metrics.catalogue import FILE, catalogue_path, load_catalogue
from cityflow_assets.warehouse.reconcile import reconcile_published
from cityflow_assets.warehouse.session import Session
from cityflow_assets.warehouse.versions import model_version

RECONCILE = "published_reconciles_with_rollups"


def _require_one_rollup_version(home: Home, contents: Contents) -> None:
    version = model_version(home)
    if stale := [build for build in contents.builds if build.model_version != version]:
        raise CityflowError(
            f"{stale[0].service} {stale[0].month} has rollups of an older metrics.yml or dbt "
            f"project ({len(stale)} in all), so the last release stays until they rebuild."
        )


def _draft(home: Home, contents: Contents, lineage: Lineage, draft: Path, scratch: Path) -> Outcome:
    catalogue = load_catalogue(home)
    data = draft / "site" / "data"
    with connect(scratch) as db:
        session = Session(home, db)
        checks = build_warehouse(session, catalogue, contents)
        catalogue = catalogue.for_services([build.service for build in contents.builds])
        data.mkdir(parents=True)
        # These two are mostly Python, and the tables are all DuckDB.
        with ThreadPoolExecutor(1) as beside:
            statistics = beside.submit(build_statistics, session.db.cursor(), catalogue)
            zone_map = beside.submit(site.write_map, home, data)
            files, kept_years = write_tables(session, catalogue, contents.builds, data)
            written = {name: read_parquet(data / it.name for it in files[name]) for name in files}
            differences = reconcile_published(session.db, catalogue, written, kept_years)
        statistics.result()
        message = " ".join(differences[:3]) or "Every published file and metric equals the rollups."
        checks.append(Check(RECONCILE, not differences, message))
        warnings = check_warnings(session.db)
        site.write_site(
            session, catalogue, files, zone_map.result(), lineage, checks + warnings, draft / "site"
        )
        write_report(session.db, catalogue, warnings, draft / "site" / REPORT)
        checks = require([*checks, site.check_size(draft / "site")]) + warnings
        names = [it["name"] for it in session.project.models("release")] + [
            it.name for it in TABLES
        ]
        assets = {name: {"rows": session.count(name)} for name in names}
        for name, parts in files.items():
            rows, size = sum(it.rows for it in parts), sum(it.size for it in parts)
            assets[f"published_{name}"] = {"rows": rows, "bytes": size}
        save_warehouse(session, draft / CATALOG)
    shutil.copyfile(catalogue_path(home), draft / FILE)
    return Outcome(assets, checks)


def _link(path: Path, target: str) -> None:
    draft = path.with_name(f".{path.name}.draft")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(path)


def _swap(home: Home, draft: Path, record: Release) -> None:
    home.releases.mkdir(exist_ok=True)
    draft.rename(record.folder(home))
    for name in (WAREHOUSE, "site"):
        _link(home.root / name, f"current/{name}")
    _link(home.current, f"releases/{record.name}")


def release(home: Home, lineage: Lineage = ()) -> Outcome | None:
    """Release every committed month. None if there is none yet."""
    if not read_receipts(home):
        return None
    ensure_dimensions(home)
    with home.staging("release") as staging:
        contents = next_contents(home, read_receipts(home))
        if not contents.builds:
            return None
        _require_one_rollup_version(home, contents)
        draft = staging / "release"
        outcome = _draft(home, contents, lineage, draft, staging)
        own = {
            str(path.relative_to(draft)): Stamp.of(home, path)
            for path in draft.rglob("*")
            if path.is_file()
        }
        Manifest(builds=contents.builds, files=own).write(draft)
        shutil.copyfile(draft / CATALOG, draft / WAREHOUSE)
        number = max((int(path.name) for path in home.releases.glob("[0-9]*")), default=0) + 1
        record = Release(
            name=f"{number:06}",
            inputs=contents.inputs,
            created_at=now().isoformat(),
            synthetic=contents.builds[0].synthetic,
            home=str(home.root),
            warnings=[check.message for check in outcome.checks if not check.passed],
        )
        record.write(draft)
        _swap(home, draft, record)
        clean_up(home)
    outcome.assets["release"] = {
        "release": record.name,
        "rows": sum(build.audit.clean.rows for build in contents.builds),
        "service_months": len(contents.builds),
        "failed": ", ".join(" ".join(key) for key in contents.failures) or "none",
        "synthetic": record.synthetic,
    }
    return outcome
