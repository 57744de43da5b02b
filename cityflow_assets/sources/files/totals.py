"""A source file's rows and cents, as DuckDB counts them."""

from collections.abc import Mapping

import duckdb

from cityflow_assets.core.services import SERVICES
from cityflow_assets.core.sql_text import identifier
from cityflow_assets.home.receipts import Tally
from cityflow_assets.sources.files.columns import TOTAL_PARTS
from cityflow_assets.sources.files.layouts import Match

LARGEST = 2_000_000_000
"""Measurements are stored as 32-bit integers. Wilder values are held at this, and so flagged."""


def summed_total(fields: Mapping[str, str], kind: str) -> list[str]:
    """The fields, fare first, that add up to the total of a for-hire file. Taxis state theirs."""
    if kind == "taxi" or "total" in fields or "fare" not in fields:
        return []
    return [part for part in TOTAL_PARTS if part in fields]


def _cents(dollars: str) -> str:
    held = f"case when not isnan({dollars}) then sign({dollars}) * {LARGEST} end"
    cents = f"round({dollars} * 100)::integer"
    return f"sum(case when abs({dollars}) < {LARGEST // 100} then {cents} else {held} end)"


def count_source(db: duckdb.DuckDBPyConnection, source: str, match: Match) -> Tally:
    def amount(field: str) -> str:
        column = identifier(match.fields[field]) if field in match.fields else "null"
        return f"try_cast({column} as double)"

    total = amount("total")
    if parts := summed_total(match.fields, SERVICES[match.service].kind):
        fare, *rest = map(amount, parts)
        # Most rows have every item, and need none of them looked at.
        known = " + ".join([fare, *(f"coalesce(nullif({it}, 'nan'::double), 0)" for it in rest)])
        total = f"coalesce(nullif({' + '.join([fare, *rest])}, 'nan'::double), {known})"
    amounts = f"select {total} as total, {amount('fare')} as fare from {source}"
    # Parquet statistics leave NaN out, and DuckDB would conclude from them that there is none.
    db.execute("set disabled_optimizers = 'statistics_propagation'")
    query = f"select count(*), {_cents('total')}, {_cents('fare')} from ({amounts})"
    [counted] = db.execute(query).fetchall()
    db.execute("reset disabled_optimizers")
    return tally(*counted)


def tally(rows: int, total: int | None, fare: int | None) -> Tally:
    return Tally(rows=rows, total_cents=total or 0, fare_cents=fare or 0)
