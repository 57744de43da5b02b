"""What a home holds of a month, as the figures of each monthly asset that has data."""

from collections.abc import Iterable

import pyarrow.parquet as pq

from cityflow_assets.core.checks import Figures
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import INGESTED_FILES, Build, Receipt
from cityflow_assets.home.stamps import digest
from cityflow_assets.warehouse.metrics.catalogue import load_catalogue
from cityflow_assets.warehouse.project import load_project

TRIPS = "trips"
"""The asset that stands for every service's trips, so that dbt runs when any service has some."""


def service_assets(service: str) -> list[str]:
    return [f"{kind}_{service}" for kind in ("raw", *INGESTED_FILES)]


def _lake_figures(build: Build) -> dict[str, Figures]:
    audit = build.audit
    trips: Figures = {
        "rows": audit.clean.rows,
        "revenue_usd": audit.clean.total_cents / 100,
        "layout": build.layout,
        "synthetic": build.synthetic,
    }
    if build.unknown_columns:
        trips["unknown_columns"] = ", ".join(build.unknown_columns)
    if build.restates:
        trips["restated_rows"] = audit.clean.rows - build.restates.clean.rows
        trips["restated_usd"] = (audit.clean.total_cents - build.restates.clean.total_cents) / 100
    figures: dict[str, Figures] = {
        "trips": trips,
        "quarantine": {
            "rows": audit.quarantined_rows,
            **{k: it.rows for k, it in audit.quarantined.items()},
        },
        "flagged": {"rows": audit.withheld.rows, **{k: it.rows for k, it in audit.flags.items()}},
    }
    return {
        f"{kind}_{build.service}": it
        | {"path": build.files[kind].path, "version": build.files[kind].sha256}
        for kind, it in figures.items()
    }


def _all_services(builds: list[Build]) -> Figures:
    return {
        "rows": sum(it.audit.clean.rows for it in builds),
        "services": ", ".join(it.service for it in builds),
        "version": digest([it.files["trips"].sha256 for it in builds]),
    }


def loaded_assets(home: Home, receipts: Iterable[Receipt]) -> dict[str, Figures]:
    assets: dict[str, Figures] = {}
    builds = []
    for receipt in receipts:
        if fetched := receipt.fetched or (receipt.newest and receipt.newest.fetched):
            size = sum(file.size for file in fetched.files)
            assets[f"raw_{receipt.service}"] = {
                "origin": fetched.origin,
                "bytes": size,
                "version": fetched.sha256,
            }
        if receipt.newest and receipt.newest.has_trips(home):
            builds.append(receipt.newest)
            assets |= _lake_figures(receipt.newest)
    return assets | ({TRIPS: _all_services(builds)} if builds else {})


def modelled_assets(
    home: Home, receipts: Iterable[Receipt], counted: bool = True
) -> dict[str, Figures]:
    """Counting a rollup's rows opens its files."""
    builds = [it.committed for it in receipts if it.committed and not it.committed.damaged(home)]
    assets: dict[str, Figures] = {}
    rollups = load_catalogue(home).rollups
    for node in load_project(home).manifest.relations("month") if builds else ():
        name = node["name"]
        if name not in rollups:
            assets[name] = _all_services(builds) if name in ("stg_trips", "fct_trip") else {}
        elif files := [it.files[name] for it in builds if name in it.files]:
            rows = sum(pq.read_metadata(it.file(home)).num_rows for it in files if counted)
            assets[name] = {"rows": rows, "version": digest([it.sha256 for it in files])}
    return assets
