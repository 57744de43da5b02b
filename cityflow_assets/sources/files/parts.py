"""Joins the files of one month, and refuses those that hold the same trips."""

from functools import reduce
from operator import add

import numpy as np
import polars as pl

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.sql_text import identifier
from cityflow_assets.sources.files.columns import FIELDS
from cityflow_assets.sources.files.layouts import Match
from cityflow_assets.sources.files.opened import UNREADABLE, Opened

_MEASURED = ("fare", "total", "distance", "pickup_zone", "dropoff_zone")
_MOST_OF_A_PART = 0.5
_OF_A_MONTH = 0.001
"""About 7 trips in a million repeat another's times, places and amounts."""


def require_no_overlap(parts: list[Opened], names: list[str]) -> None:
    """Trips are compared by what any format keeps of them. A spreadsheet drops the seconds."""
    common = set.intersection(*({*it.match.fields} for it in parts))

    def has_seconds(part: Opened) -> bool:
        seconds = part.column("pickup_at").cast(pl.Datetime("ms")).dt.second()
        found = part.rows.head(1000).select(seconds).collect().to_series()
        return len(found) < 3 or bool((found > 0).any())

    step = 1000 if all(map(has_seconds, parts)) else 60_000

    def trips(part: Opened) -> np.ndarray:
        times = (part.column(it) for it in ("pickup_at", "dropoff_at") if it in common)
        numbers = (
            part.column(it).cast(pl.Float64, strict=False) for it in _MEASURED if it in common
        )
        keys = [it.cast(pl.Datetime("ms")).to_physical() // step for it in times]
        keys += [(it * 100).round().cast(pl.Int64, strict=False) for it in numbers]
        keys += [part.column(it).cast(pl.String) for it in common & {"dispatching_base"}]
        hashed = reduce(add, (it.hash(seed) for seed, it in enumerate(keys)))
        dated = part.rows.filter(part.column("pickup_at").is_not_null())
        return np.unique(dated.select(hashed).collect(engine="streaming").to_series().to_numpy())

    held = list(map(trips, parts))
    together = np.concatenate(held)
    together.sort()
    repeats = together[1:][together[1:] == together[:-1]]
    shares = [np.isin(it, repeats).sum() / max(len(it), 1) for it in held]
    is_distinctive = step == 1000 and "fare" in common
    if max(shares) > _MOST_OF_A_PART or (
        is_distinctive and len(repeats) > _OF_A_MONTH * len(together)
    ):
        first = int(np.argmax(shares))
        common_trips = [len(np.intersect1d(held[first], it, assume_unique=True)) for it in held]
        common_trips[first] = 0
        second = int(np.argmax(common_trips))
        raise CityflowError(
            f"{names[first]} and {names[second]} overlap, in {common_trips[second]:,} trips: the files "
            "of a month must each have trips of their own."
        )


def joined(parts: list[Opened]) -> Opened:
    """In order. They may differ in layout: a field keeps its first spelling."""
    if len(parts) == 1:
        return parts[0]
    if len({part.synthetic for part in parts}) > 1:
        raise CityflowError("Some parts of this month are generated, and some real: keep one kind.")
    fields: dict[str, str] = {}
    frames, selects = [], []
    for part in parts:
        names = {it: fields.setdefault(field, it) for field, it in part.match.fields.items()}
        kept = [*names, *part.match.unknown, UNREADABLE]
        frames.append(part.rows.select(pl.selectors.by_name(kept, require_all=False)).rename(names))
        amounts = (
            f"{identifier(name)}::double as {identifier(fields[field])}"
            for field, name in part.match.fields.items()
            if FIELDS[field] == "money"
        )
        selects.append(f"select true as is_row, {', '.join(amounts)} from {part.sql}")
    unknown = [*dict.fromkeys(name for part in parts for name in part.match.unknown)]
    match = Match(
        parts[0].match.service,
        "+".join(dict.fromkeys(part.match.layout for part in parts)),
        fields,
        unknown,
        [*dict.fromkeys([*fields.values(), *unknown])],
        all(part.match.could_be_green for part in parts),
    )
    # DuckDB limits how deep a chain of unions may be, so thousands of parts are joined in pairs.
    while len(selects) > 1:
        pairs = (selects[at : at + 2] for at in range(0, len(selects), 2))
        selects = [" union all by name ".join(f"({it})" for it in pair) for pair in pairs]
    return Opened(
        pl.concat(frames, how="diagonal_relaxed", parallel=False),
        f"({selects[0]})",
        match,
        parts[0].synthetic,
        clock=next((part.clock for part in parts if part.clock), None),
    )
