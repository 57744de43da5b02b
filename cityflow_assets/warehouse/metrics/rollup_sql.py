"""SQL that sums components by dimensions, from `fct_trip` or from any table that has them."""

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.sql_text import literal
from cityflow_assets.warehouse.metrics.catalogue import (
    FILE,
    TRIPS,
    Catalogue,
    Component,
    Dimension,
    Table,
)


def _lower_edge(dimension: Dimension) -> str:
    is_whole = all(isinstance(width, int) for width in dimension.bins.values())

    def edge(start: float, width: float) -> str:
        value = dimension.sql if is_whole else f"{dimension.sql}::double"
        above, base = (f"({value} - {start})", f"{start} + ") if start else (value, "")
        if is_whole:
            return f"{base}{above} // {width} * {width}"
        return f"({base}floor({above} / {width}) * {width})::float"

    cases = (
        f"when {dimension.sql} >= {start} then {edge(start, width)}"
        for start, width in sorted(dimension.bins.items(), reverse=True)
    )
    return f"case {' '.join(cases)} end"


def bin_width(dimension: Dimension) -> str:
    """The width of the bin whose lower edge is in the dimension's column."""
    cases = (
        f"when {dimension.name} >= {start} then {width}"
        for start, width in sorted(dimension.bins.items(), reverse=True)
    )
    return f"case {' '.join(cases)} end"


def _with_column_replaced(sql: str, column: str, replacement: str) -> str:
    """The rest keeps its author's spelling, since the page's older engine runs it too."""
    import sqlglot  # It takes longer to import than most questions do.

    try:
        found = sqlglot.parse_one(sql, dialect="duckdb").find_all(sqlglot.exp.Column)
    except sqlglot.errors.SqlglotError:
        raise CityflowError(f"{FILE} has SQL that cannot be read: {sql}") from None
    places = [it.this.meta for it in found if it.name.lower() == column]
    for place in sorted(places, key=lambda it: -it["start"]):
        sql = sql[: place["start"]] + replacement + sql[place["end"] + 1 :]
    return sql


def dimension_sql(catalogue: Catalogue, source: str, name: str) -> str:
    dimension = catalogue.dimensions[name]
    if name in catalogue.keys_of(source):
        return name
    if not dimension.of:
        return _lower_edge(dimension) if dimension.bins else dimension.sql
    sql = dimension.sql
    for parent in dimension.of:
        if (found := dimension_sql(catalogue, source, parent)) != parent:
            sql = _with_column_replaced(
                sql, parent, found if found.isidentifier() else f"({found})"
            )
    return sql


def component_type(catalogue: Catalogue, name: str) -> str:
    component = catalogue.components[name]
    decimals = catalogue.components[component.of or name].decimals
    return f"decimal(18, {decimals})" if decimals else "bigint"


def _over_trips(component: Component, *narrowed: str) -> str:
    value = component.count or component.sum
    if condition := " and ".join(f"({where})" for where in (component.where, *narrowed) if where):
        # DuckDB runs a CASE inside an aggregate faster than count_if, and twice as fast as a FILTER.
        value = f"case when {condition} then {1 if value == '*' else value} end"
    return f"{'count' if component.count else 'sum'}({value})"


def component_sql(catalogue: Catalogue, source: str, name: str) -> str:
    """The aggregate. A count of no trips is 0, and a sum of no values is NULL."""
    component = catalogue.components[name]
    paid = f"payment_type in ({', '.join(map(literal, component.payment_types))})"
    base = catalogue.components[component.of or name]
    if source == TRIPS:
        total = _over_trips(base, paid) if component.of else _over_trips(component)
    elif name in catalogue.table(source).components:
        total = f"sum({name})"
    else:
        total = f"sum(case when {paid} then {base.name}{' else 0' if base.count else ''} end)"
    return f"{total}::{component_type(catalogue, name)}"


def columns_sql(
    catalogue: Catalogue, source: str, by: list[str], components: list[str]
) -> dict[str, str]:
    return {name: dimension_sql(catalogue, source, name) for name in by} | {
        name: component_sql(catalogue, source, name) for name in components
    }


def services_sql(table: Table) -> str:
    return f"service in ({', '.join(map(literal, table.services))})" if table.services else "true"


def select_sql(columns: dict[str, str], relation: str, where: str = "true") -> str:
    listed = ", ".join(f"{sql} as {name}" for name, sql in columns.items())
    return f"select {listed} from {relation} where {where} group by all"


def dimensions_sql(catalogue: Catalogue, source: str) -> dict[str, str]:
    """Every dimension that a source can be grouped by."""
    names = [name for name in catalogue.dimensions if catalogue.has_dimension(source, name)]
    return columns_sql(catalogue, source, names, [])
