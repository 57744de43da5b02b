"""The assets that every month reads: the zone files, and dbt's dimensions."""

import dagster as dg
from dagster_duckdb import DuckDBResource

from cityflow_assets.core.checks import Outcome
from cityflow_assets.core.zones.facts import LOOKUP_FILE, SHAPES_FILE
from cityflow_assets.core.zones.lookup import read_lookup
from cityflow_assets.defs.reporting import Events, attempt, report
from cityflow_assets.defs.translator import stage_assets
from cityflow_assets.home.paths import Home
from cityflow_assets.home.stamps import sha256
from cityflow_assets.sources.zones import sync_zones
from cityflow_assets.synthetic.schematic import is_schematic
from cityflow_assets.warehouse.dimensions import build_dimensions
from cityflow_assets.warehouse.project import load_project


def _zones(home: Home) -> Outcome:
    from cityflow_assets.core.zones.shapes import read_shapes

    sync_zones(home)
    lookup, shapes = home.zones / LOOKUP_FILE, home.zones / SHAPES_FILE
    schematic = {"schematic": is_schematic(home.zones)}
    return Outcome(
        {
            "zone_lookup": {
                "rows": len(read_lookup(lookup)),
                "version": sha256(lookup),
                **schematic,
            },
            "zone_shapes": {
                "rows": len(read_shapes(shapes)),
                "version": sha256(shapes),
                **schematic,
            },
        }
    )


def dimension_assets(home: Home) -> list[dg.AssetsDefinition]:
    described = {
        "zone_lookup": "The name and borough of each of the 265 taxi zones.",
        "zone_shapes": "The outline of each zone. It places coordinates in zones, and draws the map.",
    }

    @dg.multi_asset(
        specs=[
            dg.AssetSpec(name, description=text, group_name="sources", kinds={"file"})
            for name, text in described.items()
        ],
        can_subset=True,
    )
    def zones(context: dg.AssetExecutionContext) -> Events:
        yield from report(context, attempt(context, lambda: _zones(home)))

    def dimensions(context: dg.AssetExecutionContext, duckdb: DuckDBResource) -> Events:
        yield from report(
            context, attempt(context, lambda: build_dimensions(home, duckdb.get_connection))
        )

    return [
        zones,
        stage_assets("dimensions", load_project(home), "dimensions", dimensions, "dim_zone"),
    ]
