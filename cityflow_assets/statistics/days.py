"""A run of days, and the holiday that each one is near."""

from dataclasses import dataclass
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Columns = dict[str, Any]
"""Rows for a table: each value is an array, or one value for all rows. NaN is stored as NULL."""

# 20 December to 3 January go by date. Any other day within three of a holiday goes by the nearest.
_CALENDAR = """
with near as (
  select date_day + shift as date_day, arg_min(
    holiday_name || case shift when 0 then '' when -1 then ': eve' when 1 then ': next day'
      else ': near' end, 2 * abs(shift) + (shift > 0)::int) as term
  from dim_date, (select unnest([-3, -2, -1, 0, 1, 2, 3]) as shift)
  where is_holiday and (shift = 0 or holiday_name not like '%(observed)')
  group by all
)
select date_day, coalesce(holiday_name, '') as holiday_name,
  case when strftime(date_day, '%m-%d') not between '01-04' and '12-19'
    then 'Year end: ' || strftime(date_day, '%m-%d') else coalesce(term, '') end as term
from dim_date left join near using (date_day)
order by date_day"""


@dataclass(frozen=True)
class Calendar:
    """Consecutive days. A name or term is '' on a day that has none."""

    dates: Array
    holiday_names: Array
    holiday_terms: Array
    """Days with the same term are taken to have the same holiday effect."""

    @property
    def is_ordinary(self) -> Array:
        """Clear of holidays and their neighbours, which do not recur after 52 weeks."""
        terms = self.holiday_terms
        is_near = np.char.endswith(terms, ": near") & ~np.char.startswith(terms, "Thanksgiving")
        ordinary: Array = (terms == "") | is_near
        return ordinary

    def between(self, first: np.datetime64, last: np.datetime64) -> "Calendar":
        kept = (self.dates >= first) & (self.dates <= last)
        return Calendar(self.dates[kept], self.holiday_names[kept], self.holiday_terms[kept])

    def spread(self, dates: Array, values: Array) -> Array:
        """The values on their days, with 0 on every other day."""
        index = (dates.astype("datetime64[D]") - self.dates[0]).astype(int)
        inside = (index >= 0) & (index < len(self.dates))
        return np.bincount(index[inside], values[inside], len(self.dates)).astype(float)

    def is_in(self, days: Array) -> Array:
        return np.isin(self.dates, days)


def fetch(db: duckdb.DuckDBPyConnection, sql: str) -> dict[str, Array]:
    """A query's columns, with NaN for a NULL double."""
    return {name: np.ma.filled(it, np.nan) for name, it in db.execute(sql).fetchnumpy().items()}


def read_calendar(db: duckdb.DuckDBPyConnection) -> Calendar:
    dates, names, terms = fetch(db, _CALENDAR).values()
    return Calendar(dates.astype("datetime64[D]"), names.astype(str), terms.astype(str))


def loaded_days(db: duckdb.DuckDBPyConnection) -> dict[str, Array]:
    rows = db.execute(
        """select service, list(date order by date) from mart_days where is_covered
        group by service order by service"""
    ).fetchall()
    return {service: np.array(days, "datetime64[D]") for service, days in rows}


def is_outage(dates: Array, trips: Array) -> Array:
    """Days with no trips, in a month so busy that the records must be missing."""
    month = np.unique(dates.astype("datetime64[M]"), return_inverse=True)[1]
    busy = np.bincount(month, trips) > 20 * np.bincount(month, trips > 0)
    outage: Array = (trips == 0) & busy[month]
    return outage
