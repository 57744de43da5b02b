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
from queries import compare, time_alone

from cityflow_assets.core.months import describe, parse_months
from cityflow_assets.core.services import SERVICES
from cityflow_assets.defs.instance import open_instance
from cityflow_assets.home.paths import Home
from cityflow_assets.home.settings import Settings

ISO = "%Y-%m-%d %H:%M:%S"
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


def build(label: str, source: Path | str, home: Path, *options: str) -> float:
    taken = measure(*CITYFLOW, "build", "--source", source, "--home", home, *options)
    print(f"{label}: {taken}, lake {gigabytes(home / 'lake'):.2f} GB")
    return taken.seconds


def race(source: Path, months: str) -> Path:
    files = [path for it in parse_months(months) for path in sorted(source.glob(f"*{it}.parquet"))]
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
    compare(race(source, "2025-01..2025-03"), "2025-03-14", source, work / "baseline")


def long_history(name: str, months: str, scale: float, services: str) -> Path:
    """All but the last month, generated as they are built; then the last; then everyday commands."""
    *earlier, last = parse_months(months)
    (home := Home(fresh(work / name))).create()
    zones = str(real) if real else None
    Settings(scale=scale, zones=zones, keep_raw=False).save(home)
    for part in (describe(earlier), last):
        build(part, "synthetic", home.root, "--months", part, "--services", services)
        with open_instance(home) as instance:
            [release] = instance.get_run_records(limit=1)
        print(f"Its release: {release.end_time - release.start_time:.1f} s")
    site = sorted((home.current / "site" / "data").iterdir(), key=lambda it: -it.stat().st_size)
    largest = ", ".join(f"{it.name} {it.stat().st_size / 1e6:.1f} MB" for it in site[:4])
    print(f"{rows([*home.current.glob('trips/*/*/*')]):,} trips")
    print(f"Site: {gigabytes(home.current / 'site') * 1e3:.0f} MB. Largest: {largest}")
    for command in (
        ["build", "--months", months],
        ["status"],
        ["metric", "trips", "tip_rate", "--by", "service,year"],
        ["metric", "trips", "mean_fare", "--by", "weekday,hour"],
        ["metric", "trips", "--by", "pickup_zone,hour", "--top", "10"],
    ):
        seconds = median_seconds(*CITYFLOW, *command, "--home", home.root, runs=3)
        print(f"{' '.join(command)}: {seconds:.2f} s")
    return home.root


def history() -> None:
    long_history("history", "2011-01..2026-01", 0.0005, ",".join(SERVICES))


def billion() -> None:
    time_alone(
        long_history("billion", "2021-12..2026-12", 0.75, "yellow,green,fhvhv"), "2025-03-14"
    )


def demo() -> None:
    print(f"The demo: {measure(*CITYFLOW, 'demo', '--no-serve', '--home', fresh(work / 'home'))}")


def green() -> None:
    if real:
        race(real, "2022-01..2025-12")


def memory() -> None:
    build(
        "A month in one row group",
        generate("one-group", "2022-12", 1, "fhvhv"),
        fresh(work / "home"),
    )
    if real:
        [file] = generate("yellow-4", "2025-01", 4, "yellow").glob("*.parquet")
        (folder := fresh(work / "csv")).mkdir()
        with_coordinates(pl.scan_parquet(file)).sink_csv(
            folder / f"{file.stem}.csv", datetime_format=ISO
        )
        build(
            f"A CSV of {rows([file]):,} rows with coordinates",
            folder,
            fresh(work / "home"),
            "--zones",
            str(real),
        )


def with_coordinates(trips: pl.LazyFrame) -> pl.LazyFrame:
    axes = (("longitude", -73.93), ("latitude", 40.73))
    centres = {f"{end}_{axis}": it for end in ("pickup", "dropoff") for axis, it in axes}
    return trips.drop("PULocationID", "DOLocationID").with_columns(
        (centre + (pl.int_range(pl.len()).hash(seed) % 100_000 / 100_000 - 0.5) / 5).alias(name)
        for seed, (name, centre) in enumerate(centres.items())
    )


def features() -> None:
    source = generate("yellow-1", "2025-01", 1, "yellow")
    [file] = source.glob("*.parquet")
    trips, folder, home = pl.read_parquet(file), fresh(work / "csv"), work / "home"
    folder.mkdir()
    print(f"A yellow month of {len(trips):,} rows")
    if real:
        for label, dates in (("CSV", ISO), ("CSV with AM and PM", "%m/%d/%Y %I:%M:%S %p")):
            trips.write_csv(folder / f"{file.stem}.csv", datetime_format=dates)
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


CASES = {it.__name__: it for it in (full, green, demo, memory, features, history, billion)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--work", type=Path, default=Path("cityflow-bench"), help="Needs 50 GB.")
    parser.add_argument("--real", type=Path, help="The TLC's green months and zone files.")
    parser.add_argument("--rounds", type=int, default=1, help="How often to run each race.")
    arguments = parser.parse_args()
    work, real = arguments.work.resolve(), arguments.real
    for case in arguments.cases:
        print(f"\n== {case}")
        CASES[case]()
