"""The analyses on data made for them. test_statistics_homes.py runs them on built homes."""

from dataclasses import replace
from datetime import date

import duckdb
import numpy as np
import pytest
import simulations
from simulations import calendar, changepoint_rates, day_effects, usual_trips
from statsmodels.stats.multitest import multipletests

from cityflow_assets.statistics.decomposition import decompose
from cityflow_assets.statistics.tables import TABLES, build_statistics
from cityflow_assets.statistics.vendor_tests import shrink
from cityflow_assets.statistics.zones import benjamini_hochberg
from cityflow_assets.warehouse.metrics.catalogue import load_catalogue


def noisy_trips(days, seed=0):
    rng = np.random.default_rng(seed)
    return usual_trips(rng, days) * np.exp(day_effects(rng, len(days.dates), 0.04))


def since(days, day):
    return days.dates >= np.datetime64(day)


def test_seasons_holidays_and_drift_are_not_changepoints():
    assert changepoint_rates(40)["false"] <= 0.05
    assert changepoint_rates(40, years=1)["false"] <= 0.05


def test_a_step_of_12_percent_is_dated_and_sized():
    assert changepoint_rates(60, step=0.12)["sized"] >= 0.85


def test_a_low_penalty_does_raise_false_alarms():
    assert changepoint_rates(10, years=1, penalty=2)["false"] > 0.3


def test_the_factors_are_the_planted_ones():
    days = calendar()
    parts = decompose(days, noisy_trips(days)).days
    week = simulations.WEEK / np.exp(np.log(simulations.WEEK).mean())
    planted = week[simulations.weekday_of(days.dates)]
    assert np.abs(parts["weekly_factor"] / planted - 1).mean() < 0.01
    thanksgivings = parts["holiday_factor"][days.holiday_names == "Thanksgiving"]
    assert thanksgivings == pytest.approx(0.65, abs=0.04)
    assert np.log(parts["yearly_factor"]).std() == pytest.approx(
        np.hypot(0.08, 0.04) / 2**0.5, abs=0.01
    )
    assert np.log(parts["residual_factor"]).std() == pytest.approx(0.04, abs=0.005)


def test_a_blizzard_and_a_slow_slide_are_not_changepoints():
    days = calendar()
    trips = noisy_trips(days) * np.interp(np.arange(1461), [700, 1000], [1, 0.7])
    trips[400:403] *= 0.1
    assert decompose(days, trips).changes == []


def test_a_change_during_a_gap_has_no_date_but_a_later_one_does():
    days = calendar()
    trips = noisy_trips(days) * np.where(since(days, "2023-04-15"), 0.6, 1)
    trips *= np.where(since(days, "2025-03-20"), 1.3, 1)
    gap = since(days, "2023-03-01") & ~since(days, "2023-06-01")
    found = decompose(days, np.where(gap, np.nan, trips))
    assert [it["change_date"] for it in found.changes] == [date(2025, 3, 20)]
    for column in found.days.values():
        assert (np.isnan(column) == gap).all()


def test_200_months_with_a_collapse():
    days = calendar("2009-05-01", "2025-12-31")
    trips = 100 * noisy_trips(days) * np.where(since(days, "2020-03-16"), 0.1, 1)
    [change] = decompose(days, trips).changes
    assert change["change_date"] == date(2020, 3, 16)
    assert change["relative_change"] == pytest.approx(-0.9, abs=0.005)


def test_benjamini_hochberg_matches_the_worked_example_of_1995():
    p = [0.0001, 0.0004, 0.0019, 0.0095, 0.0201, 0.0278, 0.0298, 0.0344, 0.0459, 0.3240, 0.4262,
         0.5719, 0.6528, 0.7590, 1.0]  # fmt: skip
    q = benjamini_hochberg(np.array(p))
    assert np.flatnonzero(q <= 0.05).tolist() == [0, 1, 2, 3]
    assert q == pytest.approx(multipletests(p, method="fdr_bh")[1])


