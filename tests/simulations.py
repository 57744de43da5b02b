"""Seeded data with a known truth, and how the statistics fare on it.

The tests run a little of each study, and benchmarks/calibration.py runs them in full.
"""

from functools import cache
from importlib.resources import files

import duckdb
import numpy as np
import pyarrow as pa
from scipy.signal import lfilter
from scipy.special import expit, logit

from cityflow_assets.query.answers import answer
from cityflow_assets.statistics import congestion
from cityflow_assets.statistics.days import fetch, read_calendar
from cityflow_assets.statistics.decomposition import decompose
from cityflow_assets.statistics.steps import PENALTY
from cityflow_assets.statistics.zones import compare_zones
from cityflow_assets.warehouse.metrics.catalogue import load_catalogue
from cityflow_assets.warehouse.metrics.metric_sql import metric_sql
from cityflow_assets.warehouse.metrics.query import Question

DIM_DATE = (files("cityflow_dbt") / "models/dimensions/dim_date.sql").read_text()
WEEK = np.array([0.97, 1.04, 1.09, 1.12, 1.07, 0.90, 0.81])
HOLIDAY_DIPS = {"Christmas Day": 0.5, "Thanksgiving": 0.65, "Independence Day": 0.7}


@cache
def calendar(first="2022-01-01", last="2025-12-31"):
    db = duckdb.connect()
    db.execute(f"create table dim_date as {DIM_DATE}")
    return read_calendar(db).between(np.datetime64(first), np.datetime64(last))


def day_effects(rng, shape, sd, autocorrelation=0.4):
    """Stationary AR(1) series along the last axis."""
    shocks = rng.standard_normal(shape) * sd
    shocks[..., 1:] *= np.sqrt(1 - autocorrelation**2)
    return lfilter([1], [1, -autocorrelation], shocks)


def weekday_of(dates):
    return (dates.astype(int) + 3) % 7


def run_metric(name, keys="run", **columns):
    """A metric's own SQL, over facts that have these columns."""
    catalogue, db = load_catalogue(), duckdb.connect()
    flat = [it.ravel() for it in np.broadcast_arrays(*columns.values())]
    db.register("given", pa.table(flat, list(columns)))
    service = "" if "_service" in columns else ", 'green' as _service"
    db.execute(f"create table facts as select *{service} from given")
    days = "(select _service, _date, max(days) as days from facts group by all)"
    sql = metric_sql(catalogue, catalogue.metrics[name])
    sql = sql.format(
        keys=keys,
        facts="(from facts where trips > 0)" if name == "trips_per_day" else "facts",
        calendar=days,
    )
    return db.sql(f"{sql} order by {keys}").to_arrow_table().to_pydict()


def interval_coverage(name, days, trips_per_day, runs, monthly=False, seed=0):
    """The share of intervals that hold the truth, among the runs that give one."""
    rng = np.random.default_rng([seed, days])
    # Runs begin on each day of the week in turn.
    cycle = WEEK[(np.arange(days) + np.arange(runs)[:, None]) % 7]
    expected = trips_per_day * cycle
    trips = rng.poisson(expected * (1 + day_effects(rng, cycle.shape, 0.04)))
    if name == "trips_per_day":
        columns, truth = {}, expected.mean(axis=1)
    elif name == "mean_fare":
        usual = 18 * cycle**-0.3
        # A single fare is gamma, with a standard deviation of 80% of its mean.
        fares = rng.gamma(trips / 0.64, 0.64 * usual * (1 + day_effects(rng, cycle.shape, 0.03)))
        columns = {"fare_usd": fares, "fare_trips": trips}
        truth = np.average(usual, axis=1, weights=expected)
    else:
        usual = 0.85 * cycle**0.1
        tipped = rng.binomial(trips, usual + day_effects(rng, cycle.shape, 0.015))
        columns = {"card_tipped_trips": tipped, "card_tip_trips": trips}
        truth = np.average(usual, axis=1, weights=expected)
    columns |= {"trips": trips, "days": np.ones_like(trips)}
    dates = np.datetime64("2022-01-01") + np.arange(days)
    if monthly:
        dates, starts = np.unique(dates.astype("datetime64[M]"), return_index=True)
        columns = {key: np.add.reduceat(it, starts, axis=1) for key, it in columns.items()}
    found = run_metric(
        name, run=np.arange(runs)[:, None], _date=dates.astype("datetime64[D]"), **columns
    )
    low, high = (np.array(found[end], float) for end in ("low", "high"))
    return np.mean(((low <= truth) & (truth <= high))[~np.isnan(low)])


