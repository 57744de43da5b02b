"""Reads metrics.yml, and refuses one that names something it does not define."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import yaml

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home

TRIPS = "fct_trip"
DAYS = "loaded_days"
"""Not a table: a row for each day of each service-month, with `service`, `month` and `date`."""
FILE = "metrics.yml"
HEADLINES = (
    "trips",
    "trips_per_day",
    "revenue",
    "mean_fare",
    "mean_speed_mph",
    "tip_rate",
    "app_tip_rate",
)
"""The metrics that a release's report, and a comparison of two releases, show."""

_QUANTILE = re.compile(r"quantile\((\w+), (0\.\d+)\)")


def _names(formula: str) -> list[ast.Name]:
    """A formula is arithmetic over names, which Python's parser reads."""
    nodes = ast.walk(ast.parse(formula, mode="eval"))
    return sorted((it for it in nodes if isinstance(it, ast.Name)), key=lambda it: it.col_offset)


def with_each_name(formula: str, template: str) -> str:
    """The formula with each of its names put into `template`, such as `sum({})`."""
    for name in reversed(_names(formula)):
        formula = (
            formula[: name.col_offset] + template.format(name.id) + formula[name.end_col_offset :]
        )
    return formula


@dataclass(frozen=True)
class Dimension:
    name: str
    sql: str
    description: str
    of: list[str] = field(default_factory=list)
    """The dimensions that `sql` reads. With none, it reads `fct_trip`."""
    type: str | None = None
    values: list[str] = field(default_factory=list)
    bins: dict[float, float] = field(default_factory=dict)
    services: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Component:
    name: str
    description: str
    count: str | None = None
    sum: str | None = None
    where: str | None = None
    decimals: int | None = None
    of: str | None = None
    payment_types: list[str] = field(default_factory=list)
    services: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Metric:
    name: str
    description: str
    formula: str
    unit: str
    interval: Literal["none", "wilson", "blocks"]
    label: str = ""
    coverage: str | None = None
    sample: str | None = None

    @property
    def numerator(self) -> str:
        return self.formula.partition(" / ")[0]

    @property
    def denominator(self) -> str:
        return self.formula.partition(" / ")[2]

    @property
    def quantile(self) -> tuple[str, float] | None:
        """The binned dimension and the quantile taken of it, for a metric of that kind."""
        found = _QUANTILE.fullmatch(self.numerator)
        return (found[1], float(found[2])) if found else None

    @property
    def kind(self) -> Literal["sum", "ratio", "per_day", "quantile"]:
        if self.quantile:
            return "quantile"
        return "per_day" if self.denominator == "days" else "ratio" if self.denominator else "sum"

    @property
    def operands(self) -> list[str]:
        """The components that its value is worked out from."""
        names = ["trips"] if self.quantile else [it.id for it in _names(self.formula)]
        return [name for name in names if name != "days"]

    @property
    def components(self) -> list[str]:
        covering = [self.coverage, "trips"] if self.coverage else []
        return list(dict.fromkeys([*self.operands, *covering]))


@dataclass(frozen=True)
class Table:
    """A rollup or a published file: components summed by dimensions."""

    name: str
    description: str
    source: str
    by: list[str]
    components: list[str] = field(default_factory=list)
    services: list[str] = field(default_factory=list)
    """The only services that it holds. Empty means all."""

    def holds(self, service: str) -> bool:
        return not self.services or service in self.services


@dataclass(frozen=True)
class Catalogue:
    dimensions: dict[str, Dimension]
    components: dict[str, Component]
    metrics: dict[str, Metric]
    rollups: dict[str, Table]
    published: dict[str, Table]

    def keys_of(self, source: str) -> list[str]:
        """The dimensions that a source has as columns of the same name."""
        if source == DAYS:
            return ["service", "month", "date"]
        return [] if source == TRIPS else self.table(source).by

    def has_dimension(self, source: str, name: str) -> bool:
        """Whether `fct_trip`, or a table, can be grouped by this dimension."""
        if name not in self.dimensions:
            return False
        if source == TRIPS or name in self.keys_of(source):
            return True
        parents = self.dimensions[name].of
        return bool(parents) and all(self.has_dimension(source, it) for it in parents)

    def is_period(self, name: str) -> bool:
        """Whether a dimension names stretches of time, as `year` does and `weekday` does not."""
        parents = self.dimensions[name].of
        return name in ("date", "week", "month") or parents == ["month"] or parents == ["year"]

    def has_component(self, source: str, name: str) -> bool:
        if source == TRIPS or name not in self.components:
            return name in self.components
        table = self.table(source)
        sliced = "payment_type" in table.by and self.components[name].of in table.components
        return name in table.components or sliced

    def covers(self, source: str, dimensions: list[str], components: list[str]) -> bool:
        return all(self.has_dimension(source, name) for name in dimensions) and all(
            self.has_component(source, name) for name in components
        )

    def table(self, name: str) -> Table:
        return self.rollups.get(name) or self.published[name]

    def services_of(self, metric: Metric) -> list[str]:
        """The only services that have this metric. Empty means that any may."""
        return sorted({it for name in metric.components for it in self.components[name].services})

    def for_services(self, services: Collection[str]) -> "Catalogue":
        """Without the tables and metrics that are only for other services."""

        def applies(only: list[str]) -> bool:
            return not only or any(service in services for service in only)

        return replace(
            self,
            metrics={k: it for k, it in self.metrics.items() if applies(self.services_of(it))},
            rollups={k: it for k, it in self.rollups.items() if applies(it.services)},
            published={k: it for k, it in self.published.items() if applies(it.services)},
        )

    def rollups_in_build_order(self) -> list[Table]:
        return sorted(self.rollups.values(), key=lambda table: table.source != TRIPS)


