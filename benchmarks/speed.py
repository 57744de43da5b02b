"""Times cityflow beside benchmarks/baseline.py on the same generated files.

python benchmarks/speed.py [CASE ...] [--work DIR] [--real DIR] [--rounds N]
"""

import argparse
import shutil
import sys
from pathlib import Path
from statistics import median

import polars as pl
from measure import CITYFLOW, gigabytes, measure, median_seconds
from queries import compare

from cityflow_assets.core.months import parse_months, shift, span
from cityflow_assets.synthetic.truth import MARKER

BASELINE = [sys.executable, Path(__file__).with_name("baseline.py")]


def fresh(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    return path


def rows(files: list[Path]) -> int:
    return sum(pl.scan_parquet(it).select(pl.len()).collect().item() for it in files)


def generate(name: str, months: str, scale: float, services: str = "yellow,green,fhvhv") -> Path:
    folder = work / name
    if not (folder / "complete").exists():
        zones = ("--zones", real) if real else ()
        given = ("--months", months, "--scale", scale, "--services", services, *zones)
        taken = measure(*CITYFLOW, "generate", fresh(folder), *given)
        count = rows(list(folder.glob("*.parquet")))
        print(f"Generating {name}: {count / taken.seconds / 1e6:.2f}M rows/s")
        (folder / "complete").touch()
    return folder


def build(label: str, source: Path, home: Path, *options: str) -> float:
    taken = measure(*CITYFLOW, "build", "--source", source, "--home", home, *options)
    print(f"{label}: {taken}, lake {gigabytes(home / 'lake'):.2f} GB")
    return taken.seconds


def race(source: Path, months: str) -> Path:
    files = [it for it in sorted(source.rglob("*.parquet")) if it.stem[-7:] in parse_months(months)]
    print(f"{source.name}: {rows(files):,} rows")
    home, ratios = work / f"{source.name}-home", []
    for _ in range(arguments.rounds):
        ours = build("cityflow", source, fresh(home), "--months", months)
        theirs = measure(*BASELINE, fresh(work / "baseline"), *files)
        print(f"baseline: {theirs}, disk {gigabytes(work / 'baseline'):.2f} GB")
        ratios.append(theirs.seconds / ours)
    each = ", ".join(f"{it:.2f}" for it in ratios)
    print(f"cityflow is {median(ratios):.2f} times as fast, the median of {each}")
    return home


def full() -> None:
    source = generate("full", "2025-01..2025-03", 1)
    compare(race(source, "2025-01..2025-03"), source, work / "baseline")


def history() -> None:
    source = generate("history", "2022-01..2025-07", 0.1)
    home = fresh(work / "history-home")
    build("42 months", source, home, "--months", "2022-01..2025-06")
    build("Month 43 alone", source, fresh(work / "alone"), "--months", "2025-07")
    build("Month 43 on top of 42", source, home, "--months", "2025-07")
    for command in (
        ["build"],
        ["--help"],
        ["status"],
        ["sql", "select service, count(*) from fct_trip group by all"],
        ["metric", "trips", "tip_rate", "--by", "service,year"],
    ):
        print(f"{' '.join(command)}: {median_seconds(*CITYFLOW, *command, '--home', home):.2f} s")


def green() -> None:
    if real:
        race(real, "2022-01..2025-12")


def growth() -> None:
    for scale in (1, 10):
        source = generate(f"yellow-{scale}", "2025-01", scale, "yellow")
        build(f"A yellow month at scale {scale}", source, fresh(work / "home"))
    source = generate("long", "2011-01..2026-12", 0.01, "yellow")
    # The generator's yellow starts in 2011, so eight months are dated back to make 200.
    for month in span("2010-05", "2010-12"):
        later = source / f"yellow_tripdata_{shift(month, 12)}.parquet"
        earlier = pl.read_parquet(later).with_columns(pl.selectors.datetime().dt.offset_by("-1y"))
        marker = pl.read_parquet_metadata(later)[MARKER]
        earlier.write_parquet(
            source / f"yellow_tripdata_{month}.parquet", metadata={MARKER: marker}
        )
    for months in ("2010-05..2011-12", "2010-05..2026-12"):
        build(f"Yellow {months} at scale 0.01", source, fresh(work / "home"), "--months", months)


def features() -> None:
    source = generate("yellow-1", "2025-01", 1, "yellow")
    [file] = source.glob("*.parquet")
    trips, folder, home = pl.read_parquet(file), fresh(work / "csv"), work / "home"
    folder.mkdir()
    print(f"A yellow month of {len(trips):,} rows")
    if real:
        points = trips.with_columns(
            (centre + (pl.int_range(pl.len()).hash(seed) % 100_000 / 100_000 - 0.5) / 5).alias(name)
            for seed, (name, centre) in enumerate(
                (f"{end}_{axis}", centre)
                for end in ("pickup", "dropoff")
                for axis, centre in (("longitude", -73.93), ("latitude", 40.73))
            )
        )
        for label, table, dates in (
            ("CSV", trips, "%Y-%m-%d %H:%M:%S"),
            ("CSV with AM and PM", trips, "%m/%d/%Y %I:%M:%S %p"),
            (
                "CSV with coordinates",
                points.drop("PULocationID", "DOLocationID"),
                "%Y-%m-%d %H:%M:%S",
            ),
        ):
            table.write_csv(folder / f"{file.stem}.csv", datetime_format=dates)
            build(label, folder, fresh(home), "--zones", str(real))
    build("Parquet", source, fresh(home))
    for command in (
        ["verify"],
        ["peek", file],
        ["sql", f"select median(trip_distance), max(trip_distance) from '{file}'"],
        ["sql", "--engine", "spark", "select sum(total_usd) from trips"],
        ["sql", "from fct_trip", "--output", folder / "all.csv"],
        ["export", "trips", folder / "all.parquet"],
        ["export", "extracts", folder / "extracts"],
    ):
        seconds = median_seconds(*CITYFLOW, *command, "--home", home, runs=1)
        print(f"{' '.join(map(str, command))}: {seconds:.2f} s")


CASES = {it.__name__: it for it in (full, history, green, growth, features)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--work", type=Path, default=Path("cityflow-bench"), help="Needs 30 GB.")
    parser.add_argument("--real", type=Path, help="The TLC's green months and zone files.")
    parser.add_argument("--rounds", type=int, default=1, help="How often to run each race.")
    arguments = parser.parse_args()
    work, real = arguments.work.resolve(), arguments.real
    for case in arguments.cases:
        print(f"\n== {case}")
        CASES[case]()