def test_overdispersed_zones_with_no_effect_are_not_flagged():
    rates = simulations.zone_false_alarms(40, days=59, zones=100)
    assert 0.02 <= rates["uncorrected"] <= 0.06
    assert rates["flagged"] <= rates["survives"] <= 0.05


def test_planted_zones_are_found():
    rates = simulations.zone_power(4, days=91)
    assert rates["found"] >= 0.9 and rates["false"] <= 0.05


def test_one_vendors_artefact_is_a_disagreement_and_no_finding_about_riders():
    found = simulations.simulated_zones(
        np.random.default_rng(0),
        182,
        60,
        {40: -0.1, 42: -0.1},
        vendors=(0.9, 0.1),
        artefacts=(35, 42),
    )
    estimate = dict(zip(found["zone_id"].tolist(), found["estimate"], strict=True))
    assert found["zone_id"][found["is_flagged"]].tolist() == [40, 42]
    assert found["zone_id"][found["vendors_disagree"]].tolist() == [35, 42]
    assert [estimate[it] for it in (35, 40, 42)] == pytest.approx([0, -0.1, -0.1], abs=0.025)


def test_a_real_but_small_difference_is_significant_and_not_flagged():
    found = simulations.simulated_zones(np.random.default_rng(0), 730, 30, effects={25: 0.012})
    [row] = np.flatnonzero(found["zone_id"] == 25)
    assert found["q_value"][row] < 0.01 and not found["is_flagged"].any()
    assert found["difference_low"][row] < 0.012 < found["difference_high"][row]


def test_shrinking_spares_a_sure_effect_and_removes_most_error():
    rng = np.random.default_rng(0)
    truth, errors = np.r_[0.2, rng.normal(0, 0.01, 199)], np.geomspace(0.003, 0.1, 200)
    seen = truth + rng.normal(0, errors)
    shrunk = shrink(seen, errors**2)
    assert shrunk[0] == pytest.approx(seen[0], rel=0.01)
    assert np.mean((shrunk - truth) ** 2) < np.mean((seen - truth) ** 2) / 4


def test_congestion_intervals_cover_a_planted_change():
    assert simulations.congestion_coverage(300) >= 0.93


def test_few_placebos_on_real_yellow_exclude_zero(real_data):
    days, trips = simulations.real_yellow(real_data)
    for count, share in (
        it(days, trips) for it in (simulations.placebo_rate, simulations.yearly_change_misses)
    ):
        assert count >= 100 and share <= 0.1


def test_a_yearly_change_has_an_interval_that_other_years_set():
    days = calendar()
    trips = noisy_trips(days) * np.where(since(days, "2025-01-01"), 1.5, 1)
    steady = simulations.yearly_changes(days, noisy_trips(days), "year")
    usual = np.mean(next(iter(steady)))
    change, low, high = (it[-1] for it in simulations.yearly_changes(days, trips, "year"))
    assert 0.2 < low < 1.5 * (1 + usual) - 1 < high < change + 0.15
    short = calendar("2024-01-01")
    change, low, _ = simulations.yearly_changes(short, noisy_trips(short), "year")
    assert np.isfinite(change).all() and np.isnan(low).all()


