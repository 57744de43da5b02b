"""Fills in the UI's column types, which only a built warehouse knows."""

from collections.abc import Sequence

import dagster as dg
import duckdb

from cityflow_assets.core.engine import open_database
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import CATALOG

_SCHEMA = "dagster/column_schema"


def with_column_types(
    home: Home, assets: Sequence[dg.AssetsDefinition]
) -> Sequence[dg.AssetsDefinition]:
    try:
        with open_database(home.current / CATALOG) as db:
            found = db.execute(
                """select table_name, column_name, lower(data_type) from duckdb_columns()
                where schema_name = 'main' and not internal"""
            ).fetchall()
    except duckdb.Error:  # There is no release yet, or a damaged one that a run must replace.
        return assets
    types = {(table, column): kind for table, column, kind in found}

    def typed(spec: dg.AssetSpec) -> dg.AssetSpec:
        if _SCHEMA not in spec.metadata:
            return spec
        columns = [
            dg.TableColumn(
                it.name, types.get((spec.key.path[-1], it.name), it.type), it.description
            )
            for it in spec.metadata[_SCHEMA].columns
        ]
        return spec.merge_attributes(metadata={_SCHEMA: dg.TableSchema(columns)})

    return [it.map_asset_specs(typed) for it in assets]
