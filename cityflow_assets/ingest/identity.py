"""Source = clean + quarantined. Polars wrote the files, so DuckDB counts both sides."""

from pathlib import Path

import duckdb

from cityflow_assets.checks import Check
from cityflow_assets.home.receipts import Audit, Build, Tally
from cityflow_assets.ingest.layouts import Match
from cityflow_assets.ingest.normalise import LARGEST, summed_total
from cityflow_assets.ingest.rules import MAX_QUARANTINED_SHARE, MAX_RESTATEMENT_LOSS
from cityflow_assets.services import SERVICES
from cityflow_assets.sqltext import file_literal, identifier, read_parquet

IDENTITY = "source_equals_clean_plus_quarantine"
PLAUSIBLE = "file_is_mostly_this_months_trips"
RESTATEMENT = "restatement_keeps_its_rows"


def _cents(dollars: str) -> str:
    held = f"case when not isnan({dollars}) then sign({dollars}) * {LARGEST} end"
    cents = f"round({dollars} * 100)::integer"
    return f"sum(case when abs({dollars}) < {LARGEST // 100} then {cents} else {held} end)"


def count_source(db: duckdb.DuckDBPyConnection, source: str, match: Match) -> Tally:
    def amount(field: str) -> str:
        column = identifier(match.fields[field]) if field in match.fields else "null"
        return f"try_cast({column} as double)"

    total = amount("total")
    if parts := summed_total(match.fields, SERVICES[match.layout.service].kind):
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
    return _tally(*counted)


def _tally(rows: int, total: int | None, fare: int | None) -> Tally:
    return Tally(rows=rows, total_cents=total or 0, fare_cents=fare or 0)


def recount(
    db: duckdb.DuckDBPyConnection, source: str, match: Match, files: dict[str, Path]
) -> Audit:
    """`source` is SQL that reads the source file itself."""
    nulls = db.execute(
        f"""select path_in_schema, sum(stats_null_count)
        from parquet_metadata({file_literal(files["trips"])}) group by all order by min(column_id)"""
    ).fetchall()
    nothing = "select null::integer as total_cents, null::integer as fare_cents where false"

    def tallies(name: str, by: str = "''") -> dict[str, Tally]:
        rows = f"from {read_parquet([files[name]])} union all by name {nothing}"
        query = f"""select name, count(*), sum(total_cents), sum(fare_cents)
            from (select {by} as name, total_cents, fare_cents from ({rows})) group by all order by all"""
        return {row[0]: _tally(*row[1:]) for row in db.execute(query).fetchall()}

    return Audit(
        source=count_source(db, source, match),
        clean=tallies("trips").get("", Tally()),
        withheld=tallies("flagged").get("", Tally()),
        quarantined=tallies("quarantine", "rule"),
        flags=tallies("flagged", "unnest(flags)"),
        nulls=dict(nulls),
    )


def check_identity(audit: Audit) -> Check:
    figures: dict[str, int | float | str] = {}
    wrong = []
    for measure in Tally.model_fields:
        source = getattr(audit.source, measure)
        parts = {
            "clean": getattr(audit.clean, measure),
            "quarantined": sum(getattr(tally, measure) for tally in audit.quarantined.values()),
        }
        if measure != "rows":
            parts["withheld"] = getattr(audit.withheld, measure)
        figures |= {f"{side}_{measure}": n for side, n in {"source": source, **parts}.items()}
        if source != sum(parts.values()):
            written = " + ".join(f"{n:,} {side}" for side, n in parts.items())
            wrong.append(f"The source has {source:,} {measure}, and the lake {written}.")
    message = " ".join(wrong) or "Every row and every cent of the source is accounted for."
    return Check(IDENTITY, not wrong, message, figures)


def check_plausible(audit: Audit, file: str) -> Check:
    if not audit.source.rows:
        return Check(PLAUSIBLE, False, f"{file} has no rows.")
    share = audit.quarantined_rows / audit.source.rows
    message = f"{share:.1%} of the rows of {file} are quarantined"
    if share > MAX_QUARANTINED_SHARE:
        rule = max(audit.quarantined, key=lambda name: audit.quarantined[name].rows)
        message += f", most as {rule}, so it is probably the wrong file"
    figures: dict[str, int | float | str] = {"share": share, "limit": MAX_QUARANTINED_SHARE}
    return Check(PLAUSIBLE, share <= MAX_QUARANTINED_SHARE, f"{message}.", figures)


def check_restatement(audit: Audit, previous: Build | None, forced: bool) -> Check:
    if previous is None:
        return Check(RESTATEMENT, True, "This is the month's first version.")
    before, after = previous.audit.clean.rows, audit.clean.rows
    shrinks = after < before * (1 - MAX_RESTATEMENT_LOSS)
    message = f"The new version has {after:,} trips, and the one held has {before:,}"
    if shrinks and not forced:
        message += ": build with --force to accept the loss"
    return Check(
        RESTATEMENT, forced or not shrinks, f"{message}.", {"before": before, "after": after}
    )