def warehouse(months, trips="1000 + hash(date) % 200", catalogue=None):
    """The statistics of a service with no fares, tips or distances."""
    db = duckdb.connect()
    db.execute(
        f"""create table dim_date as {simulations.DIM_DATE};
        create table mart_source_audit as
        select 'citibike' as service, (unnest({months}) || '-01')::date as source_month;
        create table rollup_day as select service, date_day as date, 'unknown' as payment_type,
          'away' as congestion_flow, 1 as pickup_zone, 'Curb' as operator, 1 as rate_code,
          0 as rider_tip_trips, 0 as rider_tipped_trips, 0 as rider_tip_usd, 0 as rider_tip_fare_usd,
          ({trips})::bigint as trips,
          0 as tip_trips, 0 as tipped_trips, 0 as fare_trips,
          null::double as fare_usd, null::double as tip_usd, null::double as tip_fare_usd,
          null::double as timed_miles, null::double as timed_seconds
        from mart_source_audit inner join dim_date on month_start = source_month where trips > 0;
        create table mart_days as select service, date_day as date, true as is_covered
        from mart_source_audit inner join dim_date on month_start = source_month;
        create view rollup_zone_day as from rollup_day;
        create view rollup_hour as from rollup_day"""
    )
    build_statistics(db, catalogue or load_catalogue())
    return lambda sql: db.execute(sql).fetchall()


def months(first, last):
    return np.arange(np.datetime64(first), np.datetime64(last) + 1).astype(str).tolist()


def test_one_month_of_a_service_with_no_tips():
    ask = warehouse(["2023-02"])
    counts = ask(
        """select count(*), count(trend_trips), count(yearly_factor), count_if(is_searched)
        from daily_decomposition"""
    )
    assert counts == [(28, 28, 0, 0)]
    for name in ("changepoints", "zone_comparisons", "zone_comparison_counts", "tip_finding"):
        assert ask(f"from {name}") == []
    assert ask(
        "select distinct relative_change, absent_reason from congestion_effects where period = 'pricing'"
    ) == [(None, "Not loaded: 2023-11..2024-03,2024-11..2025-03.")]


def test_months_not_loaded_and_outages_stay_gaps():
    ask = warehouse(
        ["2024-01", "2024-03"], "(1000 + hash(date) % 200) * (date <> '2024-03-12')::int"
    )
    assert ask(
        """select gap_reason, count(*), min(trips) > 0, count(trend_trips), count(residual_factor)
        from daily_decomposition group by all order by all"""
    ) == [("no_trips", 1, False, 0, 0), ("not_loaded", 29, None, 0, 0), (None, 61, True, 61, 61)]


def test_an_empty_day_of_a_quiet_service_is_a_zero():
    ask = warehouse(months("2024-01", "2024-08"), "hash(date) % 3")
    [(zeros, gaps, trends)] = ask(
        "select count(*) filter (trips = 0), count(gap_reason), count(trend_trips) from daily_decomposition"
    )
    assert zeros > 50 and (gaps, trends) == (0, 244)


def test_a_file_with_only_its_first_days_has_no_trend():
    ask = warehouse(["2024-01"], "500 * (day(date) < 3)::int")
    assert ask("select count(gap_reason), count(trend_trips) from daily_decomposition") == [(29, 0)]


def test_a_series_with_no_noise_gives_its_exact_step():
    ask = warehouse(months("2023-01", "2025-06"), "if(date < '2025-01-05', 1000, 800)")
    [(day, *sizes)] = ask("select change_date, relative_change, trips_before from changepoints")
    assert day == date(2025, 1, 5) and sizes == pytest.approx([-0.2, 1000], rel=0.01)
    assert ask(
        """select period, metric, round(relative_change, 9), absent_reason from congestion_effects
        where congestion_flow = 'away' order by all"""
    ) == [
        ("placebo", "mean_speed_mph", None, "Not loaded: 2022-11..2022-12."),
        ("placebo", "trips_per_day", None, "Not loaded: 2022-11..2022-12."),
        ("pricing", "mean_speed_mph", None, "Too few trips have both a distance and a duration."),
        ("pricing", "trips_per_day", -0.2, None),
    ]
    assert ask("select count(relative_change_low), max(placebos) from congestion_effects") == [
        (0, 28)
    ]


def test_a_catalogue_without_the_rollups_leaves_the_tables_empty():
    ask = warehouse(["2024-01"], catalogue=replace(load_catalogue(), rollups={}))
    assert [ask(f"from {table.name}") for table in TABLES] == [[]] * 7
