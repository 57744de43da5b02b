"""The statistics tables: what each holds, what it reads, and how it gets into the warehouse."""

from dataclasses import dataclass

import duckdb
import numpy as np
import pyarrow as pa

from cityflow_assets.core.sql_text import comments_sql
from cityflow_assets.statistics import congestion, tips, vendor_tests
from cityflow_assets.statistics.days import Columns, loaded_days, read_calendar
from cityflow_assets.statistics.decomposition import decompose_services
from cityflow_assets.statistics.zones import compare_zones
from cityflow_assets.warehouse.metrics.catalogue import Catalogue


@dataclass(frozen=True)
class StatisticsTable:
    name: str
    description: str
    reads: list[str]
    columns: dict[str, tuple[str, str]]
    """Each column's type and description."""


_SERVICE = {"service": ("varchar", "Kind of trip.")}
_CHANNEL = {"payment_type": ("varchar", "The payment channel: card, flex, not_recorded or app.")}


def _bounded(name: str, description: str) -> dict[str, tuple[str, str]]:
    return {
        name: ("double", description),
        f"{name}_low": ("double", f"Lower end of the 95% interval of {name}."),
        f"{name}_high": ("double", f"Upper end of the 95% interval of {name}."),
    }


TABLES = [
    StatisticsTable(
        "daily_decomposition",
        "Each day from a service's first month to its last, with its trips as a trend times four "
        "factors. A gap has no trend or factors, and nor has a service with under four weeks.",
        ["rollup_day", "mart_days", "dim_date"],
        {
            **_SERVICE,
            "date": ("date", "Day of the pickup in New York."),
            "trips": ("bigint", "Trips that day. NULL on a day that no loaded file covers."),
            "trend_trips": ("double", "The smooth level. It breaks at a changepoint or a gap."),
            "adjusted_trips": ("double", "Trips over the weekly, yearly and holiday factors."),
            "weekly_factor": ("double", "The weekday's effect: 1.1 is 10% above the trend."),
            "yearly_factor": ("double", "The season's effect. NULL with under two years of days."),
            "holiday_factor": ("double", "A holiday's effect, or 1 where none is known."),
            "residual_factor": ("double", "What the trend and the other factors leave."),
            "holiday_name": ("varchar", "The federal holiday on that day, if any."),
            "gap_reason": (
                "varchar",
                "Why the day is left out: 'not_loaded', or 'no_trips' in a loaded month. Else NULL.",
            ),
            "is_searched": ("boolean", "Whether there are enough days to look for a change here."),
        },
    ),
    StatisticsTable(
        "changepoints",
        "Abrupt, lasting changes in a service's daily trips, after weekday, season, holidays and drift.",
        ["daily_decomposition"],
        {
            **_SERVICE,
            "change_date": ("date", "The first day at the new level."),
            **_bounded("relative_change", "The size of the step: 0.12 is a rise of 12%."),
            "trips_before": ("double", "Adjusted trips per day just before the step."),
            "trips_after": ("double", "Adjusted trips per day just after it."),
            "is_season_removed": (
                "boolean",
                "False with under two years of days, when the step may be one that comes every year.",
            ),
        },
    ),
    StatisticsTable(
        "zone_vendor_comparisons",
        "A test of each pickup zone's tipped share in one vendor's records, against that vendor's "
        "other trips of the same channel, rate code and day. Too few trips or weeks give no row.",
        ["rollup_zone_day"],
        {
            **_SERVICE,
            **_CHANNEL,
            "zone_id": ("smallint", "The pickup zone."),
            "operator": ("varchar", "The meter vendor, or the company that dispatched the rides."),
            "trips": ("bigint", "The vendor's trips there that had others to be compared with."),
            "tipped_share": ("double", "The share of them with any tip."),
            "rest_share": ("double", "That share among the trips that they are compared with."),
            **_bounded("difference", "tipped_share less rest_share: 0.02 is two points."),
            "estimate": ("double", "The difference, shrunk towards zero the less certain it is."),
            "p_value": ("double", "Two-sided, for no difference, allowing for overdispersion."),
        },
    ),
    StatisticsTable(
        "zone_comparisons",
        "What the vendors agree on about each pickup zone's tipped share. A zone has a row if two "
        "vendors were tested there, or the only one that its service has.",
        ["zone_vendor_comparisons"],
        {
            **_SERVICE,
            **_CHANNEL,
            "zone_id": ("smallint", "The pickup zone."),
            "trips": ("bigint", "The zone's trips on which a rider could record a tip."),
            "tipped_share": ("double", "The share of them with any tip."),
            "rest_share": ("double", "That share among like trips in the other zones."),
            "difference": ("double", "tipped_share less rest_share. It may be one vendor's doing."),
            "difference_low": ("double", "The lowest end of any vendor's 95% interval."),
            "difference_high": ("double", "The highest end of any vendor's 95% interval."),
            "estimate": ("double", "The figure to quote: the difference that all vendors support."),
            "p_value": ("double", "The largest of the vendors', or 1 if their signs differ."),
            "q_value": ("double", "The Benjamini-Hochberg adjustment of p_value over all rows."),
            "is_flagged": (
                "boolean",
                "Whether q_value is at most 0.05 and the estimate is large enough to report.",
            ),
            "vendors": ("smallint", "How many vendors were tested there."),
            "vendors_disagree": (
                "boolean",
                "Whether two vendors' intervals are 20 points apart: a finding about the records.",
            ),
        },
    ),
    StatisticsTable(
        "zone_comparison_counts",
        "How many zone comparisons pass each hurdle, by service and channel. The counts add up.",
        ["zone_comparisons"],
        {
            **_SERVICE,
            **_CHANNEL,
            "tests": ("bigint", "Zones tested."),
            "significant_uncorrected": ("bigint", "Tests with a p_value of at most 0.05."),
            "expected_by_chance": ("double", "At most how many would be, if no zone differed."),
            "significant_corrected": ("bigint", "Tests with a q_value of at most 0.05."),
            "flagged": ("bigint", "Those of them whose estimate is at least smallest_effect."),
            "smallest_effect": ("double", "The least difference in share that is reported."),
            "disagreements": ("bigint", "Zones on which the vendors disagree."),
        },
    ),
    StatisticsTable(
        "tip_finding",
        "Tips over fares as a naive query gives it, against the rate among trips that could record "
        "a tip. A card row's naive base adds the cash trips, and other channels stand alone.",
        ["rollup_day"],
        {
            **_SERVICE,
            "payment_type": (
                "varchar",
                "card, flex, not_recorded or app, or 'all' for every trip of the service.",
            ),
            "trips": ("bigint", "Trips in the naive base, which all have a known fare."),
            "observable_trips": ("bigint", "Those that could record a tip."),
            "unobservable_trips": (
                "bigint",
                "Those that could not, which the naive rate reads as 0.",
            ),
            **_bounded("naive_rate", "Recorded tips over the fares of the whole naive base."),
            **_bounded(
                "observable_rate",
                "Recorded tips over the fares of trips that could record one. NULL for 'all', "
                "since channels tip too differently to pool.",
            ),
            "gap": ("double", "observable_rate less naive_rate: 0.05 is five points of fare."),
            "understatement": ("double", "The gap as a share of observable_rate."),
            "naive_base": ("varchar", "The fares that the naive rate divides by, in words."),
        },
    ),
    StatisticsTable(
        "congestion_effects",
        "How trips and speed changed from before 2025-01-05 to after it, against the same change a "
        "year earlier. It describes, and claims no cause. A row with no estimate gives the reason.",
        ["rollup_hour", "mart_days", "dim_date"],
        {
            **_SERVICE,
            "congestion_flow": ("varchar", "within, into, out_of or away from the zone."),
            "metric": ("varchar", "trips_per_day or mean_speed_mph."),
            "period": ("varchar", "'pricing', or 'placebo' for the same sum a year earlier."),
            "start_date": ("date", "The first day after: 2025-01-05, or 52 weeks before that."),
            "weeks_before": ("smallint", "Weeks compared before start_date."),
            "weeks_after": ("smallint", "Weeks compared from start_date on."),
            "value_before": ("double", "The metric in the weeks before."),
            "value_after": ("double", "The metric in the weeks after."),
            "prior_value_before": ("double", "value_before, 52 weeks earlier."),
            "prior_value_after": ("double", "value_after, 52 weeks earlier."),
            **_bounded(
                "relative_change",
                "After over before, divided by the same ratio a year earlier, less 1.",
            ),
            **_bounded(
                "change_against_away",
                "relative_change net of the away flow's, which removes what the whole city shared.",
            ),
            "absent_reason": ("varchar", "A sentence on why there is no estimate, or NULL."),
            "placebos": ("smallint", "The other dates tried. With under 78 there is no interval."),
        },
    ),
]


