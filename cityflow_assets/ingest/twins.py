"""The rules that compare rows with each other: duplicates and reversals.

Both kinds of twin share their times and places. One narrow pass finds the few rows that share
those with any other row, and only they are compared in full.
"""

from functools import reduce
from operator import add

import numpy as np
import polars as pl

from cityflow_assets.sources.files.layouts import Match

TWIN_FACTS = ("is_duplicate", "is_reversal", "is_reversed")

_TIMES_AND_PLACES = ("pickup_", "dropoff_")
_SAME_TRIP = ("operator", "pickup_at", "dropoff_at", "pickup_zone_id", "dropoff_zone_id")
_ROWS_AT_ONCE = 1_000_000


def find_candidates(source: pl.LazyFrame, match: Match) -> list[pl.Series]:
    """Positions of the rows that may have a twin, in batches that never part a row from them."""
    # With no fare or id, a row has so few columns that distinct trips coincide in all of them.
    if not match.fields.keys() & {"fare", "ride_id", "bike_id"}:
        return []
    keys = [name for field, name in match.fields.items() if field.startswith(_TIMES_AND_PLACES)]
    if len(keys) >= 4 and "dropoff_at" in match.fields:
        keys.remove(match.fields["dropoff_at"])  # It is slow to read, and the rest seldom coincide.
    narrow = source.select(
        reduce(
            add, (pl.selectors.by_name(name).as_expr().hash(seed) for seed, name in enumerate(keys))
        )
    )
    hashes = narrow.collect(engine="streaming").to_series()
    ordered = hashes.sort(multithreaded=False).to_numpy()
    repeated = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
    del ordered
    size = _ROWS_AT_ONCE // 2
    batches = (pl.Series(repeated[at : at + size]) for at in range(0, len(repeated), size))
    return [hashes.is_in(batch.implode()).arg_true() for batch in batches]


def among(positions: list[pl.Series]) -> pl.Expr:
    return pl.col("position").is_in(pl.concat([pl.Series(dtype=pl.UInt32), *positions]).implode())


def _pair_reversals(rows: pl.DataFrame) -> pl.DataFrame:
    """The nth negative row of a trip cancels its nth positive row with the opposite fare."""
    key = [*_SAME_TRIP, "fare_cents"]

    def numbered(side: pl.DataFrame) -> pl.DataFrame:
        return side.select("position", *key, nth=pl.int_range(pl.len()).over(key))

    total, fare = pl.col("total_cents"), pl.col("fare_cents")
    negative = numbered(rows.filter(total < 0).with_columns(-fare))
    positive = numbered(rows.filter(total > 0))
    return negative.join(positive, on=[*key, "nth"], nulls_equal=True, suffix="_twin")


def find_twins(normalised: pl.LazyFrame, candidates: list[pl.Series]) -> dict[str, pl.Expr]:
    """For each of `TWIN_FACTS`, an expression that is true of the rows that it describes.

    `normalised` has the lake's columns, the rules' evidence and the `original` row.
    """
    found: dict[str, list[pl.Series]] = {fact: [] for fact in TWIN_FACTS}
    for rows in candidates:
        twins = (
            normalised.filter(among([rows]))
            .select(
                "position",
                "original",
                "is_taxi",
                "payment_type",
                *_SAME_TRIP,
                "fare_cents",
                "total_cents",
            )
            .collect(engine="streaming")
            .sort("position")
        )
        is_first = twins["original"].is_first_distinct()
        found["is_duplicate"].append(twins["position"].filter(~is_first))
        pairs = _pair_reversals(
            twins.filter(is_first, "is_taxi", pl.col("payment_type") != "voided")
        )
        found["is_reversal"].append(pairs["position"])
        found["is_reversed"].append(pairs["position_twin"])
    return {fact: among(parts) for fact, parts in found.items()}