def _complete(catalogue: Catalogue, table: Table) -> Table:
    """Check a table against its source, and give it every component if it lists none."""
    if table.source != TRIPS and table.source not in catalogue.rollups:
        raise ValueError(f"{table.name} reads {table.source}, which is no rollup")
    if table.source != TRIPS and not table.services:
        table = replace(table, services=catalogue.rollups[table.source].services)
    components = table.components or [
        name
        for name, component in catalogue.components.items()
        if catalogue.has_component(table.source, name)
        and (table.services or not component.services)
        # A table by payment type can work these out when asked.
        and not (component.of and "payment_type" in table.by)
    ]
    lacking = [name for name in table.by if not catalogue.has_dimension(table.source, name)]
    lacking += [name for name in components if not catalogue.has_component(table.source, name)]
    if lacking:
        raise ValueError(f"{table.name} needs {lacking[0]}, which {table.source} lacks")
    return replace(table, components=components)


def _check(catalogue: Catalogue) -> None:
    for component in catalogue.components.values():
        if [component.count, component.sum, component.of].count(None) != 2:
            raise ValueError(f"{component.name} needs exactly one of count, sum and of")
        if component.sum and component.decimals is None:
            raise ValueError(f"{component.name} is a sum, so it needs decimals")
        if component.of and component.of not in catalogue.components:
            raise ValueError(f"{component.name} is of {component.of}, which is no component")
    for metric in catalogue.metrics.values():
        if metric.interval not in ("none", "wilson", "blocks"):
            raise ValueError(f"the interval of {metric.name} must be none, wilson or blocks")
        if "/" in metric.numerator + metric.denominator:
            raise ValueError(f"the formula of {metric.name} may divide once, written ' / '")
        for name in (*metric.components, *(it.id for it in _names(metric.sample or "0"))):
            if name not in catalogue.components:
                raise ValueError(f"{metric.name} uses {name}, which is no component")
        if metric.quantile and not catalogue.dimensions[metric.quantile[0]].bins:
            raise ValueError(f"{metric.name} takes a quantile of a dimension with no bins")


@cache
def parse_catalogue(text: str) -> Catalogue:
    def table(name: str, entry: dict[str, Any], always: list[str]) -> Table:
        return Table(name, source=entry.pop("from"), by=always + entry.pop("by"), **entry)

    def dimension(name: str, entry: dict[str, Any]) -> Dimension:
        parents = entry.pop("of", None) or []
        return Dimension(name, of=[parents] if isinstance(parents, str) else parents, **entry)

    def metric(name: str, entry: dict[str, Any]) -> Metric:
        return Metric(name, formula=" ".join(str(entry.pop("formula")).split()), **entry)

    try:
        raw = yaml.load(text, yaml.CSafeLoader)
        catalogue = Catalogue(
            {name: dimension(name, entry) for name, entry in raw["dimensions"].items()},
            {name: Component(name, **entry) for name, entry in raw["components"].items()},
            {name: metric(name, entry) for name, entry in raw["metrics"].items()},
            {name: table(name, it, ["service", "month"]) for name, it in raw["rollups"].items()},
            {name: table(name, entry, []) for name, entry in raw["published"].items()},
        )
        _check(catalogue)
        for rollup in catalogue.rollups_in_build_order():
            catalogue.rollups[rollup.name] = _complete(catalogue, rollup)
        for name, published in catalogue.published.items():
            catalogue.published[name] = _complete(catalogue, published)
    except KeyError as error:
        raise CityflowError(f"{FILE} lacks {error}.") from None
    except (yaml.YAMLError, SyntaxError, TypeError, ValueError, RecursionError) as error:
        raise CityflowError(f"{FILE} is not valid: {' '.join(str(error).split())}.") from None
    return catalogue


def catalogue_path(home: Home | None = None) -> Path:
    """A home's own metrics.yml if it has one, else the package's."""
    if home and (home.root / FILE).exists():
        return home.root / FILE
    return Path(str(files("cityflow_metrics") / FILE))


def load_catalogue(home: Home | None = None) -> Catalogue:
    return parse_catalogue(catalogue_path(home).read_text("utf-8-sig"))
