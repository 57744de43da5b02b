"""Takes service-months out of a home. Their lake files go once no retained release needs them."""

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import describe
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Key, Receipt, read_receipts, write_receipt
from cityflow_assets.home.settings import Scope, Settings


def find_removable(home: Home, months: list[str], services: list[str]) -> list[Key]:
    if not months:
        raise CityflowError("Say which months to remove, such as --months 2024-01.")
    receipts = read_receipts(home)
    if not (keys := [key for key in receipts if Scope(services, months).includes(*key)]):
        raise CityflowError(
            f"{home.root} holds nothing of {' '.join([*services, describe(months)])}."
        )
    built = {key for key, it in receipts.items() if it.committed}
    if built and built <= {*keys}:
        raise CityflowError(f"That is every month of {home.root}: delete the folder instead.")
    return keys


def remove_months(home: Home, keys: list[Key]) -> None:
    # If this is killed midway, the months that are left are still whole, and can be removed again.
    settings = Settings.load(home)
    settings.removed_keys |= {*keys}
    settings.save(home)
    for service, month in keys:
        with home.lock(month):
            write_receipt(home, Receipt(service=service, month=month))
