"""How dbt's models and tests become Dagster's assets and checks."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator, DbtProject, dbt_assets

from cityflow_assets.core.services import SERVICES
from cityflow_assets.defs.reporting import DBT_ID, MONTHS, Events
from cityflow_assets.warehouse.manifest import Manifest, Node, Stage, is_ours, parents, selector
from cityflow_assets.warehouse.project import SHIPPED, Project

Props = Mapping[str, Any]


class Translator(DagsterDbtTranslator):
    def __init__(self, manifest: Manifest) -> None:
        super().__init__()
        self.manifest = manifest

    def get_asset_key(self, dbt_resource_props: Props) -> dg.AssetKey:
        if is_ours(dbt_resource_props) and dbt_resource_props["resource_type"] != "source":
            return dg.AssetKey(dbt_resource_props["name"])
        return super().get_asset_key(dbt_resource_props)

    def get_partitions_def(self, dbt_resource_props: Props) -> dg.PartitionsDefinition | None:
        return MONTHS if self.manifest.stages[dbt_resource_props["unique_id"]] == "month" else None

    def get_group_name(self, dbt_resource_props: Props) -> str | None:
        package, *folders, _ = dbt_resource_props["fqn"]
        usual = folders[0] if is_ours(dbt_resource_props) and folders else package
        return super().get_group_name(dbt_resource_props) or re.sub(r"\W", "_", usual)

    def get_description(self, dbt_resource_props: Props) -> str:
        node = dbt_resource_props
        is_sql = node.get("language") == "sql"
        code = (is_sql and node.get("compiled_code")) or node.get("raw_code")
        shown = f"\n\n```{node.get('language', '')}\n{code.strip()}\n```" if code else ""
        return f"{node['description'] or node['name']}{shown}"

    def get_metadata(self, dbt_resource_props: Props) -> Props:
        return super().get_metadata({**dbt_resource_props, "database": "warehouse"})

    def check_spec(self, test: Node, asset: dg.AssetSpec) -> dg.AssetCheckSpec:
        kind = test.get("test_metadata", {}).get("name", test["name"])
        return dg.AssetCheckSpec(
            test["name"],
            asset=asset.key,
            description=test["description"] or f"The dbt test {kind}.",
            blocking=test["config"]["severity"].lower() == "error",
            partitions_def=asset.partitions_def,
            metadata={DBT_ID: test["unique_id"]},
        )

    def get_asset_check_spec(
        self, asset_spec: dg.AssetSpec, manifest: Props, unique_id: str, project: DbtProject | None
    ) -> dg.AssetCheckSpec | None:
        stages, test = self.manifest.stages, self.manifest.nodes[unique_id]
        model = asset_spec.metadata[DBT_ID]
        # A test of several models is a check of the one that it is declared on, or else the first.
        alike = [
            it
            for it in parents(test)
            if stages[it] == stages[unique_id] and not it.startswith("source.")
        ]
        owner = (
            test.get("attached_node")
            if test.get("attached_node") in alike
            else next(iter(alike), None)
        )
        return self.check_spec(test, asset_spec) if model == owner else None


def stage_assets(
    name: str,
    project: Project,
    stage: Stage,
    compute: Callable[..., Events],
    anchor: str | dg.AssetSpec,
    checks: Sequence[dg.AssetCheckSpec] = (),
) -> dg.AssetsDefinition:
    """One step for the models and tests of a stage, with `checks` that are not dbt's.

    A test of no model of the stage, such as a source's, is a check of `anchor`. If that is a spec,
    it is a further asset that follows all the models.
    """
    manifest, translator = project.manifest, Translator(project.manifest)
    declared = dbt_assets(
        manifest=manifest.document,
        select=" ".join(map(selector, manifest.relations(stage))),
        dagster_dbt_translator=translator,
        project=dbt_project(project),
    )(compute)
    specs, check_specs = list(declared.specs), list(declared.check_specs)
    if isinstance(anchor, str):
        anchor = declared.get_asset_spec(dg.AssetKey(anchor))
    else:
        specs.append(anchor.merge_attributes(deps=[it.key for it in specs]))
    placed = {it.metadata[DBT_ID] for it in check_specs}
    check_specs += [
        translator.check_spec(it, anchor)
        for it in manifest.tests(stage)
        if it["unique_id"] not in placed
    ]
    # @dbt_assets takes no check or asset beside dbt's own.
    return dg.multi_asset(
        name=name, specs=specs, check_specs=[*check_specs, *checks], can_subset=True
    )(compute)


def dbt_project(project: Project) -> DbtProject:
    return DbtProject(
        project.folder,
        target_path=project.compiled,
        profiles_dir=SHIPPED,
        profile="cityflow",
        target=project.target,
    )


def source_specs(manifest: Manifest) -> list[dg.AssetSpec]:
    """The dbt sources that are not assets themselves, each after the assets that it is made from."""
    specs = []
    for node in manifest.document["sources"].values():
        meta = node["config"]["meta"]
        if "dagster" not in meta or not is_ours(node):
            made_from = (
                name.format(service=it) for name in meta.get("made_from", []) for it in SERVICES
            )
            spec = dg.AssetSpec(
                Translator(manifest).get_asset_key(node),
                description=node["description"] or node["name"],
                deps=list(dict.fromkeys(made_from)),
                group_name="dbt_sources",
            )
            specs.append(spec)
    return specs
