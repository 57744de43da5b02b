"""Asset and check specs for the dbt models and tests of one stage."""

import dagster as dg

from cityflow_assets.core.services import SERVICES
from cityflow_assets.defs.stages import MONTHS, column_schema
from cityflow_assets.warehouse.project import Node, Project

# One dbt source stands for several assets. The receipts are written once the rollups reconcile.
_SOURCE_ASSETS = {
    "trips": [f"trips_{service}" for service in SERVICES],
    "quarantine": [f"quarantine_{service}" for service in SERVICES],
    "flagged": [f"flagged_{service}" for service in SERVICES],
    "zone_lookup": ["zone_lookup"],
    "services": [],
    "feed_stations": ["bike_snapshots"],
    "simulated_rides": ["simulated_rides"],
}


def _deps(project: Project, model: Node) -> list[str]:
    names = []
    for kind, *_, name in (parent.split(".") for parent in model["depends_on"]["nodes"]):
        names += _SOURCE_ASSETS.get(name, ["fct_trip"]) if kind == "source" else [name]
    if model["name"] == "fct_trip":
        names += [dimension["name"] for dimension in project.models("dimensions")]
    return list(dict.fromkeys(names))


def dbt_specs(project: Project, stage: str) -> tuple[list[dg.AssetSpec], list[dg.AssetCheckSpec]]:
    specs = {
        model["unique_id"]: dg.AssetSpec(
            model["name"],
            description=model["description"],
            deps=_deps(project, model),
            group_name="trips" if model["fqn"][1] in ("staging", "facts") else model["fqn"][1],
            partitions_def=MONTHS if stage == "month" else None,
            code_version=model["checksum"]["checksum"],
            kinds={"dbt", "duckdb"},
            tags=dict.fromkeys(model["tags"], ""),
            metadata={
                **column_schema(list(model["columns"].values())),
                "sql": dg.MetadataValue.md(f"```sql\n{model['raw_code']}\n```"),
            },
        )
        for model in project.models(stage)
    }
    checks = [
        dg.AssetCheckSpec(
            test["name"],
            asset=specs[test["attached_node"]].key,
            description=test["description"] or f"The dbt test {test['test_metadata']['name']}.",
            blocking=True,
            partitions_def=specs[test["attached_node"]].partitions_def,
        )
        for test in project.tests(stage)
    ]
    return list(specs.values()), checks
