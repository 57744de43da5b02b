"""The seeded studies behind docs/statistics.md. Prints its tables as Markdown.

    python benchmarks/calibration.py [STUDY ...] [--green HOME]

HOME holds the real green months of 2022 to 2025, and adds the studies on real data. Those on real
yellow also need CITYFLOW_TEST_DATA.
"""

import argparse
import os
import sys
from pathlib import Path

# The matrices are small, so threads only get in each other's way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import duckdb
import simulations


def table(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (f"{it:.1%}" if isinstance(it, float) else str(it) for it in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def intervals(runs, _green):
    spans = [(31, False), (91, False), (365, False), (365, True)]
    table(
        f"Coverage of 95% intervals, {runs(2000)} runs each",
        ["Metric", "Trips a day", "Month", "Quarter", "Year", "Year, by month"],
        (
            [f"`{name}`", f"{size:,}"]
            + [
                simulations.interval_coverage(name, days, size, runs(2000), monthly)
                for days, monthly in spans
            ]
            for name in ("trips_per_day", "mean_fare", "tipped_share")
            for size in (3, 2000, 100_000)
        ),
    )


def noises(green):
    cases = {"AR(1), four years": {}, "AR(1), one year": {"years": 1}}
    if green:
        noise = simulations.resampled(simulations.real_residuals(green))
        cases["Real green, four years"] = {"noise": noise}
    return cases


def changepoints(runs, green):
    def row(step, case):
        rates = simulations.changepoint_rates(runs(100), step, seed=2, **case)
        if not step:
            return ["", "", rates["false"]]
        return [rates["dated"], rates["covered"] / max(rates["seen"], 1e-9), rates["false"]]

    table(
        f"Of {runs(100)} runs",
        ["Noise", "Step", "Within 3 days", "Covered", "A false change"],
        (
            [name, f"{step:+.0%}", *row(step, case)]
            for name, case in noises(green).items()
            for step in (0, 0.25 if case else 0.12)
        ),
    )


def planted(_runs, green):
    if not green:
        return
    everything, trips = simulations.real_green(green)

    def row(first, last):
        days = simulations.calendar(f"{first}-01-01", f"{last}-12-31")
        own = trips[everything.is_in(days.dates)]
        rates = simulations.planted_step_rates(days, own).values()
        return [f"{first} to {last}", *rates, len(simulations.decompose(days, own).changes)]

    spans = ((2022, 2023), (2023, 2024), (2024, 2025), (2022, 2025))
    header = ["Real green", "+20% found", "-20% found", "Changes if untouched"]
    table("A step planted every 11 days in turn", header, (row(*it) for it in spans))


def zones(runs, _green):
    table(
        "200 zones and two vendors",
        ["Days", "Runs", "p under 0.05", "Any survives", "Any flagged", "Found", "False flags"],
        (
            [
                days,
                runs(count),
                *simulations.zone_false_alarms(
                    runs(count), days, seed=1, vendors=(0.75, 0.25)
                ).values(),
                *simulations.zone_power(runs(20), days, seed=2, vendors=(0.75, 0.25)).values(),
            ]
            for days, count in ((31, 100), (365, 50))
        ),
    )


def real(runs, green):
    if not green:
        return
    residuals = simulations.real_residuals(green)
    print(f"\nReal residuals have a standard deviation of {residuals.std():.1%}.")
    changes = simulations.changes_beside_plain_comparisons(green)
    table("Real changepoints", ["Date", "Reported", "28 days either side"], changes)
    noise = simulations.resampled(residuals)
    table(
        f"Coverage of trips per day on real noise, {runs(2000)} runs each",
        ["Month", "Quarter", "Year"],
        [[simulations.coverage_on_noise(noise, days, runs(2000)) for days in (31, 91, 365)]],
    )
    counts = simulations.zones_that_replicate(green)
    table("Real zones", ["Flagged in 2022 and 2023", "Same sign in 2024 and 2025"], [counts])


def placebos(runs, green):
    covered = simulations.congestion_coverage(runs(2000), seed=1)
    table("A planted change of -4%", ["Runs", "Covered"], [[runs(2000), covered]])
    series = {"Green": simulations.real_green(green)} if green else {}
    if folder := os.environ.get("CITYFLOW_TEST_DATA"):
        series["Yellow"] = simulations.real_yellow(Path(folder))
    table(
        "Intervals that exclude zero",
        ["Real trips", "Congestion: dates", "Exclude zero", "`--vs year`: periods", "Exclude zero"],
        (
            [name, *simulations.placebo_rate(*it), *simulations.yearly_change_misses(*it)]
            for name, it in series.items()
        ),
    )


def main():
    studies = {it.__name__: it for it in (intervals, changepoints, planted, zones, placebos, real)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("studies", nargs="*", default=list(studies), help=", ".join(studies))
    parser.add_argument("--green", type=Path, metavar="HOME")
    parser.add_argument("--scale", type=float, default=1, help="a share of the runs")
    options = parser.parse_args()
    if unknown := set(options.studies) - set(studies):
        parser.error(f"no such study: {', '.join(unknown)}")
    green = options.green and duckdb.connect(options.green / "warehouse.duckdb", read_only=True)
    for name in options.studies:
        studies[name](lambda count: max(2, round(count * options.scale)), green)


if __name__ == "__main__":
    main()
