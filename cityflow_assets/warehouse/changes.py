"""What differs between the inputs of two releases."""

from dataclasses import dataclass

from cityflow_assets.core.months import describe
from cityflow_assets.home.clocks import CLOCKS
from cityflow_assets.home.inventory import Inputs, Inventory
from cityflow_assets.home.receipts import Build, Key
from cityflow_assets.home.stamps import digest

_OF_MONTHS = ("source", "rules")
_MOST_NAMES = 8


def _how_read(build: Build) -> str:
    clock = [name for name, said in CLOCKS.items() if (build.clock or "").startswith(said)]
    return digest(build.rules_version, clock, build.shapes_sha256, build.lost)


def month_inputs(builds: list[Build]) -> Inputs:
    """The names and the order of a month's files make no difference."""
    named = {f"{it.service} {it.month}": it for it in builds}
    return {
        "source": {
            name: "+".join(sorted(file.sha256 for file in it.fetched.files))
            for name, it in named.items()
        },
        "rules": {name: _how_read(it) for name, it in named.items()},
    }


def _differing(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))


@dataclass(frozen=True)
class Changes:
    months: dict[Key, str]
    """Why each service-month differs: `added`, `removed`, `restated` or `rules changed`."""
    others: dict[str, list[str]]
    """For each other kind of input, the names of those that differ."""
    trips: int
    cents: int

    @classmethod
    def between(cls, old: Inventory, new: Inventory) -> "Changes":
        before, after = month_inputs(old.builds), month_inputs(new.builds)
        reasons = dict.fromkeys(_differing(before["rules"], after["rules"]), "rules changed")
        reasons |= dict.fromkeys(_differing(before["source"], after["source"]), "restated")
        reasons |= dict.fromkeys(after["source"].keys() - before["source"].keys(), "added")
        reasons |= dict.fromkeys(before["source"].keys() - after["source"].keys(), "removed")
        others = {
            kind: names
            for kind in new.inputs.keys() & old.inputs.keys() - {*_OF_MONTHS}
            if (names := _differing(old.inputs[kind], new.inputs[kind]))
        }
        if bool(old.inputs) != bool(new.inputs):
            others = {"model": ["any, as a release of format 1 has no record of them"]}
        signed = [(it.audit.clean, -1) for it in old.builds]
        signed += [(it.audit.clean, 1) for it in new.builds]
        return cls(
            {(name.split()[0], name.split()[1]): why for name, why in sorted(reasons.items())},
            dict(sorted(others.items())),
            sum(sign * it.rows for it, sign in signed),
            sum(sign * it.total_cents for it, sign in signed),
        )

    def months_that_were(self, *reasons: str) -> str:
        months: dict[str, list[str]] = {}
        for (service, month), why in self.months.items():
            if why in reasons:
                months.setdefault(service, []).append(month)
        return "; ".join(f"{service} {describe(it)}" for service, it in months.items())

    def summary(self) -> list[str]:
        lines = [
            f"{why.capitalize()}: {months}."
            for why in ("added", "restated", "removed", "rules changed")
            if (months := self.months_that_were(why))
        ]
        for kind, names in self.others.items():
            more = f", and {len(names) - _MOST_NAMES} more" if names[_MOST_NAMES:] else ""
            lines.append(f"{kind.capitalize()}s changed: {', '.join(names[:_MOST_NAMES])}{more}.")
        if self.months:
            lines.append(f"In all: {self.trips:+,} trips, and {self.cents / 100:+,.2f} dollars.")
        return lines or ["They have the same inputs."]
