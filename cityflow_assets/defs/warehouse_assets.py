"""The assets from dbt on: dimensions, each month's models, and the release."""

from collections.abc import Iterable, Sequence

import dagster as dg

from cityflow_assets.defs.dbt_specs import dbt_specs
from cityflow_assets.defs.stages import MONTHS, column_schema, stage_assets
from cityflow_assets.home.paths import Home
from cityflow_assets.publish import site, stage
from cityflow_assets.publish.site_index import Asset, Lineage
from cityflow_assets.publish.warnings import WARNINGS
from cityflow_assets.statistics.tables import TABLES
from cityflow_assets.warehouse import month
from cityflow_assets.warehouse.dimensions import build_dimensions
from cityflow_assets.warehouse.metrics.catalogue import load_catalogue
from cityflow_assets.warehouse.project import Project, describe_columns


def _month_assets(home: Home, project: Project) -> dg.AssetsDefinition:
    specs, checks = dbt_specs(project, "month")
    reconcile = dg.AssetCheckSpec(
        month.RECONCILE,
        asset="fct_trip",
        description="Each rollup's written files equal the trips, exactly, at the rollup's grain.",
        blocking=True,
        partitions_def=MONTHS,
    )
    return stage_assets(
        "model_month",
        specs,
        [*checks, reconcile],
        lambda context: month.model_month(home, context.partition_key),
        "No service has trips for this month, so nothing was written.",
    )


def _lineage(specs: Iterable[dg.AssetSpec]) -> Lineage:
    return [
        Asset(
            name=spec.key.to_user_string(),
            group=spec.group_name or "",
            description=spec.description or "",
            parents=[dep.asset_key.to_user_string() for dep in spec.deps],
        )
        for spec in specs
    ]


def _release_assets(
    home: Home, project: Project, upstream: Sequence[dg.AssetsDefinition]
) -> dg.AssetsDefinition:
    catalogue = load_catalogue(home)
    specs, checks = dbt_specs(project, "release")
    specs += [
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
    specs += [
        dg.AssetSpec(
            table.name,
            description=table.description,
            deps=table.reads,
            metadata=column_schema(
                [
                    {"name": k, "data_type": it[0], "description": it[1]}
                    for k, it in table.columns.items()
                ]
            ),
            group_name="statistics",
            kinds={"python", "duckdb"},
        )
        for table in TABLES
    ]
    specs.append(
        dg.AssetSpec(
            "release",
            description="The warehouse and the site, swapped in whole from the committed months.",
            deps=[*(spec.key for spec in specs), *catalogue.rollups, "zone_shapes"],
            group_name="published",
            kinds={"duckdb"},
        )
    )
    checks += [
        dg.AssetCheckSpec(name, asset="release", description=description, blocking=True)
        for name, description in {
            stage.RECONCILE: "Every published file, and every metric from them, equals the rollups.",
            site.SIZE: f"No file of the site is over {site.MAX_FILE_BYTES // 10**6} MB.",
        }.items()
    ]
    checks += [
        dg.AssetCheckSpec(name, asset=mart, description=description)
        for name, (description, mart, _) in WARNINGS.items()
    ]
    nothing = "No month has been committed yet, so nothing was released."
    lineage = _lineage([*(spec for assets in upstream for spec in assets.specs), *specs])
    return stage_assets("publish", specs, checks, lambda _: stage.release(home, lineage), nothing)


def warehouse_assets(
    home: Home, project: Project, sources: Sequence[dg.AssetsDefinition]
) -> list[dg.AssetsDefinition]:
    """The `sources` are only read, for the lineage that the dashboard draws."""
    dimensions = stage_assets(
        "dimensions", *dbt_specs(project, "dimensions"), lambda _: build_dimensions(home)
    )
    models = [dimensions, _month_assets(home, project)]
    return [*models, _release_assets(home, project, [*sources, *models])]
