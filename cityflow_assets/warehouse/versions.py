"""Names for the logic that built a thing, so that it is rebuilt when that logic changes."""

from functools import cache
from importlib.resources import files
from pathlib import Path

from cityflow_assets.core.services import SERVICES
from cityflow_assets.core.zones import facts
from cityflow_assets.home.paths import Home
from cityflow_assets.home.stamps import digest, sha256
from cityflow_assets.warehouse.metrics.catalogue import load_catalogue
from cityflow_assets.warehouse.metrics.rollup_sql import columns_sql

PROJECT = Path(str(files("cityflow_dbt")))

DBT_VARS = {
    "airport_zones": list(facts.AIRPORT_ZONES),
    "congestion_zones": list(facts.CONGESTION_ZONES),
    "congestion_edge_zones": list(facts.CONGESTION_EDGE_ZONES),
}


@cache
def tree_version(root: Path, *patterns: str) -> str:
    paths = sorted(path for pattern in patterns for path in root.glob(pattern) if path.is_file())
    return digest([(str(path.relative_to(root)), sha256(path)) for path in paths])


def _zones_version(home: Home) -> str:
    lookup = home.zones / facts.LOOKUP_FILE
    return digest(lookup.exists() and sha256(lookup), DBT_VARS)


def dimensions_version(home: Home) -> str:
    return digest(_zones_version(home), SERVICES, tree_version(PROJECT, "models/dimensions/*.sql"))


def model_version(home: Home) -> str:
    """Changes with anything that a rollup's values depend on, and not with a description."""
    catalogue = load_catalogue(home)
    rollups = [
        (
            table.name,
            table.source,
            table.services,
            columns_sql(catalogue, table.source, table.by, table.components),
        )
        for table in catalogue.rollups.values()
    ]
    models = (f"models/{folder}/*.sql" for folder in ("staging", "facts", "rollups"))
    sql = tree_version(PROJECT, "macros/*.sql", "models/dimensions/dim_zone*.sql", *models)
    return digest(_zones_version(home), rollups, sql)
