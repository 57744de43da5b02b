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


def _model_sql(catalogue: Catalogue, table: Table) -> str:
    columns = columns_sql(catalogue, table.source, table.by, table.components)
    listed = (name if sql == name else f"{sql} as {name}" for name, sql in columns.items())
    lines = [f"-- {_NOTICE}", "select", ",\n".join(f"    {it}" for it in listed)]
    lines.append(f"from {{{{ ref('{table.source}') }}}}")
    if table.services:
        lines.append(f"where {services_sql(table)}")
    return "\n".join([*lines, "group by all", ""])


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
