"""Which pickup zones tip more or less often than the rest of their service.

A vendor's records can make a zone look different when its riders are not. So each vendor is tested
alone, and a zone is said to differ only by as much as they all show.
"""

from collections.abc import Iterator

import duckdb
import numpy as np
import pyarrow as pa

from cityflow_assets.statistics.days import Array, Columns, fetch
from cityflow_assets.statistics.vendor_tests import TIPPABLE, run_vendor_tests

FALSE_DISCOVERY_RATE = 0.05
SMALLEST_EFFECT = 0.02
SMALLEST_DISAGREEMENT = 0.2
"""Vendors disagree on a zone when this much lies between the intervals of their differences."""

_VENDOR_COLUMNS = """service, payment_type, zone_id, operator, trips, tipped_share, rest_share,
    difference, difference_low, difference_high, estimate, p_value"""
_AGREED = f"""
select *, tipped_share - difference as rest_share from (
  select service, payment_type, zone_id, count(*) as vendors,
    sum(trips * difference) / sum(trips) as difference,
    min(difference_low) as difference_low, max(difference_high) as difference_high,
    greatest(min(estimate), 0) + least(max(estimate), 0) as estimate,
    if(min(difference) * max(difference) > 0, max(p_value), 1) as p_value,
    max(difference_low) - min(difference_high) >= {SMALLEST_DISAGREEMENT} as vendors_disagree
  from by_vendor group by service, payment_type, zone_id
  having count(*) >= least(any_value(service_vendors), 2)
) inner join (
  select service, payment_type, zone_id, sum(n) as trips, sum(x) / sum(n) as tipped_share
  from {TIPPABLE} group by all
) using (service, payment_type, zone_id)
order by service, payment_type, zone_id"""


def benjamini_hochberg(p_values: Array) -> Array:
    from scipy.stats import false_discovery_control

    return np.asarray(false_discovery_control(p_values, method="bh"))


def compare_zones(db: duckdb.DuckDBPyConnection) -> Iterator[tuple[str, Columns]]:
    if not (tests := run_vendor_tests(db)):
        return
    db.register("by_vendor", pa.table(tests))
    by_vendor, zones = fetch(db, f"select {_VENDOR_COLUMNS} from by_vendor"), fetch(db, _AGREED)
    db.unregister("by_vendor")
    yield "zone_vendor_comparisons", by_vendor
    if not len(zones["p_value"]):
        return
    zones["q_value"] = benjamini_hochberg(zones["p_value"])
    survives = zones["q_value"] <= FALSE_DISCOVERY_RATE
    zones["is_flagged"] = survives & (np.abs(zones["estimate"]) >= SMALLEST_EFFECT)
    yield "zone_comparisons", zones
    for service, channel in dict.fromkeys(
        zip(zones["service"], zones["payment_type"], strict=True)
    ):
        own = (zones["service"] == service) & (zones["payment_type"] == channel)
        counts = {
            "service": service,
            "payment_type": channel,
            "tests": own.sum(),
            "significant_uncorrected": (zones["p_value"][own] <= FALSE_DISCOVERY_RATE).sum(),
            "expected_by_chance": round(FALSE_DISCOVERY_RATE * own.sum(), 2),
            "significant_corrected": survives[own].sum(),
            "flagged": zones["is_flagged"][own].sum(),
            "smallest_effect": SMALLEST_EFFECT,
            "disagreements": zones["vendors_disagree"][own].sum(),
        }
        yield "zone_comparison_counts", counts
