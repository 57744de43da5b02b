"""Times the same months, from an empty home to their release, by each way of starting a build.

python benchmarks/interfaces.py SOURCE MONTHS [WAY ...] [--without SETTING] [--work DIR]
"""

import argparse
import shutil
import sys
import time
from pathlib import Path

import yaml
from measure import CITYFLOW, measure

from cityflow_assets.core.months import describe, parse_months
from cityflow_assets.defs.instance import instance_folder, open_instance
from cityflow_assets.home.inventory import Inventory
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import current_release
from cityflow_assets.home.settings import Settings

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from daemons import dev
from homes import wait_for

NEW_YEAR, EVERY_MINUTE = "0 0 1 1 *", "* * * * *"


def new_home(name: str, schedule: str = NEW_YEAR) -> Home:
    home = Home(arguments.work.resolve() / f"{name}-home")
    shutil.rmtree(home.root, ignore_errors=True)
    home.create()
    source = str(arguments.source.resolve())
    Settings(source=source, months=describe(arguments.months), schedule=schedule).save(home)
    file = instance_folder(home) / "dagster.yaml"
    config = yaml.safe_load(file.read_text())
    config.pop(arguments.without, None)
    file.write_text(yaml.safe_dump(config))
    return home


def wait_for_release(home: Home) -> float:
    def is_released() -> bool:
        builds = Inventory.read(home.current).builds if current_release(home) else []
        return {it.month for it in builds} >= {*arguments.months}

    wait_for(is_released, "the release", seconds=3600)
    return time.time()


def command_line() -> float:
    months = describe(arguments.months)
    return measure(*CITYFLOW, "build", "--months", months, "--home", new_home("cli").root).seconds


def backfill() -> float:
    """From the click."""
    with dev(home := new_home("backfill")) as ui:
        ui.backfill(arguments.months)
        clicked = time.time()
        return wait_for_release(home) - clicked


def schedule() -> float:
    """From the minute at which it is due."""
    with dev(home := new_home("schedule", EVERY_MINUTE)), open_instance(home) as instance:
        released = wait_for_release(home)
        [first] = instance.get_run_records(limit=1, ascending=True)
        return released - first.create_timestamp.replace(second=0, microsecond=0).timestamp()


WAYS = {it.__name__: it for it in (command_line, backfill, schedule)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="A folder whose last months these are.")
    parser.add_argument("months", type=parse_months)
    parser.add_argument("ways", nargs="*", default=list(WAYS), help=", ".join(WAYS))
    parser.add_argument(
        "--without",
        choices=["event_log_storage", "run_launcher"],
        help="Use Dagster's default in place of our class.",
    )
    parser.add_argument("--work", type=Path, default=Path("cityflow-bench"))
    arguments = parser.parse_args()
    for way in arguments.ways:
        print(f"{way}: {WAYS[way]():.1f} s", flush=True)
