"""The TLC's host, or any other with its layout. It has no listing, so months are asked for."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from functools import partial

import httpx

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import shift, span, this_month
from cityflow_assets.core.services import SERVICES
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Fetched, Key
from cityflow_assets.home.settings import TLC, Scope, Settings
from cityflow_assets.home.stamps import Stamp, digest
from cityflow_assets.sources.disk import keep_raw_file, require_room
from cityflow_assets.sources.download import (
    Blocked,
    Remote,
    download,
    look,
    open_client,
    patiently,
    public,
)
from cityflow_assets.sources.offers import Offer

FIRST_MONTHS = 12
"""With no months given, a home starts with this many of the latest."""
_SEARCH_BACK = 48
_SEARCH_AHEAD = 6
"""This many unpublished months in a row end the search for later ones."""
_RECHECK_LATEST = 12
_RECHECK_CYCLE_DAYS = 14
"""Older months take turns to be checked for republication, as a burst wakes the firewall."""
_REFUSALS_IN_A_ROW = 3
_QUIET_SECONDS = 900

_UNANSWERED = Offer(tag="unanswered")


@dataclass
class WebSource:
    home: Home
    settings: Settings
    _refusals: int = 0

    def url(self, service: str, month: str) -> str:
        return f"{self.settings.base_url}/trip-data/{service}_tripdata_{month}.parquet"

    def _offer(self, client: httpx.Client, service: str, month: str) -> Offer | None:
        """One refusal is left for that month's fetch to wait out. Several in a row end the survey."""
        if self.settings.base_url == TLC and month < SERVICES[service].first_month:
            return None
        ask = partial(look, client, self.url(service, month))
        if self._refusals + 1 >= _REFUSALS_IN_A_ROW:
            remote = patiently(ask, self.settings.backoff_seconds)
        else:
            try:
                remote = ask()
            except Blocked:
                self._refusals += 1
                return _UNANSWERED
        self._refusals = 0
        return Offer(tag=remote.tag, download_bytes=remote.size or 0) if remote else None

    def _service_offers(
        self, client: httpx.Client, service: str, scope: Scope, held: list[str]
    ) -> dict[str, Offer]:
        found: dict[str, Offer] = {}

        def ask(month: str) -> bool:
            if offer := self._offer(client, service, month):
                found[month] = offer
            return offer is not None

        if not scope.months:
            for back in range(1, _SEARCH_BACK):
                if ask(shift(this_month(), -back)) and len(found) == FIRST_MONTHS:
                    break
            return found
        months = set(scope.months) if service in scope.services else set()
        if scope.follow:
            turn = date.today().toordinal() % _RECHECK_CYCLE_DAYS
            months = (months - set(held)) | {
                *held[-_RECHECK_LATEST:],
                *held[turn::_RECHECK_CYCLE_DAYS],
            }
        for month in sorted(months):
            ask(month)
        misses = 0
        for month in (
            span(shift(scope.months[-1], 1), this_month())
            if scope.follow and service in scope.services
            else ()
        ):
            misses = 0 if month in held or ask(month) else misses + 1
            if misses >= _SEARCH_AHEAD and month > max(held, default=""):
                break
        return found

    def offers(self, scope: Scope, held: Collection[Key]) -> dict[Key, Offer]:
        with open_client(self.settings) as client:
            return {
                (service, month): offer
                for service in scope.services
                for month, offer in self._service_offers(
                    client, service, scope, sorted(key[1] for key in held if key[0] == service)
                ).items()
            }

    def _fetch(self, client: httpx.Client, url: str, last: Fetched | None) -> Fetched | None:
        if (remote := look(client, url)) is None:
            return None
        if last and last.tag == remote.tag and last.files[0].holds(self.home):
            return last
        return Fetched(
            files=[self._download(client, url, remote, last)], origin=public(url), tag=remote.tag
        )

    def _download(
        self, client: httpx.Client, url: str, remote: Remote, last: Fetched | None
    ) -> Stamp:
        from cityflow_assets.sources.files.parquet import parquet_metadata

        name = url.rpartition("/")[2]
        started = self.home.raw / f"{name}.{digest(remote.tag)}.partial"
        for stale in set(self.home.raw.glob(f"{name}.*.partial")) - {started}:
            stale.unlink()
        require_room(self.home, [remote.size or 0])
        download(client, url, remote, started)
        try:
            parquet_metadata(started, "it")
        except CityflowError as error:
            started.unlink()
            raise CityflowError(f"The download of {public(url)} is corrupt: {error}") from None
        return keep_raw_file(self.home, started, name, last)

    def fetch(self, service: str, month: str, last: Fetched | None) -> Fetched | None:
        self.home.raw.mkdir(exist_ok=True)
        gave_up = self.home.raw / ".refused"
        # One file at a time, in all processes, is what the host's firewall allows.
        with self.home.lock("download"), open_client(self.settings) as client:
            # Once one month has waited in vain, the months queued behind it do not each wait too.
            is_quiet = gave_up.exists() and time.time() - gave_up.stat().st_mtime < _QUIET_SECONDS
            try:
                fetched = patiently(
                    partial(self._fetch, client, self.url(service, month), last),
                    [] if is_quiet else self.settings.backoff_seconds,
                )
            except Blocked:
                if not is_quiet:
                    gave_up.touch()
                raise
            gave_up.unlink(missing_ok=True)
            return fetched
