"""The fetch stage: get one service-month from the home's source, and note what arrived."""

from collections.abc import Collection

from cityflow_assets.core.months import FIRST_MONTH, this_month
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import (
    Fetched,
    Key,
    read_receipt,
    recording_failure,
    write_receipt,
)
from cityflow_assets.home.settings import Scope, Settings
from cityflow_assets.sources.exports import Exports
from cityflow_assets.sources.folder import FolderSource
from cityflow_assets.sources.generated import SyntheticSource
from cityflow_assets.sources.offers import Offer, Source
from cityflow_assets.sources.zones import ensure_zones


def source_of(home: Home, settings: Settings, patient: bool = True) -> Source | None:
    if settings.source == "synthetic":
        return SyntheticSource(home, settings.scale, settings.seed)
    if settings.base_url:
        from cityflow_assets.sources.bucket import HostsSource

        return HostsSource(
            home, settings if patient else settings.model_copy(update={"backoff_seconds": []})
        )
    return (
        FolderSource(home, settings.folder, Exports(home, settings.clock), patient)
        if settings.folder
        else None
    )


def survey(
    home: Home,
    settings: Settings,
    scope: Scope,
    held: Collection[Key],
    patient: bool = True,
    notes: list[str] | None = None,
) -> dict[Key, Offer]:
    """What the source offers now. What a user should know of its files is added to `notes`.

    Unless `patient`, a host that refuses is not waited for, and no export is split.
    """
    source = source_of(home, settings, patient)
    offers = source.offers(scope, held) if source else {}
    if notes is not None and isinstance(source, FolderSource):
        notes += source.notes
    wanted = offers.keys() - settings.removed_keys
    return {
        key: it
        for key, it in offers.items()
        if key in wanted and FIRST_MONTH <= key[1] <= this_month()
    }


def fetch(home: Home, service: str, month: str) -> Fetched | None:
    """None if there is no such file. What the home already holds of that month is then kept."""
    settings = Settings.load(home)
    source = source_of(home, settings)
    with home.lock(month):
        receipt = read_receipt(home, service, month)
        wanted = not settings.services or service in settings.services or bool(receipt.newest)
        wanted = wanted and (service, month) not in settings.removed_keys
        with recording_failure(home, receipt, "fetch"):
            if source and wanted:
                ensure_zones(home)
            fetched = source.fetch(service, month, receipt.fetched) if source and wanted else None
        built = {it.sha256 for it in receipt.newest.fetched.files} if receipt.newest else set()
        if fetched and {it.sha256 for it in fetched.files} < built:
            fetched = None  # Some of the month's files are gone, which replaces nothing.
        if fetched is None:
            # The file that failed is gone. The one that built may still be where it was.
            if receipt.failure:
                receipt.failure = receipt.ingested = None
            last = receipt.newest.fetched if receipt.newest else None
            fetched = last if last and all(file.holds(home) for file in last.files) else None
        receipt.fetched = fetched
        write_receipt(home, receipt)
        return fetched
