import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import t
from simulations import day_effects, interval_coverage, run_metric
from statsmodels.regression.linear_model import WLS
from statsmodels.stats.proportion import proportion_confint
from support import cityflow, cityflow_json, query

from cityflow_assets.query.answers import answer
from cityflow_assets.warehouse.metrics.catalogue import load_catalogue
from cityflow_assets.warehouse.metrics.query import Question
from cityflow_assets.warehouse.reading import open_warehouse

FIRST = np.datetime64("2024-01-03")


def one_group(name, dates, days=1, **columns):
    found = run_metric(name, run=0, _date=dates, days=days, **columns)
    return {key: values[0] for key, values in found.items()}


def share(tipped, trips, dates, days=1):
    return one_group("tipped_share", dates, days, card_tipped_trips=tipped, card_tip_trips=trips)


def mean_fare(fares, trips, dates, days=1):
    return one_group("mean_fare", dates, days, fare_usd=fares, fare_trips=trips, trips=trips)


def margin(top, bottom, block_days):
    """The oracle: statsmodels' HC2 error of the blocks' ratios, times Student's t."""
    starts = np.cumsum([0, *block_days[:-1]])
    top, bottom = (np.add.reduceat(np.asarray(it, float), starts) for it in (top, bottom))
    fit = WLS(top / bottom, np.ones(len(top)), weights=bottom).fit(cov_type="HC2")
    return fit.bse[0] * t.ppf(0.975, bottom.sum() ** 2 / (bottom**2).sum() - 1)


BLOCKS = [[7, 7, 7, 7], [7, 7, 7, 10], [14] * 8, [28] * 16]


@pytest.mark.parametrize(
    ("tipped", "trips", "low", "high"),
    [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0, 0.1611), (1, 29, 0.0061, 0.1718)],
)  # fmt: skip
def test_wilson_matches_the_worked_examples_of_newcombe_1998(tipped, trips, low, high):
    found = share(tipped, trips, FIRST)
    assert (found["low"], found["high"]) == pytest.approx((low, high), abs=5e-5)
    assert found["method"] == "Wilson on independent trips"


@pytest.mark.parametrize("blocks", BLOCKS)
def test_intervals_match_statsmodels(blocks):
    rng, days = np.random.default_rng(0), sum(blocks)
    dates, trips = FIRST + np.arange(days), rng.poisson(5000, days)
    fares = trips * 18 * (1 + day_effects(rng, days, 0.05))
    for found, top, bottom in [
        (mean_fare(fares, trips, dates), fares, trips),
        (one_group("trips_per_day", dates, trips=trips), trips, np.ones(days)),
    ]:
        assert found["value"] == pytest.approx(top.sum() / bottom.sum(), rel=1e-12)
        sides = found["value"] - found["low"], found["high"] - found["value"]
        assert sides == pytest.approx([margin(top, bottom, blocks)] * 2, rel=5e-4)
        assert found["method"] == "t on blocks of weeks"

    tipped = rng.binomial(trips, 0.8 + day_effects(rng, days, 0.03))
    found, p = share(tipped, trips, dates), tipped.sum() / trips.sum()
    effective = p * (1 - p) * (1.959964 / margin(tipped, trips, blocks)) ** 2
    assert effective < trips.sum() / 2
    expected = proportion_confint(p * effective, effective, method="wilson")
    assert (found["low"], found["high"]) == pytest.approx(expected, abs=2e-5)
    assert found["method"] == "Wilson on blocks of weeks"


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 400)), min_size=1, max_size=70))
def test_a_share_has_bounds_around_it_never_narrower_than_plain_wilson(days):
    tipped, untipped = np.array(days).T
    trips = tipped + untipped
    found = share(tipped, trips, FIRST + np.arange(len(days)))
    assert found["value"] == (tipped.sum() / trips.sum() if trips.any() else None)
    assert (found["low"] is None) == (found["high"] is None) == (found["method"] is None)
    if found["method"]:
        low, high = proportion_confint(tipped.sum(), trips.sum(), method="wilson")
        assert 0 <= found["low"] <= found["value"] <= found["high"] <= 1
        assert found["high"] - found["low"] >= high - low - 1e-12


def test_too_little_data_gives_a_value_and_no_interval():
    rng, month = np.random.default_rng(0), FIRST + np.arange(31)
    three_weeks, one_a_week = month[:21], month[::7]
    for found in [
        mean_fare(rng.uniform(900, 1100, 21), 50, three_weeks),
        share(rng.integers(30, 50, 21), 50, three_weeks),
        share(4000, 5000, np.datetime64("2024-01-01"), days=31),
        mean_fare(rng.uniform(9, 30, 5), 1, one_a_week),
        mean_fare(rng.uniform(9, 30, 5), np.array([900, 1, 1, 1, 1]), one_a_week),
        mean_fare(70.1 * 3, 3, month),
    ]:
        assert found["value"] > 0
        assert (found["low"], found["high"], found["method"]) == (None, None, None)


