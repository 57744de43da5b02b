"""The four steps of a release. Each is stopped by the blocking checks of the one before."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import dagster as dg
from dagster_dbt import DbtCliResource
from dagster_duckdb import DuckDBResource
from pydantic import Field

from cityflow_assets.core.checks import Outcome
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.defs.reporting import Events, attempt, column_schema, materialization, report
from cityflow_assets.defs.translator import Translator, dbt_project, stage_assets
from cityflow_assets.home.paths import Home
from cityflow_assets.publish import site, stage
from cityflow_assets.publish.site_index import Lineage
from cityflow_assets.publish.swap import swap
from cityflow_assets.statistics.tables import TABLES
from cityflow_assets.warehouse.dbt_main import executable
from cityflow_assets.warehouse.dbt_runs import Result
from cityflow_assets.warehouse.metrics.catalogue import load_catalogue
from cityflow_assets.warehouse.metrics.models import describe_columns
from cityflow_assets.warehouse.project import Project

STEPS = ("build_warehouse", "add_statistics", "publish_files", "swap_release")


class WarehouseConfig(dg.Config):
    full_refresh: bool = Field(False, description="Build your incremental models from scratch.")


def dbt_resource(project: Project) -> DbtCliResource:
    return DbtCliResource(dbt_project(project), dbt_executable=executable())


def _run_dbt(
    context: dg.AssetExecutionContext,
    dbt: DbtCliResource,
    project: Project,
    command: list[str],
    target: Path,
    meanwhile: Callable[[], None],
) -> Sequence[Result]:
    """Its events wait in run_results.json, since no model counts as built until every test has passed."""
    if Path(dbt.project_dir) != project.folder.resolve():  # It changed after Dagster loaded it.
        dbt = dbt_resource(project)
    errors = []
    with redirect_stdout(io.StringIO()):
        invocation = dbt.cli(command, target_path=target, raise_on_error=False)
        meanwhile()
        for event in invocation.stream_raw_events():
            said = event.raw_event["info"]
            if said["level"] in ("warn", "error") or said["name"].endswith("Result"):
                context.log.info(said["msg"])
            errors += [said["msg"]] * (said["level"] == "error")
    artifact = target / "run_results.json"
    results = invocation.get_artifact("run_results.json")["results"] if artifact.exists() else []
    if not invocation.is_successful() and not any(
        it["status"] in ("error", "fail") for it in results
    ):
        cause = " ".join(" ".join(errors[:1]).split()) or "its process was stopped."
        raise CityflowError(f"dbt failed: {cause}")
    return list(results)


@dataclass
class Releasing:
    """A run's draft. The run holds the release's lock from its first step to its end."""

    home: Home
    duckdb: DuckDBResource
    dbt: DbtCliResource
    lineage: Lineage
    stack: ExitStack
    draft: stage.Draft | None = None
    steps_done: int = 0

    def _step(
        self, context: dg.AssetExecutionContext, draft: stage.Draft, full_refresh: bool
    ) -> Outcome:
        match STEPS[self.steps_done]:
            case "build_warehouse":
                outcome = stage.build_models(
                    draft, partial(_run_dbt, context, self.dbt), full_refresh
                )
                nodes, translator = draft.project.manifest.nodes, Translator(draft.project.manifest)
                outcome.assets = {
                    translator.get_asset_key(nodes[key]).to_user_string()
                    if key in nodes
                    else key: it
                    for key, it in outcome.assets.items()
                }
                return outcome
            case "add_statistics":
                return stage.add_statistics(draft)
            case "publish_files":
                return stage.publish_files(draft, self.lineage)
        return swap(draft)

    def _advance(self, context: dg.AssetExecutionContext, step: str, full_refresh: bool) -> Outcome:
        if self.draft is None:
            self.draft = self.stack.enter_context(
                stage.open_draft(self.home, self.duckdb.get_connection)
            )
        if self.draft is None:
            context.log.info("No month has been committed yet, so there is nothing to release.")
            return Outcome()
        while True:
            outcome = self._step(context, self.draft, full_refresh)
            self.steps_done += 1
            if STEPS[self.steps_done - 1] == step:
                return outcome
            for name, figures in outcome.assets.items():
                context.log_event(materialization(name, figures))

    def run(
        self, context: dg.AssetExecutionContext, step: str, full_refresh: bool = False
    ) -> Events:
        """A retry, or a run of a later asset alone, first does the steps before, with their checks."""
        yield from report(
            context, attempt(context, lambda: self._advance(context, step, full_refresh))
        )


def releasing_resource(home: Home, lineage: Lineage) -> dg.ResourceDefinition:
    @dg.resource(required_resource_keys={"duckdb", "dbt"}, description="The draft of a release.")
    def releasing(context: dg.InitResourceContext) -> Iterator[Releasing]:
        with ExitStack() as stack:
            yield Releasing(home, context.resources.duckdb, context.resources.dbt, lineage, stack)

    return releasing


def _later_step(
    step: str, specs: Iterable[dg.AssetSpec], checks: Sequence[dg.AssetCheckSpec] = ()
) -> dg.AssetsDefinition:
    skippable = [it.replace_attributes(skippable=True) for it in specs]

    @dg.multi_asset(name=step, specs=skippable, check_specs=checks, can_subset=True)
    def assets(context: dg.AssetExecutionContext, releasing: dg.ResourceParam[Releasing]) -> Events:
        yield from releasing.run(context, step)

    return assets


def release_assets(home: Home, project: Project) -> list[dg.AssetsDefinition]:
    def build_warehouse(
        context: dg.AssetExecutionContext,
        config: WarehouseConfig,
        releasing: dg.ResourceParam[Releasing],
    ) -> Events:
        yield from releasing.run(context, STEPS[0], config.full_refresh)

    warehouse = dg.AssetSpec(
        "warehouse",
        description="The next release's database, once dbt has built and tested every model in it.",
        group_name="release",
        kinds={"dbt", "duckdb"},
        skippable=True,
    )
    statistics = [
        dg.AssetSpec(
            table.name,
            description=table.description,
            deps=[*table.reads, "warehouse"],
            metadata=column_schema(
                {"name": name, "data_type": kind, "description": text}
                for name, (kind, text) in table.columns.items()
            ),
            group_name="statistics",
            kinds={"python", "duckdb"},
        )
        for table in TABLES
    ]
    catalogue = load_catalogue(home)
    published = [
        dg.AssetSpec(
            f"published_{table.name}",
            description=table.description,
            deps=[table.source],
            metadata=column_schema(describe_columns(catalogue, table)),
            group_name="published",
            kinds={"parquet"},
        )
        for table in catalogue.published.values()
    ]
    pages = dg.AssetSpec(
        "site",
        description="The dashboard and report.md, with every file that they read.",
        deps=["warehouse", "zone_shapes", *(it.key for it in (*statistics, *published))],
        group_name="release",
    )
    checks = [
        dg.AssetCheckSpec(name, asset="site", description=description, blocking=True)
        for name, description in {
            stage.RECONCILE: "Every published file, and every metric from them, equals the rollups.",
            site.SIZE: f"No file of the site is over {site.MAX_FILE_BYTES // 10**6} MB.",
        }.items()
    ]
    release = dg.AssetSpec(
        "release",
        description="The warehouse and the site, swapped in whole.",
        deps=["warehouse", "site"],
        group_name="release",
    )
    return [
        stage_assets(STEPS[0], project, "release", build_warehouse, warehouse),
        _later_step(STEPS[1], statistics),
        _later_step(STEPS[2], [*published, pages], checks),
        _later_step(STEPS[3], [release]),
    ]
