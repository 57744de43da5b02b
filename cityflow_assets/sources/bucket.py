"""Citi Bike's bucket. Its names vary and have typos, so they are read from its listing."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from urllib.parse import quote
from xml.etree import ElementTree

import httpx

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.services import BIKES, SERVICES
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Fetched, Key
from cityflow_assets.home.settings import Scope, Settings
from cityflow_assets.home.stamps import Stamp, digest
from cityflow_assets.sources.bike_files import choose_archives
from cityflow_assets.sources.disk import require_room
from cityflow_assets.sources.download import (
    Blocked,
    download,
    look,
    open_client,
    patiently,
    public,
    read_document,
)
from cityflow_assets.sources.offers import Offer
from cityflow_assets.sources.web import FIRST_MONTHS, WebSource
from cityflow_assets.sources.zips import open_zip

_MAX_PAGES = 200
"""A page lists up to 1,000 files, and the bucket has a few hundred."""


@dataclass(frozen=True)
class Listed:
    key: str
    size: int
    etag: str | None
    """Part of the digest by which a republished file is noticed."""


def _page(client: httpx.Client, url: str) -> ElementTree.Element:
    if (body := read_document(client, url)) is None:
        raise CityflowError(
            f"{public(url)} gives no listing, so Citi Bike's files cannot be found."
        )
    try:
        page = ElementTree.fromstring(body)
        if page.tag.endswith("ListBucketResult"):
            return page
    except ElementTree.ParseError:
        pass
    raise Blocked(url, "something else came in place of the bucket's listing")


def list_bucket(client: httpx.Client, url: str, pauses: list[float]) -> dict[str, Listed]:
    found: dict[str, Listed] = {}
    following = ""
    for _ in range(_MAX_PAGES):
        page = patiently(partial(_page, client, f"{url}/?list-type=2{following}"), pauses)
        for entry in page.iterfind("{*}Contents"):
            key, size = entry.findtext("{*}Key", ""), entry.findtext("{*}Size", "")
            found[key] = Listed(
                key, int(size) if size.isdecimal() else 0, entry.findtext("{*}ETag")
            )
        if page.findtext("{*}IsTruncated") != "true":
            return found
        # A mirror may speak the listing's first version, which has no tokens.
        token = page.findtext("{*}NextContinuationToken")
        after = quote(token or max(found, default=""), safe="")
        following = f"&{'continuation-token' if token else 'marker'}={after}"
    raise CityflowError(f"The listing of {public(url)} does not end within {_MAX_PAGES} pages.")


@dataclass
class HostsSource:
    """The TLC's host for taxis, and the bucket for bikes once they have been asked for by name."""

    home: Home
    settings: Settings

    @property
    def url(self) -> str:
        is_own = self.settings.source != "tlc"
        return str(self.settings.base_url if is_own else self.settings.bikes.archive_url).rstrip(
            "/"
        )

    @cached_property
    def months(self) -> dict[str, list[Listed]]:
        with open_client(self.settings) as client:
            listed = list_bucket(client, self.url, self.settings.backoff_seconds)
        return {
            month: [listed[key] for key in keys]
            for month, keys in choose_archives(listed).items()
            if month >= SERVICES[BIKES].first_month
        }

    def offers(self, scope: Scope, held: Collection[Key]) -> dict[Key, Offer]:
        taxis = replace(scope, services=[it for it in scope.services if it != BIKES])
        offers = WebSource(self.home, self.settings).offers(taxis, held)
        if BIKES not in scope.services:
            return offers
        counted: set[Listed] = set()
        for month in self.months if scope.months else [*self.months][-FIRST_MONTHS:]:
            key, files = (BIKES, month), self.months[month]
            if scope.includes(*key) or (key in held and scope.rechecks(*key)):
                # A year's zip is downloaded once for all its months.
                size = sum(it.size for it in set(files) - counted)
                counted.update(files)
                offers[key] = Offer(tag=digest(files), download_bytes=size)
        return offers

    def _download(self, client: httpx.Client, file: Listed) -> Path:
        name, url = PurePosixPath(file.key).name, f"{self.url}/{quote(file.key)}"
        path = self.home.raw / f"{BIKES}-{digest(file.key)}" / digest(file) / name
        if path.exists():
            return path
        if (remote := look(client, url)) is None:
            raise CityflowError(f"{public(url)} is listed, and cannot be downloaded.")
        started = path.with_name(f"{name}.{digest(remote.tag)}.partial")
        for stale in set(path.parents[1].glob("*/*")) - {started}:
            stale.unlink()
        path.parent.mkdir(parents=True, exist_ok=True)
        require_room(self.home, [remote.size or 0])
        download(client, url, remote, started)
        try:
            if path.suffix.lower() == ".zip":
                with open_zip(started, "it"):
                    pass
        except CityflowError as error:
            started.unlink()
            raise CityflowError(f"The download of {public(url)} is corrupt: {error}") from None
        return started.replace(path)

    def fetch(self, service: str, month: str, last: Fetched | None) -> Fetched | None:
        if service != BIKES:
            return WebSource(self.home, self.settings).fetch(service, month, last)
        if BIKES not in self.settings.services or not (files := self.months.get(month)):
            return None
        with self.home.lock("download"), open_client(self.settings) as client:
            if last and last.tag == digest(files):
                if not (damaged := [it for it in last.files if not it.holds(self.home)]):
                    return last
                for stamp in damaged:
                    stamp.file(self.home).unlink(missing_ok=True)
            paths = [
                patiently(partial(self._download, client, it), self.settings.backoff_seconds)
                for it in files
            ]
        stamps = [Stamp.of(self.home, path) for path in paths]
        return Fetched(files=stamps, origin=public(self.url), tag=digest(files))
