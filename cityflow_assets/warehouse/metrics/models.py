"""The dbt models that follow from metrics.yml: one SQL file for each rollup, and their YAML."""

from pathlib import Path
from typing import Any

import yaml

from cityflow_assets.warehouse.metrics.catalogue import Catalogue, Table
from cityflow_assets.warehouse.metrics.rollup_sql import columns_sql, component_type, services_sql

_NOTICE = "Generated from metrics.yml by `make generated`."


def describe_columns(catalogue: Catalogue, table: Table) -> list[dict[str, Any]]:
    """As dbt's YAML gives columns."""
    types = {name: catalogue.dimensions[name].type for name in table.by}
    types |= {name: component_type(catalogue, name) for name in table.components}
    known = catalogue.components | catalogue.dimensions
    return [
        {"name": name, "data_type": kind, "description": known[name].description}
        for name, kind in types.items()
    ]


def _select(columns: dict[str, str], indent: str = "") -> list[str]:
    listed = (name if sql == name else f"{sql} as {name}" for name, sql in columns.items())
    return [f"{indent}select", ",\n".join(f"{indent}    {it}" for it in listed)]


def _model_sql(catalogue: Catalogue, table: Table) -> str:
    columns = columns_sql(catalogue, table.source, table.by, table.components)
    named = {sql: name for name, sql in columns.items()}
    # A zone's borough is looked up once for each sum, since every key slows each trip's grouping.
    boroughs = {
        named[f"{end}_borough"]: f"zones.boroughs[sums.{named[f'{end}_zone_id']}]"
        for end in ("pickup", "dropoff")
        if named.keys() >= {f"{end}_borough", f"{end}_zone_id"}
    }
    indent = "    " * bool(boroughs)
    lines = _select({name: sql for name, sql in columns.items() if name not in boroughs}, indent)
    lines.append(f"{indent}from {{{{ ref('{table.source}') }}}}")
    lines += [f"{indent}where {services_sql(table)}"] * bool(table.services)
    lines.append(f"{indent}group by all")
    if boroughs:
        outer = _select({name: boroughs.get(name, name) for name in columns})
        lines = ["with sums as (", *lines, ")", "", *outer]
        lines += ["from sums", "cross join {{ ref('dim_zone_lists') }} as zones"]
    return "\n".join([f"-- {_NOTICE}", *lines, ""])


def write_models(catalogue: Catalogue, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("*.sql"):
        stale.unlink()
    described = []
    for name, table in catalogue.rollups.items():
        (folder / f"{name}.sql").write_text(_model_sql(catalogue, table), encoding="utf-8")
        columns = describe_columns(catalogue, table)
        described.append({"name": name, "description": table.description, "columns": columns})
    listed = yaml.safe_dump(
        {"models": described}, sort_keys=False, default_flow_style=None, width=200
    )
    (folder / "rollups.yml").write_text(f"# {_NOTICE}\n{listed}", encoding="utf-8")
