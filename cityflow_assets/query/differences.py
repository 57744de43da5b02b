"""How two releases differ: in their inputs, in their headline figures, and trip by trip."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from cityflow_assets.core.engine import Result, open_database
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import month_of
from cityflow_assets.core.sql_text import identifier, literal, read_parquet
from cityflow_assets.home.inventory import Inventory
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import usable_release
from cityflow_assets.home.settings import Scope
from cityflow_assets.warehouse.changes import Changes
from cityflow_assets.warehouse.metrics.catalogue import HEADLINES
from cityflow_assets.warehouse.metrics.query import Question, answer_sql
from cityflow_assets.warehouse.reading import open_warehouse, release_catalogue
from cityflow_assets.warehouse.reconcile import METRIC_TOLERANCE


def _inventory(home: Home) -> Inventory:
    release = usable_release(home)
    try:
        return Inventory.read(release.folder(home))
    except (FileNotFoundError, ValueError):
        raise CityflowError(f"Release {release.title} is damaged: see cityflow verify.") from None


def _figures(home: Home, names: list[str]) -> dict[tuple[str, str, str], float]:
    """By service, month and metric, as that release defined the metric."""
    with open_warehouse(home) as (db, catalogue):
        names = [name for name in names if name in catalogue.metrics]
        answer = answer_sql(db, catalogue, Question(names, ["service", "month"], intervals=False))
        rows = db.execute(f"select service, month, {', '.join(names)} from ({answer})").fetchall()
    return {
        (service, month_of(month), name): float(value)
        for service, month, *values in rows
        for name, value in zip(names, values, strict=True)
        if value is not None
    }


@dataclass(frozen=True)
class Comparison:
    old: Home
    new: Home
    scope: Scope

    FIGURE_COLUMNS: ClassVar = ("service", "month", "why", "metric", "old", "new", "change")

    @cached_property
    def changes(self) -> Changes:
        return Changes.between(_inventory(self.old), _inventory(self.new))

    def _metrics(self) -> list[str]:
        """The headlines, and any metric whose definition, or a component of which, has changed."""
        old, new = (release_catalogue(it, usable_release(it)) for it in (self.old, self.new))
        changed = [
            name
            for name, metric in new.metrics.items()
            if name in old.metrics
            and (
                old.metrics[name].formula != metric.formula
                or any(old.components[it] != new.components[it] for it in metric.operands)
            )
        ]
        return list(dict.fromkeys([*HEADLINES, *changed]))

    def moved_figures(self) -> list[dict[str, Any]]:
        names = self._metrics()
        before, after = _figures(self.old, names), _figures(self.new, names)
        otherwise = f"{' or '.join(self.changes.others) or 'definition'} changed"
        moved = []
        for key in sorted(
            before.keys() | after.keys(), key=lambda it: (it[:2], names.index(it[2]))
        ):
            service, month, name = key
            old, new = before.get(key), after.get(key)
            is_same = (
                old is not None
                and new is not None
                and math.isclose(old, new, rel_tol=METRIC_TOLERANCE / 1000)
            )
            if self.scope.includes(service, month) and not is_same:
                why = self.changes.months.get((service, month), otherwise)
                change = new / old - 1 if old and new is not None else None
                row = (service, month, why, name, old, new, change)
                moved.append(dict(zip(self.FIGURE_COLUMNS, row, strict=True)))
        return moved

    @contextmanager
    def changed_trips(self) -> Iterator[Result]:
        """Trips are matched by all their values, as a restated file may have them in another order."""
        keys = [
            f"(service = {literal(service)} and source_month = '{month}-01')"
            for (service, month), why in self.changes.months.items()
            if self.scope.includes(service, month)
            and (self.scope.months or why not in ("added", "removed"))
        ]
        trips = f"fct_trip where {' or '.join(keys) or 'false'}"
        with (
            tempfile.TemporaryDirectory(prefix="cityflow-") as scratch,
            open_warehouse(self.old) as (old, _),
            open_warehouse(self.new) as (new, _),
            open_database(None) as db,
        ):
            shared = {*old.table("fct_trip").columns} & {*new.table("fct_trip").columns}
            hashed = f"hash({', '.join(map(identifier, sorted(shared - {'source_row'})))})"
            sides = {"went": old, "came": new}
            counts = {name: Path(scratch, f"{name}-counts") for name in sides}
            for name, side in sides.items():
                side.sql(
                    f"select {hashed} as _hash, count(*) as _count from {trips} group by all"
                ).to_parquet(str(counts[name]))
            for (name, side), other in zip(sides.items(), reversed(sides), strict=True):
                side.sql(
                    f"""select '{name}' as change, rows.* from (from {trips}) as rows inner join (
                      select _hash, own._count - coalesce(other._count, 0) as _extra
                      from {read_parquet([counts[name]])} as own
                      left join {read_parquet([counts[other]])} as other using (_hash) where _extra > 0
                    ) on _hash = {hashed}
                    qualify row_number() over (partition by _hash order by source_row desc) <= _extra"""
                ).to_parquet(str(Path(scratch, name)))
            both = " union all by name ".join(
                f"from {read_parquet([Path(scratch, it)])}" for it in sides
            )
            yield Result(
                db, db.sql(f"from ({both}) order by service, pickup_at, change desc, source_row")
            )
