"""Times analysts' queries on our warehouse, on the raw files and on the baseline's table.

python benchmarks/queries.py HOME SOURCE BASELINE_DIR

The first four are those of the "1.1 billion taxi rides" benchmark. Each is written once, in
fct_trip's names, which a view gives to the other two sides.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import duckdb
from baseline import normalise
from measure import CITYFLOW, median_seconds

from cityflow_assets.api import open_home
from cityflow_assets.core.sql_text import literal

SHORTEST = 0.02
"""A time below this counts as this."""

QUERIES = {
    "Count by service": "select service, count(*) from trips group by all",
    "Mean total by passengers": "select passenger_count, avg(total_usd) from trips group by all",
    "Count by passengers and year": "select passenger_count, year(pickup_at), count(*) from trips group by all",
    "The same, by rounded distance": """select passenger_count, year(pickup_at), round(distance_miles),
        count(*) from trips group by all order by 2, 4 desc""",
    "Count by operator": "select operator, count(*) from trips group by all",
    "Mean fare by zone": "select pickup_zone_id, avg(fare_usd) from trips group by all",
    "One day, by dropoff time": """select count(*), sum(total_usd) from trips
        where dropoff_at >= '{day}' and dropoff_at < date '{day}' + 1""",
    "One route's p90 by hour": """select hour(pickup_at), quantile_cont(duration_seconds, 0.9) from trips
        where pickup_zone_id = 132 and dropoff_zone_id = 230 group by all""",
    "Fares over $400": "select count(*), avg(distance_miles) from trips where fare_usd > 400",
    "The ten dearest trips": "select * from trips order by total_usd desc limit 10",
    "The busiest routes": """select pickup_zone_id, dropoff_zone_id, count(*) from trips
        group by all order by 3 desc limit 20""",
    "Card tips by day": """select pickup_at::date, sum(tip_usd) / sum(fare_usd) from trips
        where payment_type = 'card' group by all""",
    "Green's median distance": "select median(distance_miles) from trips where service = 'green'",
    "Speed by weekday and hour": """select isodow(pickup_at), hour(pickup_at),
        sum(distance_miles) / sum(duration_seconds) from trips group by all""",
    "An hour's trips from JFK": """select * from trips where pickup_zone_id = 132
        and pickup_at between '{day} 08:00' and '{day} 09:00'""",
}

_NAMES = """pu_ts as pickup_at, do_ts as dropoff_at, pu as pickup_zone_id, dz as dropoff_zone_id,
    passengers as passenger_count, miles as distance_miles, payment as payment_type, fare as fare_usd,
    tip as tip_usd, total as total_usd, seconds as duration_seconds"""


def raw_files(source: Path) -> str:
    selects = []
    for service in ("yellow", "green", "fhvhv"):
        if any(source.glob(f"{service}_*.parquet")):
            files = (
                f"read_parquet({literal(source / f'{service}_*.parquet')}, union_by_name = true)"
            )
            present = {name.lower() for name in duckdb.sql(f"from {files}").columns}
            selects.append(
                f"""select '{service}' as service, pulocationid as pu, dolocationid as dz,
                {normalise(service, present)}, date_diff('second', pu_ts, do_ts) as seconds from {files}"""
            )
    return f"({' union all '.join(selects)})"


def client(database: Path | None, rows: str | None = None) -> Callable[[str], object]:
    db = duckdb.connect(database or ":memory:", read_only=database is not None)
    db.execute("set enable_progress_bar = false")
    if rows:
        db.execute(f"create temp view trips as select * rename ({_NAMES}) from {rows}")
    return lambda sql: db.sql(sql).to_arrow_table()


def timed(ask: Callable[[], object]) -> float:
    started = time.perf_counter()
    ask()
    return time.perf_counter() - started


def time_alone(home: Path, day: str) -> None:
    """For a home too large to have a baseline. `day` is one that it holds."""
    ask = client(home / "warehouse.duckdb")
    for name, template in QUERIES.items():
        print(f"| {name} | {timed(partial(ask, template.format(day=day))):.2f} |")


def compare(home: Path, day: str, source: Path, baseline: Path) -> None:
    warnings.simplefilter("ignore")
    sides = {
        "cityflow": client(home / "warehouse.duckdb"),
        "raw files": client(None, raw_files(source)),
        "baseline": client(baseline / "warehouse.duckdb", "fact"),
        "Python API": open_home(home).sql,
    }
    print(f"| Query | {' | '.join(sides)} | cityflow sql |")
    ratios: dict[str, list[float]] = {"raw files": [], "baseline": []}
    for name, template in QUERIES.items():
        sql = template.format(day=day)
        # The sides take turns, so that a slow moment of the machine's falls on all alike.
        rounds = [[timed(partial(ask, sql)) for ask in sides.values()] for _ in range(3)]
        seconds = dict(zip(sides, map(median, zip(*rounds, strict=True)), strict=True))
        with tempfile.TemporaryDirectory() as scratch:
            command = (*CITYFLOW, "sql", sql, "--home", home, "--output", Path(scratch, "rows.csv"))
            whole = median_seconds(*command, runs=1)
        print(f"| {name} | {' | '.join(f'{it:.2f}' for it in (*seconds.values(), whole))} |")
        for other, listed in ratios.items():
            listed.append(max(seconds["cityflow"], SHORTEST) / max(seconds[other], SHORTEST))
    for other, listed in ratios.items():
        print(
            f"Against {other}: {geometric_mean(listed):.2f} of its time, and {max(listed):.1f} at worst"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("day")
    for argument in ("source", "baseline"):
        parser.add_argument(argument, type=Path)
    compare(**vars(parser.parse_args()))
