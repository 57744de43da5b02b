"""The assets that come before dbt: zones, raw files, and each service's lake files."""

from collections.abc import Iterator

import dagster as dg

from cityflow_assets.core.checks import Outcome
from cityflow_assets.core.services import SERVICES, Service
from cityflow_assets.core.zones.facts import LOOKUP_FILE, SHAPES_FILE
from cityflow_assets.core.zones.lookup import read_lookup
from cityflow_assets.defs.stages import MONTHS, column_schema, stage_assets
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import INGESTED_FILES, Build
from cityflow_assets.ingest import identity
from cityflow_assets.ingest.rules import MAX_QUARANTINED_SHARE, MAX_RESTATEMENT_LOSS
from cityflow_assets.ingest.stage import ingest
from cityflow_assets.sources.stage import fetch
from cityflow_assets.sources.zones import sync_zones
from cityflow_assets.synthetic.schematic import is_schematic
from cityflow_assets.warehouse.project import Project

FORCE_TAG = "cityflow/force"
"""A run with this tag accepts a restatement however many rows it loses."""

_NO_FILE = "The source has no file for this month, so nothing was written."
_CHECKS = {
    identity.IDENTITY: "The source's rows and cents, as DuckDB counts them, equal those written.",
    identity.PLAUSIBLE: f"The file has rows, and at most {MAX_QUARANTINED_SHARE:.0%} are quarantined.",
    identity.RESTATEMENT: f"A new version loses at most {MAX_RESTATEMENT_LOSS:.0%} of the trips.",
}


def _schema(project: Project, source: str) -> dict[str, dg.TableSchema]:
    return column_schema(
        list(project.nodes["sources"][f"source.cityflow.{source}"]["columns"].values())
    )


def _zone_assets(home: Home, project: Project) -> dg.AssetsDefinition:
    def work(context: dg.AssetExecutionContext) -> Outcome:
        from cityflow_assets.core.zones.shapes import read_shapes

        sync_zones(home)
        schematic = {"schematic": is_schematic(home.zones)}
        return Outcome(
            {
                "zone_lookup": {"rows": len(read_lookup(home.zones / LOOKUP_FILE)), **schematic},
                "zone_shapes": {"rows": len(read_shapes(home.zones / SHAPES_FILE)), **schematic},
            }
        )

    specs = [
        dg.AssetSpec(
            "zone_lookup",
            description="The name and borough of each of the 265 taxi zones.",
            metadata=_schema(project, "reference.zone_lookup"),
            group_name="sources",
            kinds={"csv"},
        ),
        dg.AssetSpec(
            "zone_shapes",
            description="The outline of each zone. It places coordinates in zones, and draws the map.",
            group_name="sources",
        ),
    ]
    return stage_assets("zones", specs, [], work)


def _raw_asset(home: Home, service: Service) -> dg.AssetsDefinition:
    name = f"raw_{service.name}"

    def work(context: dg.AssetExecutionContext) -> Outcome | None:
        if fetched := fetch(home, service.name, context.partition_key):
            size = sum(file.size for file in fetched.files)
            return Outcome(
                {name: {"origin": fetched.origin, "bytes": size, "sha256": fetched.sha256}}
            )
        return None

    spec = dg.AssetSpec(
        name,
        description=f"{service.label}: the month's source file, on this machine and hashed.",
        deps=["zone_shapes"],
        partitions_def=MONTHS,
        group_name="sources",
        kinds={"file"},
    )
    return stage_assets(name, [spec], [], work, _NO_FILE)


def _figures(build: Build) -> dict[str, dict[str, object]]:
    audit = build.audit
    trips: dict[str, object] = {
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
    figures: dict[str, dict[str, object]] = {
        "trips": trips,
        "quarantine": {
            "rows": audit.quarantined_rows,
            **{k: it.rows for k, it in audit.quarantined.items()},
        },
        "flagged": {"rows": audit.withheld.rows, **{k: it.rows for k, it in audit.flags.items()}},
    }
    return {
        f"{kind}_{build.service}": it | {"path": build.files[kind].path}
        for kind, it in figures.items()
    }


def _lake_assets(home: Home, project: Project, service: Service) -> dg.AssetsDefinition:
    def work(context: dg.AssetExecutionContext) -> Outcome | None:
        ingested = ingest(home, service.name, context.partition_key, FORCE_TAG in context.run.tags)
        return Outcome(_figures(ingested[0]), ingested[1]) if ingested else None

    specs = [
        dg.AssetSpec(
            f"{kind}_{service.name}",
            description=f"{service.label}. "
            + project.nodes["sources"][f"source.cityflow.lake.{kind}"]["description"],
            deps=[f"raw_{service.name}"],
            metadata=_schema(project, f"lake.{kind}"),
            partitions_def=MONTHS,
            group_name="lake",
            kinds={"polars", "parquet"},
        )
        for kind in INGESTED_FILES
    ]
    checks = [
        dg.AssetCheckSpec(
            name, asset=specs[0].key, description=text, blocking=True, partitions_def=MONTHS
        )
        for name, text in _CHECKS.items()
    ]
    return stage_assets(f"ingest_{service.name}", specs, checks, work, _NO_FILE)


def source_assets(home: Home, project: Project) -> Iterator[dg.AssetsDefinition]:
    yield _zone_assets(home, project)
    for service in SERVICES.values():
        yield _raw_asset(home, service)
        yield _lake_assets(home, project, service)
