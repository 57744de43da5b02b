"""Kills `cityflow build` at seeded random moments, and checks the home after each.

    python benchmarks/kills.py [--kills 30] [--seed 0]

Two versions of the same months take turns as the source, so that there is always work to interrupt.
After each kill, every service-month of the release must be one whole version. After each round of
kills, an undisturbed build must give the warehouse that a new home gets, and `verify` must pass.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
from measure import CITYFLOW

from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import current_release
from cityflow_assets.warehouse.reading import open_warehouse

MONTHS = ["--months", "2025-01..2025-02", "--services", "yellow,green", "--scale", "0.002"]
BUILD = ["build", "--force"]
"""Months this small differ by chance by more than a restatement may."""
KILLS_IN_A_ROUND = 10

Fingerprint = set[tuple[object, ...]]


def cityflow(*arguments: object) -> None:
    done = subprocess.run([*CITYFLOW, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"cityflow {arguments[0]} failed:\n{done.stdout}{done.stderr}")


def fingerprint(home: Home) -> Fingerprint:
    """For each service-month, a hash of its rows in every relation."""
    with open_warehouse(home) as (db, catalogue):
        months = dict.fromkeys(("fct_trip", "quarantine", "flagged"), "source_month")
        months |= dict.fromkeys(catalogue.rollups, "month")
        rows = " union all ".join(
            f"select service, {month} as month, hash(it) as row from {name} as it"
            for name, month in months.items()
        )
        sql = f"select service, month, count(*), sum(row) from ({rows}) group by all"
        return set(db.execute(sql).fetchall())


def run_until(home: Home, source: Path, cpu_seconds: float, whole_group: bool) -> float | None:
    """Returns the build's CPU time if it finished first. Unlike the clock, load does not move that."""
    command = [*CITYFLOW, *BUILD, "--source", str(source), "--home", str(home.root)]
    log = home.root.with_suffix(".log")
    with (
        log.open("w") as said,
        subprocess.Popen(command, stdout=said, stderr=said, start_new_session=True) as build,
    ):
        family: dict[psutil.Process, float] = {psutil.Process(build.pid): 0}
        while build.poll() is None and sum(family.values()) < cpu_seconds:
            time.sleep(0.05)
            try:
                for process in (owner := psutil.Process(build.pid), *owner.children(True)):
                    family[process] = sum(process.cpu_times()[:2])
            except psutil.NoSuchProcess:
                continue
        if build.returncode is not None:
            assert build.returncode == 0, f"A build left alone failed:\n{log.read_text()}"
            return sum(family.values())
        (os.killpg if whole_group else os.kill)(build.pid, signal.SIGKILL)
    _, alive = psutil.wait_procs(list(family), timeout=120)
    assert all(it.status() == psutil.STATUS_ZOMBIE for it in alive), "A worker outlived its build."
    return None


def stage(home: Home, since: float) -> str:
    names = [path.name for path in home.root.glob("staging/*") if path.stat().st_mtime > since]
    if "release" in names:
        return "releasing"
    return "in a month or the dimensions" if names else "starting, or between stages"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    chance = random.Random(given.seed)
    with tempfile.TemporaryDirectory() as scratch:
        sources = [Path(scratch, f"source-{seed}") for seed in (0, 1)]
        expected = []
        for seed, source in enumerate(sources):
            cityflow("generate", source, *MONTHS, "--seed", seed)
            calm = Home(Path(scratch, f"calm-{seed}"))
            cost = run_until(calm, source, float("inf"), True) or 0
            expected.append(fingerprint(calm))
        home, hit, turn = Home(Path(scratch, "home")), Counter[str](), 0
        while hit.total() < given.kills:
            for _ in range(min(KILLS_IN_A_ROUND, given.kills - hit.total())):
                started = time.time()
                # About the first fifth of a build is imports.
                moment = chance.uniform(0.2, 1) * cost
                if run_until(home, sources[turn], moment, chance.random() < 0.5):
                    turn = 1 - turn
                    continue
                hit[at := stage(home, started)] += 1
                print(f"Kill {hit.total()}: {at}", file=sys.stderr)
                if current_release(home):
                    assert fingerprint(home) <= expected[0] | expected[1], "A month is not whole."
                turn = 1 - turn if at == "releasing" else turn
            cityflow(*BUILD, "--source", sources[turn], "--home", home.root)
            assert fingerprint(home) == expected[turn], "The warehouse differs from a calm one."
            assert not any(home.root.glob("staging/*")), "Staging was not cleaned up."
            cityflow("verify", "--home", home.root)
            turn = 1 - turn
    print(f"{hit.total()} kills, and nothing lost or doubled: {dict(hit)}")


if __name__ == "__main__":
    main()
