"""One poll of the live feed."""

import time
from dataclasses import dataclass

import httpx
import polars as pl

from cityflow_assets.bikes import departures, gbfs, snapshots
from cityflow_assets.bikes.files import LOCK, BikeFiles
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.settings import Settings
from cityflow_assets.sources.download import open_client, public

_STATIONS_LAST_SECONDS = 3600


@dataclass(frozen=True)
class Poll:
    docks: int = 0
    departures: int = 0
    skipped: str | None = None
    """Why no snapshot was kept."""


def _get(client: httpx.Client, url: str, deadline: float) -> tuple[bytes, str]:
    """A document, and its name for messages. There is no retry: the next tick is one."""
    body = bytearray()
    try:
        name = public(url)
        with client.stream("GET", url, timeout=max(deadline - time.monotonic(), 0.001)) as response:
            if response.status_code != 200:
                raise CityflowError(f"{name} answered HTTP {response.status_code}.")
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > gbfs.MAX_DOCUMENT_BYTES:
                    break
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
    except (httpx.InvalidURL, UnicodeError) as error:
        raise CityflowError(f"The feed's address is not valid: {error}.") from None
    except httpx.TimeoutException:
        raise CityflowError(f"{name} did not answer in time.") from None
    except httpx.RequestError as error:
        raise CityflowError(f"{name} cannot be read ({error}).") from None
    return bytes(body), name


def _with_removed(files: BikeFiles, listed: pl.DataFrame) -> pl.DataFrame:
    """A station that has gone keeps its place for its past departures, with no capacity."""
    held = snapshots.read([files.stations]) if files.stations.exists() else listed.clear()
    removed = held.join(listed, "feed_id", "anti").with_columns(capacity=pl.lit(0, pl.Int32))
    return pl.concat([listed, removed])


def poll(home: Home) -> Poll:
    settings, files = Settings.load(home), BikeFiles(home)
    with home.lock(LOCK, wait=False) as held, open_client(settings) as client:
        if not held:
            return Poll(skipped="Another poll, or a load of snapshots, is at work.")
        client.headers["Accept-Encoding"] = "gzip"
        deadline = time.monotonic() + settings.bikes.poll_timeout_seconds
        feeds = gbfs.read_feeds(*_get(client, settings.bikes.feed_url, deadline))
        readings = gbfs.read_status(*_get(client, feeds["station_status"], deadline))
        is_new = readings["seen"][0] > snapshots.newest(files)
        if is_new:
            snapshots.keep(files, readings)
        found = departures.derive(files, settings.bikes)
        # The levels come first, as they cannot be asked for again.
        listed_at = files.stations.stat().st_mtime if files.stations.exists() else 0
        if time.time() - listed_at > _STATIONS_LAST_SECONDS:
            listing = _get(client, feeds["station_information"], deadline)
            snapshots.keep_stations(files, _with_removed(files, gbfs.read_stations(*listing)))
    if not is_new:
        return Poll(0, found, "The feed's snapshot is no newer than the last one.")
    return Poll(len(readings), found)
