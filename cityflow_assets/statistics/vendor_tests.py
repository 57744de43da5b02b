"""Tests each zone's tipped share against the other zones' trips of the same vendor, rate and day."""

import duckdb
import numpy as np

from cityflow_assets.statistics.days import Array, fetch
from cityflow_assets.warehouse.metrics.interval_sql import spread_sql

MIN_EXPECTED = 5
"""A vendor is tested in a zone if this many tipped trips, and this many untipped, are expected."""
MIN_VENDOR_SHARE = 0.05
"""A vendor with less of its service's trips is too small anywhere to confirm or deny the others."""
_MIN_POOLED_ZONES = 10
_MAX_BORROWED_DF = 20

COMPONENTS = ["rider_tip_trips", "rider_tipped_trips"]
TIPPABLE = """(select service, payment_type, operator, rate_code, pickup_zone as zone_id, date,
    sum(rider_tip_trips)::double as n, sum(rider_tipped_trips)::double as x
  from rollup_zone_day where rider_tip_trips > 0 group by all)"""

_VENDOR = "service, payment_type, operator"
_KEYS = f"{_VENDOR}, zone_id"
# _chance is the variance of a zone's excess of tips if trips were independent, and _shared is what
# a unit of variance in its own day effects would add.
_ZONES = f"""
with zone_days as materialized (from {TIPPABLE}), vendors as (
  select *, count(*) over (partition by service) as service_vendors from (
    select service, operator, min(date) as _first from zone_days group by service, operator
    qualify sum(n) >= {MIN_VENDOR_SHARE} * sum(sum(n)) over (partition by service))
), compared as (
  select *, sum(n) over alike as all_n, sum(x) over alike as all_x,
    all_x / all_n * (all_n - all_x) / nullif(all_n - 1, 0) as v
  from zone_days inner join vendors using (service, operator)
  window alike as (partition by {_VENDOR}, rate_code, date)
), weekly as (
  select {_KEYS}, _first, min(date) as _date, sum(n) as _count, sum(x) as _n,
    sum(x - n * (all_x - x) / (all_n - n)) as excess,
    sum(n * v * all_n / (all_n - n)) as _chance, sum(n * v * n * v) as _shared
  from compared
  where all_n > n
  group by {_KEYS}, _first, (date - _first) // 7
), shares as (
  select *, _count / sum(_count) over zone as _weight, excess / sum(_count) over zone as _value,
    _value - _weight * sum(excess) over zone / sum(_count) over zone as _residual
  from weekly window zone as (partition by {_KEYS})
), {spread_sql(["_count", "_n", "_chance", "_shared"]).format(keys=_KEYS)}
select {_KEYS}, _count as trips, _n / _count as tipped_share, tipped_share - value as rest_share,
  value as difference, _chance / _count / _count as chance, _shared / _chance as exposure,
  _variance / chance as dispersion, _df as df, service_vendors
from spread inner join vendors using (service, operator)
where _df is not null and _chance > 0
  and _count * least(rest_share, 1 - rest_share) >= {MIN_EXPECTED}
order by {_KEYS}"""


def _moderate(dispersion: Array, df: Array, exposure: Array) -> tuple[Array, Array]:
    """Steady each zone's overdispersion with that of zones of its size, and give the new df.

    A month has four blocks, too few to judge a variance by. The more alike the zones prove to be,
    the more degrees of freedom each borrows (Smyth's moderated t).
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import digamma, polygamma

    if len(df) < _MIN_POOLED_ZONES:
        return np.maximum(dispersion, 1), df

    def misfit(log_day_variance: float) -> float:
        expected = 1 + np.exp(log_day_variance) * exposure
        return float(df @ (np.log(expected) + dispersion / expected))

    usual = 1 + np.exp(minimize_scalar(misfit, bounds=(-20, 5)).x) * exposure
    logs = np.log(np.maximum(dispersion / usual, 1e-3)) - digamma(df / 2) + np.log(df / 2)
    unexplained = np.mean(logs**2 - polygamma(1, df / 2))
    choices = np.linspace(0.5, _MAX_BORROWED_DF, 40)
    borrowed = choices[np.abs(polygamma(1, choices / 2) - unexplained).argmin()]
    moderated = (df * dispersion + borrowed * usual) / (df + borrowed)
    return np.maximum(moderated, 1), df + borrowed


def shrink(difference: Array, variance: Array) -> Array:
    """Posterior means, under a mixture of zero-mean normals fitted to all the zones.

    One normal would drag a few real effects towards the many zones that have none.
    """
    priors = np.r_[0, np.geomspace(0.0025, 0.64, 9)] ** 2
    total = variance[:, None] + priors
    log_density = -(difference[:, None] ** 2 / total + np.log(total)) / 2
    density = np.exp(log_density - log_density.max(axis=1, keepdims=True))
    mixture = np.ones(len(priors))
    for _ in range(100):
        membership = density * mixture / (density @ mixture)[:, None]
        mixture = membership.mean(axis=0)
    shrunk: Array = difference * (membership * priors / total).sum(axis=1)
    return shrunk


def _test(zones: dict[str, Array]) -> dict[str, Array]:
    """Test the zones of one service, channel and vendor."""
    from scipy.special import rel_entr, stdtr, stdtrit

    dispersion, df = _moderate(zones["dispersion"], zones["df"], zones["exposure"])
    difference, rest = zones["difference"], zones["rest_share"]
    variance = dispersion * zones["chance"]
    # A share near 0 or 1 is skewed. The deviance, less half a trip, keeps its far tails right.
    share = rest + np.sign(difference) * np.maximum(np.abs(difference) - 0.5 / zones["trips"], 0)
    divergence = np.maximum(rel_entr(share, rest) + rel_entr(1 - share, 1 - rest), 0)
    deviance = 2 * divergence * rest * (1 - rest) / variance
    margin = stdtrit(df, 0.975) * np.sqrt(variance)
    return zones | {
        "difference_low": np.maximum(difference - margin, -rest),
        "difference_high": np.minimum(difference + margin, 1 - rest),
        "estimate": shrink(difference, variance),
        "p_value": 2 * stdtr(df, -np.sqrt(deviance)),
    }


def run_vendor_tests(db: duckdb.DuckDBPyConnection) -> dict[str, Array]:
    """A row for each zone and each vendor that has enough trips there. Empty if there is none."""
    zones = fetch(db, _ZONES)
    vendors = zones["service"] + " " + zones["payment_type"] + " " + zones["operator"]
    tested = [
        _test({name: column[vendors == vendor] for name, column in zones.items()})
        for vendor in dict.fromkeys(vendors)
    ]
    names = tested[0] if tested else []
    return {name: np.concatenate([it[name] for it in tested]) for name in names}