def _insert(db: duckdb.DuckDBPyConnection, name: str, parts: list[Columns]) -> None:
    batches = []
    for part in parts:
        columns = np.broadcast_arrays(*map(np.atleast_1d, part.values()))
        batches.append(pa.table([pa.array(it, from_pandas=True) for it in columns], list(part)))
    db.register("found", pa.concat_tables(batches, promote_options="default"))
    db.execute(f"insert into {name} by name from found")
    db.unregister("found")


def build_statistics(db: duckdb.DuckDBPyConnection, catalogue: Catalogue) -> None:
    """Create each of `TABLES` in a database that has the rollups, dimensions and marts.

    A table stays empty if a home's own metrics.yml has dropped something that it reads.
    """

    def has(rollup: str, by: list[str], components: list[str]) -> bool:
        table = catalogue.rollups.get(rollup)
        return table is not None and {"date", *by, *components} <= {*table.by, *table.components}

    for table in TABLES:
        columns = (f"{name} {kind}" for name, (kind, _) in table.columns.items())
        described = {name: text for name, (_, text) in table.columns.items()}
        db.execute(f"create table {table.name} ({', '.join(columns)})")
        db.execute(comments_sql("table", table.name, table.description, described))
    calendar, loaded = read_calendar(db), loaded_days(db)
    found: list[tuple[str, Columns]] = []
    if has("rollup_day", [], ["trips"]):
        found += decompose_services(db, calendar, loaded)
    alike = ["payment_type", "operator", "rate_code", "pickup_zone"]
    if has("rollup_zone_day", alike, vendor_tests.COMPONENTS):
        found += compare_zones(db)
    if has("rollup_hour", ["congestion_flow"], congestion.COMPONENTS):
        found += congestion.compare_flows(db, calendar, loaded)
    if has("rollup_day", ["payment_type"], tips.COMPONENTS):
        tips.add_tip_finding(db, catalogue)
    for name in dict(found):
        _insert(db, name, [part for table, part in found if table == name])
