"""Asset and check specs for the dbt models and tests of one stage."""

from collections.abc import Mapping
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator

from cityflow_assets.graph.stages import MONTHS, column_schema
from cityflow_assets.models.project import Node, Project
from cityflow_assets.services import SERVICES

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


class Translator(DagsterDbtTranslator):
    def get_group_name(self, dbt_resource_props: Mapping[str, Any]) -> str:
        folder = str(dbt_resource_props["fqn"][1])
        return "trips" if folder in ("staging", "facts") else folder

    def get_description(self, dbt_resource_props: Mapping[str, Any]) -> str:
        return str(dbt_resource_props["description"])

    def get_partitions_def(
        self, dbt_resource_props: Mapping[str, Any]
    ) -> dg.PartitionsDefinition | None:
        return MONTHS if "month" in dbt_resource_props["tags"] else None


def _deps(project: Project, model: Node) -> list[str]:
    names = []
    for kind, *_, name in (parent.split(".") for parent in model["depends_on"]["nodes"]):
        names += _SOURCE_ASSETS.get(name, ["fct_trip"]) if kind == "source" else [name]
    if model["name"] == "fct_trip":
        names += [dimension["name"] for dimension in project.models("dimensions")]
    return list(dict.fromkeys(names))


def dbt_specs(project: Project, stage: str) -> tuple[list[dg.AssetSpec], list[dg.AssetCheckSpec]]:
    translator = Translator()
    specs = {}
    for model in project.models(stage):
        spec = translator.get_asset_spec(project.nodes, model["unique_id"], None)
        specs[model["unique_id"]] = spec.replace_attributes(
            deps=_deps(project, model),
            # The translator's own metadata holds the whole manifest, which each run would store.
            metadata={
                **column_schema(list(model["columns"].values())),
                "sql": dg.MetadataValue.md(f"```sql\n{model['raw_code']}\n```"),
            },
        )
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