def usual_trips(rng, days):
    """A weekly cycle, a season, holidays and a drift of 10% a year, up or down."""
    years = np.arange(len(days.dates)) / 365.25
    phases = rng.uniform(0, 2 * np.pi, 2)
    season = 0.08 * np.sin(2 * np.pi * years + phases[0])
    season += 0.04 * np.sin(4 * np.pi * years + phases[1])
    holidays = [HOLIDAY_DIPS.get(name, 0.85 if name else 1) for name in days.holiday_names]
    lull = np.where(np.char.startswith(days.holiday_terms, "Year end: 12-2"), 0.8, 1)
    drift = rng.choice([0.9, 1.1]) ** years
    return 2000 * WEEK[weekday_of(days.dates)] * np.exp(season) * holidays * lull * drift


def resampled(residuals, block=91):
    """Noise made of 13-week runs of real log residuals."""

    def noise(rng, count):
        starts = rng.integers(0, len(residuals) - block, count // block + 1)
        return residuals[(starts[:, None] + np.arange(block)).ravel()[:count]]

    return noise


def changepoint_rates(runs, step=0.0, noise=None, years=4, penalty=PENALTY, seed=0):
    """Shares of runs: with a false change, and with the step dated, also sized, and covered."""
    days = calendar(f"{2026 - years}-01-01")
    count, outcomes = len(days.dates), []
    for run in range(runs):
        rng = np.random.default_rng([seed, run])
        at = rng.integers(180, count - 180)
        trips = usual_trips(rng, days) * np.where(np.arange(count) >= at, 1 + step, 1)
        trips *= np.exp(noise(rng, count) if noise else day_effects(rng, count, 0.04))
        changes = decompose(days, trips.round(), penalty).changes
        off = [abs((it["change_date"] - days.dates[at].item()).days) for it in changes]
        near = [it for it, gap in zip(changes, off, strict=True) if step and gap < 28]
        dated = bool(near) and min(off) <= 3
        outcomes.append(
            {
                "false": len(changes) > len(near),
                "seen": bool(near),
                "dated": dated,
                "sized": dated and abs(near[0]["relative_change"] - step) <= 0.02,
                "covered": bool(near)
                and near[0]["relative_change_low"] <= step <= near[0]["relative_change_high"],
            }
        )
    return {key: np.mean([it[key] for it in outcomes]) for key in outcomes[0]}


def planted_step_rates(days, trips, every=11):
    """A step of 20% is planted in real trips at each date in turn: the shares found within a week."""
    count, rates = len(trips), {}
    for step in (0.2, -0.2):
        found = []
        for at in range(60, count - 60, every):
            changes = decompose(days, trips * np.where(np.arange(count) >= at, 1 + step, 1)).changes
            found.append(
                any(
                    abs((it["change_date"] - days.dates[at].item()).days) <= 7
                    and it["relative_change"] * step > 0
                    for it in changes
                )
            )
        rates[step] = np.mean(found)
    return rates


def zone_statistics(rows):
    """The tables of zone comparisons, from an Arrow table in the shape of `rollup_zone_day`."""
    db = duckdb.connect()
    db.register("rollup_zone_day", rows)
    return dict(compare_zones(db))


def simulated_zones(rng, days, zones=200, effects=None, share=0.88, vendors=(1.0,), artefacts=()):
    """The comparisons of zones from 0.3 to 3,000 trips a day, the largest last.

    The service has day effects and a weekly cycle, each zone has day effects of its own, and zones
    differ in which weekdays they are busy. `effects` adds to the shares of some zones. `vendors`
    are shares of the trips, and in the zones `artefacts` the first of them records almost no tip.
    """
    dates = np.datetime64("2024-01-01") + np.arange(days)
    cycle = WEEK[weekday_of(dates)]
    sizes = np.geomspace(0.3, 3000, zones)[:, None] * np.array(vendors)[:, None, None]
    trips = rng.poisson(sizes * cycle ** rng.uniform(-2, 2, (zones, 1)))
    usual = expit(logit(share) + np.log(cycle) + day_effects(rng, days, 0.1))
    own = day_effects(rng, (zones, days), 0.15) * rng.lognormal(0, 0.3, (zones, 1))
    shares = np.tile(usual + own * usual * (1 - usual), (len(vendors), 1, 1))
    for zone, effect in (effects or {}).items():
        shares[:, zone] += effect
    shares[0, list(artefacts)] = 0.02
    tipped = rng.binomial(trips, shares.clip(0, 1))
    columns = {"service": "green", "payment_type": "card", "rate_code": 1, "date": dates}
    columns["operator"] = np.arange(len(vendors)).astype(str)[:, None, None]
    columns["pickup_zone"] = np.arange(zones)[:, None]
    columns |= {"rider_tip_trips": trips, "rider_tipped_trips": tipped}
    flat = [it.ravel() for it in np.broadcast_arrays(*columns.values())]
    return zone_statistics(pa.table(flat, list(columns)))["zone_comparisons"]


def zone_false_alarms(runs, days, seed=0, **options):
    """With no zone effect: the share of p-values under 0.05, and of runs with any discovery."""
    found = [
        simulated_zones(np.random.default_rng([seed, it]), days, **options) for it in range(runs)
    ]
    return {
        "uncorrected": np.mean([np.mean(it["p_value"] <= 0.05) for it in found]),
        "survives": np.mean([(it["q_value"] <= 0.05).any() for it in found]),
        "flagged": np.mean([it["is_flagged"].any() for it in found]),
    }


def zone_power(runs, days, seed=0, **options):
    """Six zones of 30 to 300 trips a day are 5 points off: the shares found, and found falsely."""
    effects = {zone: 0.05 * (-1) ** index for index, zone in enumerate(range(100, 151, 10))}
    hits = flags = 0
    for run in range(runs):
        found = simulated_zones(
            np.random.default_rng([seed, run]), days, effects=effects, **options
        )
        flagged = set(found["zone_id"][found["is_flagged"]].tolist())
        hits, flags = hits + len(flagged & set(effects)), flags + len(flagged)
    return {"found": hits / runs / len(effects), "false": 1 - hits / max(flags, 1)}


def congestion_limits(days, trips, start):
    """The estimate and interval at `start`, with NaN for the trips of a day that is not loaded."""
    loaded = ~np.isnan(trips)
    windows = congestion.find_windows(days, loaded, loaded, start)
    return congestion.with_interval(congestion.measure(windows, trips, np.ones(len(trips)))[1])


def congestion_coverage(runs, effect=-0.04, seed=0):
    days = calendar()
    rng, covered = np.random.default_rng(seed), 0
    usual = usual_trips(rng, days) * np.where(days.dates >= congestion.START, 1 + effect, 1)
    for noise in day_effects(rng, (runs, len(usual)), 0.04):
        _, low, high = congestion_limits(days, rng.poisson(usual * (1 + noise)), congestion.START)
        covered += low <= effect <= high
    return covered / runs


def placebo_rate(days, trips):
    """How many weeks on which nothing began get an interval, and the share that exclude zero.

    Each week's interval is from the placebos whose windows do not reach it.
    """
    loaded = np.ones(len(trips), bool)
    windows = congestion.find_windows(days, loaded, loaded, days.dates[congestion.YEAR + 91])
    changes, first = congestion.measure(windows, trips, 1.0 * loaded)[1][1:], windows.days[1:, 0]
    _, low, high = np.array(
        [
            congestion.with_interval(np.r_[change, changes[np.abs(first - day) >= 91]])
            for change, day in zip(changes, first, strict=True)
        ]
    ).T
    return int(np.isfinite(low).sum()), np.mean((low * high)[np.isfinite(low)] > 0)


def real_green(db):
    return calendar(), fetch(
        db, "select sum(trips)::double as n from mart_days group by date order by date"
    )["n"]


def real_yellow(real_data):
    rows = duckdb.execute(
        "select trips::double as n from read_csv(?) where area = 'total' order by date",
        [str(real_data / "reference" / "yellow_daily_trips.csv")],
    )
    return calendar("2009-01-01", "2017-12-31"), rows.fetchnumpy()["n"]


def daily_warehouse(days, trips):
    """As much of a warehouse as a question about these daily trips reads."""
    db = duckdb.connect()
    db.register("given", pa.table({"date": days.dates, "trips": trips.astype(int)}))
    db.execute(
        f"""create table dim_date as {DIM_DATE};
        create table rollup_day as select 'green' as service, 'Curb' as operator, date, trips,
          date_trunc('month', date)::date as month from given;
        create table mart_days as select service, month as source_month, date, true as is_covered
          from rollup_day;
        create table mart_source_audit as select distinct service, source_month from mart_days"""
    )
    return db


def yearly_changes(days, trips, by):
    """What `--vs year` gives for each month, quarter or year: the changes, and their limits."""
    db = daily_warehouse(days, trips)
    answer(db, load_catalogue(), Question(["trips"], [by]), "year")
    return fetch(
        db, "select trips_change, trips_change_low, trips_change_high from answer"
    ).values()


def yearly_change_misses(days, trips):
    """With a series' steady trend taken out: how many intervals, and the share that exclude zero."""
    years = np.arange(len(trips)) / 365.25
    growth = np.log(trips[-365:].sum() / trips[:365].sum()) / years[-365]
    found = [
        yearly_changes(days, trips / np.exp(growth * years), it)
        for it in ("month", "quarter", "year")
    ]
    signs = np.concatenate([low * high for _, low, high in found])
    return int(np.isfinite(signs).sum()), np.mean(signs[np.isfinite(signs)] > 0)


def real_residuals(db):
    """Real green noise: adjusted log trips around a cubic, from a month after their one step."""
    sql = "select adjusted_trips from daily_decomposition where date >= '2022-03-01' order by date"
    logs = np.log(fetch(db, sql)["adjusted_trips"])
    days = np.arange(len(logs))
    return logs - np.polynomial.Polynomial.fit(days, logs, 3)(days)


def coverage_on_noise(noise, days, runs, seed=0):
    """How often the interval of trips per day holds the mean that this noise wanders around."""
    rng = np.random.default_rng([seed, days])
    trips = 2000 * (1 + np.array([noise(rng, days) for _ in range(runs)]))
    dates = np.datetime64("2022-01-01") + np.arange(days)
    found = run_metric(
        "trips_per_day", run=np.arange(runs)[:, None], _date=dates, trips=trips, days=1
    )
    return np.mean((np.array(found["low"]) <= 2000) & (np.array(found["high"]) >= 2000))


def zones_that_replicate(db):
    """Zones flagged in 2022 and 2023 and tested in 2024 and 2025, and how many keep their sign."""
    halves = []
    for years in ("2022, 2023", "2024, 2025"):
        rows = db.sql(f"from rollup_zone_day where year(date) in ({years})").to_arrow_table()
        it = zone_statistics(rows)["zone_comparisons"]
        keys = zip(it["payment_type"], it["zone_id"], strict=True)
        found = zip(it["is_flagged"], np.sign(it["difference"]), strict=True)
        halves.append(dict(zip(keys, found, strict=True)))
    early, late = halves
    kept = [
        sign == late[key][1] for key, (flagged, sign) in early.items() if flagged and key in late
    ]
    return len(kept), int(sum(kept))


def changes_beside_plain_comparisons(db):
    """Each changepoint, with the change in raw trips between the ordinary days 28 either side."""
    return db.execute(
        """with ordinary as (
          select service, date, sum(trips) as trips from rollup_day
          where strftime(date, '%m-%d') between '01-04' and '12-19' and not exists (
            from dim_date where is_holiday and abs(date_day - date) <= 3)
          group by all)
        select change_date, relative_change, avg(trips) filter (date >= change_date)
          / avg(trips) filter (date < change_date) - 1
        from changepoints inner join ordinary using (service)
        where date - change_date between -28 and 27 group by all order by all"""
    ).fetchall()
