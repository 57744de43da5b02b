"""The seeded studies behind docs/statistics.md. Prints its tables as Markdown.

    python benchmarks/calibration.py [intervals alarms power zones congestion real] [--green HOME]

HOME holds the real green months of 2022 to 2025, and adds the studies on real data.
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


def alarms(runs, green):
    penalties = (12, 16, 20, 24)
    table(
        f"Runs with a false changepoint, of {runs(300)} with no step",
        ["Noise", *(f"Penalty {it}" for it in penalties)],
        (
            [name]
            + [
                simulations.changepoint_rates(runs(300), penalty=it, seed=1, **case)["false"]
                for it in penalties
            ]
            for name, case in noises(green).items()
        ),
    )


def power(runs, green):
    def row(step, case):
        rates = simulations.changepoint_rates(runs(200), step, seed=2, **case)
        covered = rates["covered"] / max(rates["seen"], 1e-9)
        return [rates["seen"], rates["dated"], rates["sized"], covered, rates["false"]]

    table(
        f"Runs in which a step is found, of {runs(200)}",
        ["Noise", "Step", "Within 28 days", "Within 3 days", "And 2 points", "Covered", "Another"],
        (
            [name, f"{step:+.0%}", *row(step, case)]
            for name, case in noises(green).items()
            for step in (0.12, -0.12 if not case else 0.25)
        ),
    )


def zones(runs, _green):
    table(
        "200 zones",
        ["Days", "Runs", "p under 0.05", "Any survives", "Any flagged", "Found", "False flags"],
        (
            [
                days,
                runs(count),
                *simulations.zone_false_alarms(runs(count), days, seed=1).values(),
                *simulations.zone_power(runs(20), days, seed=2).values(),
            ]
            for days, count in ((31, 300), (91, 200), (365, 100))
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


def congestion(runs, _green):
    covered = simulations.congestion_coverage(runs(4000), seed=1)
    table("A planted change of -4%", ["Runs", "Covered"], [[runs(4000), covered]])


def main():
    studies = {it.__name__: it for it in (intervals, alarms, power, zones, congestion, real)}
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
