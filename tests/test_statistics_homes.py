"""The statistics of built homes, against what the generator planted and against the real trips."""

import numpy as np
import pytest
import simulations
from statsmodels.stats.multitest import multipletests
from support import query

from cityflow_assets.statistics.tables import TABLES
from cityflow_assets.synthetic.truth import (
    CONGESTION_EFFECT,
    STEP_CHANGE,
    TIP_RATES,
    TIPPED_SHARE_EFFECTS,
    VENDOR_ARTEFACT_ZONE,
)
from cityflow_assets.warehouse.reading import open_warehouse


@pytest.mark.parametrize("table", TABLES, ids=lambda it: it.name)
def test_every_described_column_is_filled(demo_home, table):
    counts = query(demo_home, f"select count(columns(*)) from {table.name}")[0]
    empty = {name for name, count in zip(table.columns, counts, strict=True) if not count}
    # The demo has too little history for these intervals.
    unknown = {it for it in table.columns if it.endswith(("_low", "_high"))}
    assert empty <= {"gap_reason", *(unknown if table.name == "congestion_effects" else [])}


def test_the_planted_step_is_the_only_changepoint(demo_home):
    [(service, day, low, high)] = query(
        demo_home,
        "select service, change_date, relative_change_low, relative_change_high from changepoints",
    )
    assert service == STEP_CHANGE.service and abs((day - STEP_CHANGE.day).days) <= 3
    assert 0 < low <= STEP_CHANGE.relative_change <= high


def test_the_parts_multiply_back_to_the_trips(demo_home):
    assert query(
        demo_home,
        """select bool_and(abs(trips - trend_trips * weekly_factor * yearly_factor * holiday_factor
          * residual_factor) < 1e-6), sum(trips) = (select count(*) from fct_trip)
        from daily_decomposition""",
    ) == [(True, True)]


def test_the_planted_zone_is_flagged_and_the_planted_artefact_is_not(demo_home):
    """The generator's six other zones differ in the size of a tip, and not in how often there is one."""
    [(tests,)] = query(demo_home, "select sum(tests) from zone_comparison_counts")
    flagged = query(demo_home, "select zone_id, estimate from zone_comparisons where is_flagged")
    assert tests > 200 and dict(flagged) == pytest.approx(TIPPED_SHARE_EFFECTS, abs=0.03)
    assert query(demo_home, "select zone_id from zone_comparisons where vendors_disagree") == [
        (VENDOR_ARTEFACT_ZONE,)
    ]


def test_east_new_york_is_not_blamed_for_one_vendors_records(green_home):
    east_new_york, prospect_lefferts = query(
        green_home,
        """select estimate, vendors_disagree from zone_comparisons
        where zone_id in (76, 188) and payment_type = 'card' order by zone_id""",
    )
    assert -0.4 < east_new_york[0] < 0 and -0.2 < prospect_lefferts[0] <= 0
    assert east_new_york[1] and prospect_lefferts[1]
    assert "| East New York | Creative Mobile |" in (green_home.root / "site/report.md").read_text()


def test_few_placebos_on_real_green_exclude_zero(green_home):
    with open_warehouse(green_home) as (db, _):
        days, trips = simulations.real_green(db)
    count, share = simulations.placebo_rate(days, trips)
    assert count >= 100 and share <= 0.1
    assert simulations.yearly_change_misses(days, trips)[1] <= 0.1
    assert query(
        green_home,
        """select count(*), bool_and(relative_change_low < 0 and relative_change_high > 0)
        from congestion_effects where relative_change is not null and metric = 'trips_per_day'""",
    ) == [(4, True)]


def test_a_step_planted_in_two_real_years_is_found(green_home):
    with open_warehouse(green_home) as (db, _):
        trips = simulations.real_green(db)[1]
    rates = simulations.planted_step_rates(
        simulations.calendar("2024-01-01"), trips[730:], every=31
    )
    assert min(rates.values()) >= 0.85
    assert len(query(green_home, "from changepoints")) <= 2


def test_the_observable_tip_rates_are_the_planted_ones(demo_home):
    rates = query(
        demo_home,
        "select payment_type, observable_rate from tip_finding where payment_type <> 'all'",
    )
    assert {channel for channel, _ in rates} == set(TIP_RATES)
    for channel, rate in rates:
        assert rate == pytest.approx(TIP_RATES[channel], rel=0.1)


def test_the_planted_congestion_effects_are_found_and_the_placebo_has_none(demo_home):
    rows = query(
        demo_home,
        """select period, congestion_flow, metric, change_against_away from congestion_effects
        where service = 'fhvhv' and congestion_flow <> 'away'""",
    )
    assert len(rows) == 12
    for period, flow, metric, change in rows:
        planted = CONGESTION_EFFECT.trips if metric == "trips_per_day" else CONGESTION_EFFECT.speed
        expected = planted if period == "pricing" and flow != "into" else 0
        assert change == pytest.approx(expected, abs=0.02), (period, flow, metric)


def test_each_real_change_shows_in_a_plain_comparison(green_home):
    with open_warehouse(green_home) as (db, _):
        changes = simulations.changes_beside_plain_comparisons(db)
    assert len(changes) == len(query(green_home, "from changepoints")) > 0
    for day, reported, plain in changes:
        assert plain / reported >= 0.5, day


def test_real_zone_counts_follow_from_the_tests(green_home):
    p, q, flagged = np.array(
        query(green_home, "select p_value, q_value, is_flagged from zone_comparisons")
    ).T
    assert q == pytest.approx(multipletests(p, method="fdr_bh")[1])
    [counts] = query(
        green_home,
        """select sum(tests), sum(significant_uncorrected), sum(expected_by_chance),
        sum(significant_corrected), sum(flagged) from zone_comparison_counts""",
    )
    expected = len(p), (p <= 0.05).sum(), 0.05 * len(p), (q <= 0.05).sum(), flagged.sum()
    assert counts == pytest.approx(expected)


def test_a_real_zone_has_the_share_of_its_trips(green_home):
    assert query(
        green_home,
        "select trips, tipped_share from zone_comparisons where zone_id = 74 and payment_type = 'card'",
    ) == query(
        green_home,
        """select count(tip_usd), count(*) filter (tip_usd > 0) / count(tip_usd) from fct_trip
        where pickup_zone_id = 74 and payment_type = 'card' and rate_code_id is distinct from 99""",
    )


def test_the_real_tip_finding_is_that_of_the_trips(green_home):
    [found] = query(
        green_home,
        """select naive_rate, observable_rate, unobservable_trips, understatement
        from tip_finding where payment_type = 'card'""",
    )
    [expected] = query(
        green_home,
        """select sum(coalesce(tip_usd, 0)) / sum(fare_usd) as naive,
          sum(tip_usd) / sum(fare_usd) filter (payment_type = 'card') as seen,
          count(fare_usd) filter (payment_type = 'cash'), 1 - naive / seen
        from fct_trip
        where payment_type = 'cash' or (payment_type = 'card' and rate_code_id is distinct from 99)""",
    )
    assert found == pytest.approx(expected, rel=1e-9)


def test_green_has_too_few_trips_within_the_zone(green_home):
    rows = query(
        green_home,
        """select distinct congestion_flow, relative_change is not null, absent_reason[:13]
        from congestion_effects order by all""",
    )
    assert rows == [
        ("away", True, None),
        ("into", True, None),
        ("out_of", False, "Too few trips"),
        ("within", False, "Too few trips"),
    ]
