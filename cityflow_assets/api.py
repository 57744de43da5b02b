"""cityflow from Python: open a home, and get a query or a metric as a Polars frame.

from cityflow_assets.api import open_home

city = open_home("cityflow-data")
city.metric("trips", "tip_rate", by="year", where={"borough": "Queens"})
city.sql("select rule, count(*) from quarantine group by all")
"""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import SYNTHETIC_NOTE, Release, at_release, usable_release
from cityflow_assets.query import answers
from cityflow_assets.query.frames import to_frame
from cityflow_assets.query.questions import read_question
from cityflow_assets.query.sql import engine_errors, run_sql
from cityflow_assets.warehouse.reading import open_warehouse

__all__ = ["CityflowError", "CityflowWarning", "Release", "Warehouse", "open_home"]

Values = str | int | Iterable[str | int]


class CityflowWarning(UserWarning):
    """Something that the command line would say beside a result."""


def _listed(values: Values) -> list[str]:
    return (
        [str(it) for it in values]
        if isinstance(values, Iterable) and not isinstance(values, str)
        else [str(values)]
    )


@dataclass(frozen=True)
class Warehouse:
    """Each call reads the release asked for, or else the newest, and holds nothing open afterwards."""

    home: Home

    @property
    def release(self) -> Release:
        """With its `id`, and a `citation`."""
        return usable_release(self.home)

    @property
    def synthetic(self) -> bool:
        return self.release.synthetic

    def sql(self, query: str) -> pl.DataFrame:
        """As `cityflow sql`: read-only, and able to name Parquet and CSV paths."""
        with run_sql(self.home, query) as result:
            return to_frame(result) if result else pl.DataFrame()

    def metrics(self) -> pl.DataFrame:
        """The name, unit and description of each metric."""
        with open_warehouse(self.home) as (db, _):
            return to_frame(answers.list_metrics(db, self.home))

    def metric(
        self,
        *names: str,
        by: Values = (),
        where: Mapping[str, Values] | None = None,
        months: Values = (),
        services: Values = (),
        top: int | None = None,
        details: bool = False,
        vs: Values | None = None,
        rank: str | None = None,
    ) -> pl.DataFrame:
        """As `cityflow metric`: the dimensions, then each metric with its `_low` and `_high`."""
        filters = [f"{name}={','.join(_listed(it))}" for name, it in (where or {}).items()]
        home = at_release(self.home, self.home.release)
        with engine_errors(), open_warehouse(home) as (db, catalogue):
            question = read_question(
                db, catalogue, names, _listed(by), filters, _listed(months), _listed(services)
            )
            earlier = None if vs is None else ",".join(_listed(vs))
            for remark in answers.answer(db, catalogue, question, earlier):
                if "95% intervals" not in remark and not remark.startswith("Compared:"):
                    warnings.warn(remark, CityflowWarning, stacklevel=2)
            return to_frame(
                answers.select_answer(
                    db, catalogue, question, usable_release(home) if details else None, top, rank
                )
            )


def open_home(path: str | Path | None = None, release: str | int | None = None) -> Warehouse:
    """The home at `path`, else at `CITYFLOW_HOME`, else `./cityflow-data`.

    `release` is any name that `cityflow releases` shows.
    """
    home = Home.at(path)
    warehouse = Warehouse(home if release is None else at_release(home, str(release)))
    if warehouse.synthetic:
        warnings.warn(SYNTHETIC_NOTE, CityflowWarning, stacklevel=2)
    return warehouse