def test_days_with_no_trips_count_and_months_not_loaded_do_not():
    trips = np.random.default_rng(0).poisson(2, 56)
    dates = FIRST + np.r_[0:28, 364:392]
    found = one_group("trips_per_day", dates, trips=trips)
    assert (trips == 0).any()
    assert found["value"] == trips.mean()
    expected = margin(trips, np.ones(56), [7, 14, 7, 14, 14])
    assert found["high"] - found["value"] == pytest.approx(expected, rel=5e-4)


def test_services_that_move_together_widen_their_total():
    trips, dates = np.random.default_rng(0).poisson(900, 56), FIRST + np.arange(56)
    alone = one_group("trips_per_day", dates, trips=trips)
    both = one_group("trips_per_day", dates, trips=trips, _service=np.array([["green"], ["fhv"]]))
    for part in ("value", "low", "high"):
        assert both[part] == pytest.approx(2 * alone[part])


def test_a_table_by_month_or_year_says_so():
    fares = np.random.default_rng(0).uniform(9000, 11000, 6)
    for unit, days, name in (("M", 31, "months"), ("Y", 366, "years")):
        dates = (np.datetime64("2019", unit) + np.arange(6)).astype("datetime64[D]")
        assert mean_fare(fares, 500, dates, days)["method"] == f"t on blocks of {name}"


def test_a_null_key_is_a_group_like_any_other():
    trips = np.random.default_rng(0).poisson(900, 31)
    keys = np.array([["a"], [None]])
    columns = {"trips": trips, "fare_trips": trips, "fare_usd": trips**1.5}
    for name in ("trips_per_day", "mean_fare"):
        found = run_metric(name, run=keys, _date=FIRST + np.arange(31), days=1, **columns)
        assert found["run"] == ["a", None]
        assert found["low"][0] == pytest.approx(found["low"][1])


@pytest.mark.parametrize("name", ["trips_per_day", "mean_fare", "tipped_share"])
@pytest.mark.parametrize(("days", "runs"), [(31, 3000), (365, 1500)])
def test_intervals_cover_95_percent_when_days_move_together(name, days, runs):
    assert 0.93 <= interval_coverage(name, days, 2000, runs) <= 0.97


def test_every_metric_keeps_its_value_and_coverage_with_an_interval(demo_home):
    catalogue = load_catalogue()
    names = [name for name, it in catalogue.metrics.items() if it.interval != "none"]
    answers = []
    with open_warehouse(demo_home) as (db, _):
        for intervals in (True, False):
            answer(db, catalogue, Question(names, ["service"], {"year": ["2025"]}, intervals))
            answers.append(db.sql("from answer").to_arrow_table().to_pydict())
    bounded, plain = answers
    for name in names:
        for column in (name, f"{name}_coverage"):
            assert bounded[column] == pytest.approx(plain[column]), column
        rows = zip(bounded[f"{name}_low"], bounded[name], bounded[f"{name}_high"], strict=True)
        within = [low <= value <= high for low, value, high in rows if low is not None]
        assert all(within) and bool(within) == any(it is not None for it in plain[name]), name


def test_the_command_gives_the_oracles_interval_on_a_real_month(green_home):
    [row] = cityflow_json("metric", "tip_rate", "--months", "2024-01", "--home", green_home.root)
    tips, fares = np.array(
        query(
            green_home,
            """select sum(tip_usd)::double, sum(fare_usd)::double from fct_trip
            where source_month = '2024-01-01' and payment_type = 'card' and tip_usd is not null
            and rate_code_id is distinct from 99
            group by pickup_date order by pickup_date""",
        )
    ).T
    assert row["tip_rate"] == pytest.approx(0.197724, abs=1e-6)
    expected = margin(tips, fares, [7, 7, 7, 10])
    assert row["tip_rate_high"] - row["tip_rate"] == pytest.approx(expected, rel=5e-4)


def test_the_command_names_the_method_and_counts_the_rows_without_one(green_home):
    said = cityflow(
        *("metric", "mean_fare", "--by", "borough", "--months", "2024-01"),
        *("--home", green_home.root),
    ).stderr
    assert "95% intervals by t on blocks of weeks" in said
    assert "3 rows have too few weeks or trips for an interval" in said
