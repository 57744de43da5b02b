"""The results report of a release. Each of its figures comes from a query of the warehouse."""

import re
from collections.abc import Iterator
from pathlib import Path

import duckdb

from cityflow_assets.core.checks import Check
from cityflow_assets.home.release import SYNTHETIC_NOTE
from cityflow_assets.warehouse.metrics.catalogue import HEADLINES, Catalogue
from cityflow_assets.warehouse.metrics.partial import PARTIAL, find_services, with_partial_sql
from cityflow_assets.warehouse.metrics.query import Question, answer_sql

REPORT = "report.md"

_FORMATS = {"share": "{:.2%}", "trips": "{:,.0f}", "trips per day": "{:,.0f}", "usd": "${:,.2f}"}
_COUNT, _USD, _SHARE, _CHANGE = "{:,.0f}", "${:,.2f}", "{:.1%}", "{:+.1%}"

Section = tuple[str, str, str, dict[str, str]]
"""A heading, what its table shows, its query, and the format of each column that is a figure."""

_SECTIONS: list[Section] = [
    (
        "What is loaded",
        "Source rows equal kept plus quarantined rows in every month, and so do their dollars.",
        """select service, strftime(min(source_month), '%Y-%m') as "from",
        strftime(max(source_month), '%Y-%m') as "to", count(*) as months, sum(source_rows) as source_rows,
        sum(clean_rows) as kept, sum(quarantined_rows) as quarantined from mart_source_audit group by all""",
        dict.fromkeys(["source_rows", "kept", "quarantined"], _COUNT),
    ),
    (
        "What was quarantined",
        "Rows that are not a trip of their month. The quarantine table has each one whole.",
        """select service, rule, sum(quarantined_rows) as "rows", sum(total_usd) as total
        from mart_quarantine group by all""",
        {"rows": _COUNT, "total": _USD},
    ),
    (
        "Busiest pickup zones",
        "The five with most trips in each service, over all its months.",
        """select service, row_number() over (partition by service order by sum(trips) desc, zone) as rank,
        zone, dim_zone.borough, sum(trips) as trips
        from rollup_zone inner join dim_zone on zone_id = pickup_zone where zone_id < 264
        group by service, zone_id, zone, dim_zone.borough qualify rank <= 5""",
        {"trips": _COUNT},
    ),
    (
        "Lasting changes in daily trips",
        "Steps that remain after weekday, season, holidays and drift, with 95% intervals.",
        """select service, coalesce(change_date::varchar, if(days_searched > 0, 'none found',
          'too few days to look')) as change_date, relative_change as change,
          relative_change_low as low, relative_change_high as high, days_searched
        from (select service, count_if(is_searched) as days_searched from daily_decomposition group by all)
        left join changepoints using (service)""",
        dict.fromkeys(["change", "low", "high"], _CHANGE) | {"days_searched": _COUNT},
    ),
    (
        "Tips",
        "Tips over fares. The naive rate reads a trip that could not record a tip as one with none.",
        """select service, payment_type, naive_rate, observable_rate, unobservable_trips, naive_base
        from tip_finding""",
        {"naive_rate": _SHARE, "observable_rate": _SHARE, "unobservable_trips": _COUNT},
    ),
    (
        "Zones that tip differently",
        "Zones tested against like trips elsewhere, and how many pass each hurdle with every vendor.",
        """select service, payment_type, tests, significant_uncorrected, expected_by_chance,
        significant_corrected, flagged from zone_comparison_counts""",
        {"expected_by_chance": "{:.1f}"},
    ),
    (
        "Zones where the vendors' records disagree",
        "The share of trips tipped, in the ten largest such zones. This is a finding about the "
        "records, and none about the riders.",
        """select service, payment_type, zone, operator, by_vendor.trips, by_vendor.tipped_share,
          by_vendor.rest_share as elsewhere
        from (from zone_comparisons where vendors_disagree order by trips desc, zone_id limit 10)
        inner join zone_vendor_comparisons as by_vendor using (service, payment_type, zone_id)
        inner join dim_zone using (zone_id)""",
        {"trips": _COUNT, "tipped_share": _SHARE, "elsewhere": _SHARE},
    ),
    (
        "Congestion pricing",
        "The change at 2025-01-05 against the year before, and a placebo year. It claims no cause. "
        "An interval is from how much the same figure varies at other dates, if there are enough.",
        """select service, congestion_flow, metric, period, relative_change as change,
        relative_change_low as low, relative_change_high as high,
        case when low is null then 'too little history to say' when low * high <= 0
          then 'within the usual variation' else 'beyond the usual variation' end as reading
        from congestion_effects where relative_change is not null""",
        dict.fromkeys(["change", "low", "high"], _CHANGE),
    ),
    (
        "Against the TLC's report",
        "The range, over the months that both cover, of our figure over theirs less one.",
        """select service, count(*) as months, min(trips_gap) as trips_from, max(trips_gap) as trips_to,
        min(farebox_gap) as farebox_from, max(farebox_gap) as farebox_to from mart_tlc_report group by all""",
        dict.fromkeys(["trips_from", "trips_to", "farebox_from", "farebox_to"], _CHANGE),
    ),
]


def _text(value: object) -> str:
    """Names and messages come from users' files, and must not become markup."""
    return re.sub(r"[\\|<>&*`\[\]]", r"\\\g<0>", " ".join(str(value).split()))


def _headlines(db: duckdb.DuckDBPyConnection, catalogue: Catalogue) -> Section:
    names = [name for name in HEADLINES if name in catalogue.metrics]
    question = Question(names, ["service", "year"], intervals=False)
    find_services(db, catalogue, question)
    rows = with_partial_sql(catalogue, question, f"({answer_sql(db, catalogue, question)})")
    return (
        "Each year",
        "A year that is not whole says so, and a blank is a figure that the service lacks.",
        f"select service, year, {', '.join(names)}, {PARTIAL} from ({rows})",
        {name: _FORMATS.get(catalogue.metrics[name].unit, "{:,.1f}") for name in names},
    )


def _table(db: duckdb.DuckDBPyConnection, query: str, formats: dict[str, str]) -> Iterator[str]:
    result = db.sql(f"from ({query}) order by all")
    if not (rows := result.fetchall()):
        yield "There are none in the months loaded."
        return
    yield f"| {' | '.join(name.replace('_', ' ') for name in result.columns)} |"
    yield f"|{'|'.join('---:' if name in formats else '---' for name in result.columns)}|"
    for row in rows:
        cells = (
            ""
            if value is None
            else formats[name].format(value)
            if name in formats
            else _text(value)
            for name, value in zip(result.columns, row, strict=True)
        )
        yield f"| {' | '.join(cells).replace('$-', '-$')} |"


def write_report(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, warnings: list[Check], path: Path
) -> None:
    [(synthetic, citation)] = db.execute(
        "select is_synthetic, citation from release_info"
    ).fetchall()
    lines = [
        "# Results",
        "",
        SYNTHETIC_NOTE if synthetic else "Real data, from the publishers' monthly files.",
        "",
        f"Cite as: {citation}",
    ]
    lines += [f"\n**Warning.** {_text(it.message)}" for it in warnings if not it.passed]
    for heading, about, query, formats in (_SECTIONS[0], _headlines(db, catalogue), *_SECTIONS[1:]):
        lines += ["", f"## {heading}", "", about, "", *_table(db, query, formats)]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
