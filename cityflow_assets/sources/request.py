"""Turns the arguments of a build into the home's settings, and into this build's scope."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import FIRST_MONTH, describe, parse_months, this_month
from cityflow_assets.core.services import SERVICES
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Key, Receipt, read_receipts
from cityflow_assets.home.settings import Scope, Settings
from cityflow_assets.sources import generated
from cityflow_assets.sources.offers import Offer
from cityflow_assets.sources.stage import survey
from cityflow_assets.sources.zones import given_zone_files, kind, sync_zones


@dataclass(frozen=True)
class Request:
    settings: Settings
    scope: Scope
    receipts: dict[Key, Receipt]
    offers: dict[Key, Offer]
    absent: list[Key]
    """Asked for by name, and not in the source."""
    notes: list[str] = field(default_factory=list)


def _source_name(source: str) -> str:
    if source.lower() in ("tlc", "synthetic"):
        return source.lower()
    if source.lower().startswith(("http://", "https://")):
        return source
    if not source or not (path := Path(source).expanduser()).exists():
        raise CityflowError(
            f"The source '{source}' is not tlc, synthetic, a URL or a folder that exists."
        )
    return str(path.resolve())


def _defaults(settings: Settings) -> Scope:
    """What a source that cannot be listed is first asked for."""
    if settings.source == "synthetic":
        return Scope(generated.DEFAULT_SERVICES, parse_months(generated.DEFAULT_MONTHS))
    return Scope(["yellow", "green"], []) if settings.base_url else Scope([], [])


def _widen(had: list[str], asked: list[str], is_first: bool) -> list[str]:
    """A build adds to what is kept current. An empty list, once saved, already means everything."""
    return asked if is_first else had and sorted({*had, *asked})


def accept_request(
    home: Home, months: list[str], services: list[str], given: dict[str, Any]
) -> Request:
    """Saves the settings only once the source has proved to have something that was asked for."""
    if outside := [month for month in months if not FIRST_MONTH <= month <= this_month()]:
        raise CityflowError(f"{outside[0]} is outside the calendar, {FIRST_MONTH}..{this_month()}.")
    before = Settings.load(home)
    if "source" in given:
        given = given | {"source": _source_name(given["source"])}
    settings = Settings.checked(before.model_dump() | given, "Invalid option")
    if settings.source is None and not home.exists:
        raise CityflowError(
            f"{home.root} has no source yet: give --source tlc, synthetic or a folder."
        )
    if settings.source != "synthetic" and given.keys() & {"scale", "seed"}:
        raise CityflowError("--scale and --seed are for --source synthetic alone.")
    if settings.source == "synthetic" and kind(home) == "real":
        raise CityflowError(
            f"{home.root} holds real trips, so it takes no synthetic ones: use another --home."
        )

    if "zones" in given:
        given_zone_files(given["zones"])
    if "report" in given:
        from cityflow_assets.sources.report import read_report

        read_report(Path(given["report"]))

    is_first = settings.source != before.source
    if not (is_first or settings.services or settings.folder):  # The source was written in by hand.
        settings.services = services or _defaults(settings).services
    usual = _defaults(settings) if is_first else settings.scope
    scope = Scope(
        services or usual.services,
        months or usual.months,
        follow=not (months or services or is_first),
    )
    if settings.folder and "source" in given and not is_first:
        scope = Scope(services, months)
        is_first = not months and not services
    settings.services = _widen(settings.services, scope.services, is_first)
    settings.months = describe(_widen(settings.scope.months, scope.months, is_first)) or None

    settings.removed_keys -= {(it, month) for it in services or SERVICES for month in months}

    home.create()
    receipts = read_receipts(home)
    if settings.source == "synthetic":
        sync_zones(home, settings)  # The generated files depend on the map.
    notes: list[str] = []
    offers = survey(home, settings, scope, receipts, notes=notes)
    if not offers and (months or services or "source" in given):
        asked = (
            " for " + " ".join(filter(None, [",".join(services), describe(months)]))
            if months or services
            else ""
        )
        raise CityflowError(
            " ".join([f"{settings.source} has no trip files{asked} to build.", *notes])
        )
    if settings.base_url and not settings.months:
        settings.months = describe([month for _, month in offers]) or None
    sync_zones(home, settings)
    if settings != before:
        settings.save(home)
    named = services or sorted({service for service, _ in offers})
    absent = [
        (service, month) for service in named for month in months if (service, month) not in offers
    ]
    return Request(settings, scope, receipts, offers, absent, notes)
