"""Exact comparisons between a table and what it was summed from. Each returns what differs."""

from collections.abc import Mapping
from pathlib import Path

import duckdb

from cityflow_assets.core.sql_text import read_parquet
from cityflow_assets.warehouse.metrics.catalogue import TRIPS, Catalogue, Table
from cityflow_assets.warehouse.metrics.query import Question, answer_sql, best_source
from cityflow_assets.warehouse.metrics.rollup_sql import columns_sql, select_sql, services_sql

PUBLISHED_METRICS = "published_metrics"
"""A temporary table that `reconcile_published` leaves: each metric by service and year."""
METRIC_TOLERANCE = 1e-9
"""Components are compared exactly. A ratio of them may differ by floating-point order alone."""


def first_difference(
    db: duckdb.DuckDBPyConnection,
    sides: Mapping[str, str],
    keys: list[str],
    values: list[str],
    differ: str = "a.{0} is distinct from b.{0}",
) -> str | None:
    """Compare two relations, given by name, and describe one value on which they disagree."""
    (expected, left), (actual, right) = sides.items()
    same_key = " and ".join(f"a.{key} is not distinct from b.{key}" for key in keys)
    differs = [f"({differ.format(name)})" for name in values]
    # A key that occurs twice on the right is matched twice, so the rows are counted as well.
    [(rows, expected_rows, wrong)] = db.execute(
        f"""with _left as materialized (select *, true as _is from {left})
        select count(*), (select count(*) from _left), count(case when {" or ".join(differs)}
            or a._is is null or b._is is null then 1 end)
        from _left as a
        full join (select *, true as _is from {right}) as b on {same_key}"""
    ).fetchall()
    if not wrong and rows == expected_rows:
        return None

    def summed(side: str) -> str:
        sums = ", ".join(f"sum({name}) as {name}" for name in values)
        return f"(select {', '.join(keys)}, {sums}, count(*) as row_count from {side} group by all)"

    key = ", ".join(
        f"'{name}=' || coalesce(coalesce(a.{name}, b.{name})::varchar, 'NULL')" for name in keys
    )
    which = " ".join(
        f"when {differ.format(name)} then ['{name}', a.{name}::varchar, b.{name}::varchar]"
        for name in [*values, "row_count"]
    )
    [(at, (name, should, has))] = db.execute(
        f"""select concat_ws(', ', {key}), case {which} end as found
        from {summed(left)} as a full join {summed(right)} as b on {same_key}
        where found is not null order by 1 limit 1"""
    ).fetchall()
    return f"{name} at {at} is {has or 'NULL'} in {actual}, and {should or 'NULL'} in {expected}."


def _summed(catalogue: Catalogue, table: Table, relation: str) -> str:
    columns = columns_sql(catalogue, table.source, table.by, table.components)
    return select_sql(columns, relation, services_sql(table))


def compare_cells(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, files: Mapping[str, Path], trips: str
) -> list[str]:
    """Sum `trips` afresh to each rollup's grain, and compare every cell of the rollup's file."""
    differences = []
    for table in catalogue.rollups.values():
        source = trips if table.source == TRIPS else read_parquet([files[table.source]])
        db.execute(f"create or replace temp table expected as {_summed(catalogue, table, source)}")
        sides = {table.source: "expected", table.name: read_parquet([files[table.name]])}
        differences.append(first_difference(db, sides, table.by, table.components))
    return list(filter(None, differences))


def compare_written(db: duckdb.DuckDBPyConnection, table: Table, paths: list[Path]) -> list[str]:
    """Whether a rollup's files hold exactly the table that dbt built."""
    sides = {f"dbt's {table.name}": table.name, "its file": read_parquet(paths)}
    hashes = (f"(select (count(*), sum(hash(*columns(*)))) from {it})" for it in sides.values())
    [(is_same,)] = db.execute(f"select {' is not distinct from '.join(hashes)}").fetchall()
    return (
        []
        if is_same
        else list(filter(None, [first_difference(db, sides, table.by, table.components)]))
    )


def reconcile_published(
    db: duckdb.DuckDBPyConnection,
    catalogue: Catalogue,
    written: Mapping[str, str],
    kept_years: Mapping[str, list[int]] | None = None,
) -> list[str]:
    """Compare each published table's `written` files with its rollup, at the table's grain.

    The `kept_years` of a table were compared for an earlier release, and have not changed.
    """
    differences = []
    for table in catalogue.published.values():
        source, actual = table.source, table.name
        if kept := (kept_years or {}).get(table.name):
            source = f"(from {source} where year(month) not in {kept})"
            actual = f"(from {actual} where year not in {kept})"
        db.execute(f"create or replace temp table expected as {_summed(catalogue, table, source)}")
        db.execute(f"create or replace temp view {table.name} as from {written[table.name]}")
        sides = {table.source: "expected", f"the published {table.name}": actual}
        differences.append(first_difference(db, sides, table.by, table.components))
    return list(filter(None, differences)) or _reconcile_metrics(db, catalogue)


def _reconcile_metrics(db: duckdb.DuckDBPyConnection, catalogue: Catalogue) -> list[str]:
    """Every metric, by service and year, as the page would work it out and as the CLI would."""
    by, published = ["service", "year"], list(catalogue.published)
    names = list(catalogue.metrics)
    for name in names:
        if not best_source(catalogue, Question(names, by), name, published):
            return [f"No published table has the components of {name}."]
    sides = {"the rollups": list(catalogue.rollups), "the published files": published}
    named = dict(zip(sides, ("rollup_metrics", PUBLISHED_METRICS), strict=True))
    for side, tables in sides.items():
        answer = answer_sql(db, catalogue, Question(names, by, intervals=False), tables)
        db.execute(f"create or replace temp table {named[side]} as {answer}")
    differ = (
        "(a.{0} is null) <> (b.{0} is null) "
        f"or abs(a.{{0}} - b.{{0}}) > {METRIC_TOLERANCE} * abs(a.{{0}})"
    )
    return list(filter(None, [first_difference(db, named, by, names, differ)]))
