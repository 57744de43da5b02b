"""The home's Dagster instance, which the CLI and the UI share, and its cluster's."""

import re
from importlib.resources import files
from pathlib import Path

import dagster as dg
import yaml

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.machine import worker_count
from cityflow_assets.home.paths import Home, write_atomically
from cityflow_assets.home.settings import Settings

CLUSTER_RUNS = 64


def instance_folder(home: Home, cluster: bool = False) -> Path:
    """Creates the instance on first use. Its dagster.yaml is the user's to edit from then on."""
    # Dagster puts the path into a URL as it is.
    if odd := re.search(r"\?|%[0-9a-fA-F]{2}", str(home.root)):
        raise CityflowError(f"Dagster cannot work in a path with '{odd[0]}': rename {home.root}.")
    folder = home.root / "dagster" / ("cluster" if cluster else "")
    with home.lock("dagster"):
        if not (folder / "dagster.yaml").exists():
            shipped = files(__package__) / ("cluster.yaml" if cluster else "local.yaml")
            runs = CLUSTER_RUNS if cluster else worker_count(Settings.load(home).workers)
            write_atomically(
                folder / "dagster.yaml", shipped.read_text().replace("$RUNS", str(runs))
            )
        # A home of format 1 names the event log and the launcher where they were then.
        text = (folder / "dagster.yaml").read_text()
        moved = re.sub(r"cityflow_assets\.graph\.\w+", "cityflow_assets.defs.private_api", text)
        if moved != text:
            write_atomically(folder / "dagster.yaml", moved)
    return folder


def open_instance(home: Home, cluster: bool = False) -> dg.DagsterInstance:
    folder = instance_folder(home, cluster)
    with home.lock("dagster"):
        # Dagster takes the file's path for a pattern, and with brackets in it finds no settings.
        config = yaml.safe_load((folder / "dagster.yaml").read_bytes())
        if "event_log_storage" in config:
            config["event_log_storage"]["config"]["base_dir"] = str(folder)
        instance = dg.DagsterInstance.local_temp(str(folder), config)
        instance.get_runs_count()  # Storage is set up lazily, and two processes must not race.
        instance.event_log_storage.all_asset_keys()
        instance.all_instigator_state()
    return instance
