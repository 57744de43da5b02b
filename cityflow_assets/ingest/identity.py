"""Source = clean + quarantined. Polars wrote the files, so DuckDB counts both sides."""

from collections.abc import Collection
from pathlib import Path

import duckdb

from cityflow_assets.core.checks import Check
from cityflow_assets.core.sql_text import file_literal, read_parquet
from cityflow_assets.home.receipts import Audit, Tally
from cityflow_assets.ingest.rules import MAX_QUARANTINED_SHARE, MAX_RESTATEMENT_LOSS
from cityflow_assets.sources.files.totals import tally

IDENTITY = "source_equals_clean_plus_quarantine"
PLAUSIBLE = "file_is_mostly_this_months_trips"
RESTATEMENT = "restatement_keeps_its_rows"


def recount(
    db: duckdb.DuckDBPyConnection, source: Tally, files: dict[str, Path], filled: Collection[str]
) -> Audit:
    """`filled` are the lake columns that the source has."""
    nulls = db.execute(
        f"""select path_in_schema, sum(stats_null_count)
        from parquet_metadata({file_literal(files["trips"])}) group by all order by min(column_id)"""
    ).fetchall()

    def tallies(name: str, by: str = "''") -> dict[str, Tally]:
        amount = "(sum({}_usd) * 100)::bigint" if name == "trips" else "sum({}_cents)"
        query = f"""select name, count(*), {amount.format("total")}, {amount.format("fare")}
            from (select {by} as name, * from {read_parquet([files[name]])}) group by all order by all"""
        return {row[0]: tally(*row[1:]) for row in db.execute(query).fetchall()}

    return Audit(
        source=source,
        clean=tallies("trips").get("", Tally()),
        withheld=tallies("flagged").get("", Tally()),
        quarantined=tallies("quarantine", "rule"),
        flags=tallies("flagged", "unnest(flags)"),
        nulls={"service": 0, "source_month": 0}
        | {name: count for name, count in nulls if name in filled},
    )


def check_identity(audit: Audit) -> Check:
    figures: dict[str, int | float | str] = {}
    wrong = []
    for measure in Tally.model_fields:
        source = getattr(audit.source, measure)
        parts = {
            "clean": getattr(audit.clean, measure),
            "quarantined": sum(getattr(it, measure) for it in audit.quarantined.values()),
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


def check_restatement(audit: Audit, previous: Tally | None, forced: bool) -> Check:
    if previous is None:
        return Check(RESTATEMENT, True, "This is the month's first version.")
    before, after = previous.rows, audit.clean.rows
    shrinks = after < before * (1 - MAX_RESTATEMENT_LOSS)
    message = f"The new version has {after:,} trips, and the one held has {before:,}"
    if shrinks and not forced:
        message += ": build with --force, or run with force: true, to accept the loss"
    return Check(
        RESTATEMENT, forced or not shrinks, f"{message}.", {"before": before, "after": after}
    )
