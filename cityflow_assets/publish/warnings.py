"""Checks that do not stop a release, but say that the data may not be what it should."""

import duckdb

from cityflow_assets.core.checks import Check

MAX_LAG_DAYS = 130
"""The TLC usually publishes in 7 to 8 weeks, so the newest month is at most about 90 days old."""
MIN_VOLUME_RATIO = 0.6
MAX_REPORT_GAP = 0.05

NOT_APPLICABLE = "Nothing to compare."
"""The page knows a check that had no rows to look at by this opening."""

_LABEL = "service || ' ' || strftime(source_month, '%Y-%m')"

WARNINGS = {
    "no_month_is_missing_or_failed": (
        "Every month from a service's first to its last is loaded, and none failed.",
        "mart_source_freshness",
        f"""select {_LABEL} || case when failure is null then ' is missing' else ' failed' end
        from mart_source_freshness where not is_loaded or failure is not null""",
    ),
    "no_service_is_late": (
        f"Each service's newest real month ended at most {MAX_LAG_DAYS} days ago.",
        "mart_source_freshness",
        f"""select {_LABEL} || ' is the newest month, and ended ' || lag_days || ' days ago'
        from mart_source_freshness inner join mart_source_audit using (service, source_month)
        where lag_days > {MAX_LAG_DAYS} and not is_synthetic""",
    ),
    "no_month_is_oddly_small": (
        f"Each month has at least {MIN_VOLUME_RATIO:.0%} of the daily trips of the months before.",
        "mart_source_freshness",
        f"""select {_LABEL} || ' has ' || round(100 * volume_ratio)::int || '% of the usual trips'
        from mart_source_freshness where volume_ratio < {MIN_VOLUME_RATIO}""",
    ),
    "figures_agree_with_tlc_report": (
        f"Trips and farebox per day are within {MAX_REPORT_GAP:.0%} of the TLC's report, if one is given.",
        "mart_tlc_report",
        f"""select {_LABEL} || printf(' is %+.1f%% from the TLC''s report in %s', 100 * gap, figure)
        from (unpivot mart_tlc_report on trips_gap as trips, farebox_gap as farebox
            into name figure value gap)
        where abs(gap) > {MAX_REPORT_GAP}
        union all select problem from receipts.tlc_report where problem is not null""",
    ),
    "every_source_column_is_known": (
        "No file has a column that its layout lacks. Such a column is not loaded.",
        "mart_source_audit",
        f"""select {_LABEL} || ' has the unknown column ' || unnest(unknown_columns)
        from mart_source_audit""",
    ),
}
"""By name: what should hold, the mart that says so, and a query of sentences on what does not."""


def check_warnings(db: duckdb.DuckDBPyConnection) -> list[Check]:
    checks = []
    for name, (expected, mart, query) in WARNINGS.items():
        found = [row[0] for row in db.execute(f"{query} order by 1").fetchall()]
        more = f"; and {len(found) - 4} more" if len(found) > 4 else ""
        message = f"{'; '.join(found[:4])}{more}." if found else expected
        if not found and not db.execute(f"from {mart} limit 1").fetchall():
            message = f"{NOT_APPLICABLE} {expected}"
        checks.append(Check(name, not found, message, {"found": len(found)}))
    return checks
