"""Whether this machine, this installation and a home are fit to build, and what to do if not."""

import os
import platform
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Literal

from cityflow_assets.core import machine
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import read_receipts
from cityflow_assets.home.release import current_release, usable_release
from cityflow_assets.home.settings import Settings
from cityflow_assets.publish.contents import next_contents, release_is_due

_GB = 10**9
_LOW_DISK = 5 * _GB


@dataclass(frozen=True)
class Finding:
    subject: str
    found: str
    state: Literal["ok", "warn", "fail"] = "ok"
    remedy: str = ""


def _machine(home: Home, settings: Settings) -> Iterator[Finding]:
    workers, memory = machine.worker_count(settings.workers), machine.memory_bytes()
    yield Finding("cores", f"{machine.cores()}, building {workers} at a time")
    found = f"{memory / _GB:.1f} GB"
    if memory < workers * machine.BYTES_PER_WORKER:
        remedy = (
            "A full fhvhv month needs 2 GB: lower workers in cityflow.toml, or leave fhvhv out."
        )
        yield Finding("memory", found, "warn", remedy)
    else:
        yield Finding("memory", found)
    place = next(path for path in (home.root, *home.root.parents) if path.exists())
    free = shutil.disk_usage(place).free
    found = f"{free / _GB:,.1f} GB free in {place}"
    if not os.access(place, os.W_OK):
        yield Finding("disk", f"{place} is read-only", "fail", "Choose another folder with --home.")
    elif free < _LOW_DISK:
        remedy = "A month of every service takes about 1 GB: free some, or set keep_raw = false."
        yield Finding("disk", found, "warn", remedy)
    else:
        yield Finding("disk", found)


def _installation() -> Iterator[Finding]:
    found = f"cityflow {metadata.version('cityflow')}, Python {platform.python_version()}"
    yield Finding("versions", found)
    installed = {it.name.lower().replace("_", "-"): it.version for it in metadata.distributions()}
    pins = (re.fullmatch(r"([\w-]+)==([\d.]+)", it) for it in metadata.requires("cityflow") or [])
    pinned = {pin[1]: pin[2] for pin in pins if pin}
    if wrong := [name for name in pinned if installed.get(name) != pinned[name]]:
        found = ", ".join(f"{name} {installed.get(name, 'is missing')}" for name in wrong)
        needed = " ".join(f"{name}=={pinned[name]}" for name in wrong)
        yield Finding("libraries", found, "fail", f"Run pip install {needed}.")
    else:
        shown = ("dagster", "dbt-core", "duckdb", "polars")
        yield Finding("libraries", ", ".join(f"{name} {installed[name]}" for name in shown))
    if not (Path(__file__).parents[1] / "page" / "index.html").exists():
        remedy = "Run make install, with Node 20 or later."
        yield Finding("dashboard", "The page has not been built.", "warn", remedy)


def _home(home: Home) -> Iterator[Finding]:
    if not home.exists:
        yield Finding(
            "home", f"{home.root} holds nothing yet.", "warn", "Run cityflow build --source tlc."
        )
        return
    contents = next_contents(home, read_receipts(home))
    found = f"{home.root} holds {len(contents.builds)} service-months"
    if contents.failures:
        remedy = "cityflow status gives each cause, and cityflow build tries them again."
        yield Finding("home", f"{found}, and {len(contents.failures)} failed", "fail", remedy)
    else:
        yield Finding("home", found)
    if current_release(home) is None:
        yield Finding("release", "none yet", "warn", "Run cityflow build.")
        return
    release = usable_release(home)
    if release_is_due(home, contents):
        yield Finding("release", f"{release.name} is out of date", "warn", "Run cityflow build.")
    else:
        yield Finding("release", f"{release.name} of {release.created_at}")


def _host(settings: Settings) -> Finding:
    from cityflow_assets.sources.download import Blocked, Unreachable, look, open_client, public

    url = f"{settings.base_url}/misc/taxi_zone_lookup.csv"
    try:
        with open_client(settings) as client:
            if look(client, url):
                return Finding("source", f"{public(str(settings.base_url))} answers")
    except Unreachable as error:
        return Finding("source", str(error), "fail", "Check the network, the URL and HTTPS_PROXY.")
    except Blocked as error:
        return Finding("source", str(error), "fail", "Its firewall lets go after some minutes.")
    remedy = "Check the URL. If the host has trip files only, give --zones."
    return Finding("source", f"{public(url)} does not exist", "warn", remedy)


def _source(settings: Settings, online: bool) -> Finding:
    if settings.base_url:
        return (
            _host(settings) if online else Finding("source", "Not asked: give --online to try it.")
        )
    if settings.folder and not settings.folder.exists():
        remedy = "What was built is kept. Give its new place with cityflow build --source."
        return Finding("source", f"{settings.folder} does not exist", "warn", remedy)
    return Finding("source", settings.source or "none yet")


def diagnose(home: Home, source: str | None, online: bool) -> Iterator[Finding]:
    """Only with `online`, or with a `source` to try, is the network used."""
    try:
        settings = Settings.load(home)
    except CityflowError as error:
        settings = Settings()
        yield Finding("settings", str(error), "fail", "Mend or delete that line.")
    yield from _machine(home, settings)
    yield from _installation()
    try:
        yield from _home(home)
    except CityflowError as error:
        found, _, remedy = str(error).rpartition(": ")
        yield Finding("home", found, "fail", remedy[:1].upper() + remedy[1:])
    if source or (online and not settings.source):
        settings = settings.model_copy(update={"source": source or "tlc"})
    yield _source(settings, online or bool(source))
