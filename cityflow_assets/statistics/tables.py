"""The statistics tables: what each holds, what it reads, and how it gets into the warehouse."""

from dataclasses import dataclass

import duckdb

from cityflow_assets.metrics.catalogue import Catalogue


@dataclass(frozen=True)
class StatisticsTable:
    name: str
    description: str
    reads: list[str]
    columns: dict[str, tuple[str, str]]
    """Each column's type and description."""


TABLES: list[StatisticsTable] = []


def build_statistics(db: duckdb.DuckDBPyConnection, catalogue: Catalogue) -> None:
    """Create each of `TABLES` in a database that has the rollups, dimensions and marts."""
