"""A result as a Polars frame, in the types that arithmetic gets right there and in pandas."""

import polars as pl
from duckdb.sqltypes import DuckDBPyType

from cityflow_assets.core.engine import Result
from cityflow_assets.core.sql_text import identifier

# A narrow integer overflows without a word, and a quotient of decimals keeps only their places.
_INTEGERS = {"hugeint", "uhugeint", "tinyint", "smallint", "integer"}
_INTEGERS |= {"utinyint", "usmallint", "uinteger"}


def _plain(column: str, kind: DuckDBPyType) -> str:
    if kind.id in _INTEGERS or (kind.id == "decimal" and dict(kind.children)["scale"] == 0):
        return f"{column}::bigint"
    if kind.id in ("decimal", "float"):
        return f"{column}::double"
    if kind.id == "list":
        return f"list_transform({column}, lambda item: {_plain('item', kind.child)})"
    return f"epoch_us({column})" if kind.id == "interval" else column


def to_frame(result: Result) -> pl.DataFrame:
    # A query of the rows numbers the names that repeat.
    rows = result.db.register("given", result.rows).sql("from given")
    assert rows is not None
    columns = (
        f"{_plain(f'#{position}', kind)} as {identifier(name)}"
        for position, (name, kind) in enumerate(zip(rows.columns, rows.types, strict=True), 1)
    )
    frame = pl.DataFrame(rows.project(", ".join(columns)))
    intervals = [at for at, kind in enumerate(rows.types) if kind.id == "interval"]
    return frame.with_columns(pl.nth(intervals).cast(pl.Duration("us")))
