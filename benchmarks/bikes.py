"""Builds a nested zip of generated rides, and simulates a backfill, each as a whole process.

    python benchmarks/bikes.py [--rides 5000000] [--days 90] [--stations station_information.json]

Without `--stations`, the backfill runs on a grid of as many stations and docks as Citi Bike has.
"""

import argparse
import json
import sys
import tempfile
import zipfile
from pathlib import Path

from measure import CITYFLOW, measure

from cityflow_assets.api import Warehouse
from cityflow_assets.home.paths import Home
from cityflow_assets.synthetic.month import generate_month
from cityflow_assets.synthetic.schematic import write_schematic
from cityflow_assets.synthetic.truth import read_truth

MONTH, RIDES_AT_SCALE_1 = "2023-08", 3_850_000


def count(home: Path, relation: str) -> int:
    return int(Warehouse(Home.at(home)).sql(f"select count(*) from {relation}").item())


def archive(folder: Path, rides: int) -> None:
    write_schematic(source := folder / "source")
    month = generate_month("citibike", MONTH, folder, source, rides / RIDES_AT_SCALE_1)
    year = source / f"{MONTH[:4]}-citibike-tripdata.zip"
    with zipfile.ZipFile(year, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as outer:
        outer.write(month, f"{year.stem}/{month.name}")
    cost = measure(*CITYFLOW, "build", "--source", source, "--home", folder / "archive")
    truth = read_truth(month)
    if count(folder / "archive", "fct_trip") != truth.clean_rows:
        sys.exit("The warehouse does not hold the rides that were generated.")
    print(f"{truth.rows:,} rides in a nested zip of {year.stat().st_size / 1e6:,.0f} MB: {cost}")


def backfill(folder: Path, days: int, stations: Path | None) -> None:
    if stations is None:
        grid = [
            {
                "station_id": n,
                "lat": 40.64 + n // 32 / 310,
                "lon": -74.02 + n % 32 / 235,
                "capacity": 32,
            }
            for n in range(2208)
        ]
        (stations := folder / "stations.json").write_text(json.dumps({"data": {"stations": grid}}))
    home = folder / "backfill"
    cost = measure(*CITYFLOW, "simulate", "--stations", stations, "--days", days, "--home", home)
    print(f"{count(home, 'sim_trips'):,} modelled rides over {days} days: {cost}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rides", type=int, default=5_000_000, help="0 skips the zip.")
    parser.add_argument("--days", type=int, default=90, help="0 skips the backfill.")
    parser.add_argument("--stations", type=Path)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if asked.rides:
            archive(Path(scratch), asked.rides)
        if asked.days:
            backfill(Path(scratch), asked.days, asked.stations)
