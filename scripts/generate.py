"""Writes what follows from metrics.yml: the rollups' dbt models, and docs/metrics.md."""

from collections.abc import Iterable
from pathlib import Path

from cityflow_assets.warehouse.metrics.catalogue import TRIPS, Catalogue, load_catalogue
from cityflow_assets.warehouse.metrics.models import write_models
from cityflow_assets.warehouse.metrics.rollup_sql import component_sql

_INTRO = """# Metrics

<!-- Generated from metrics/metrics.yml by `make generated`. -->

A component is a count or a sum over `fct_trip`, so it adds up across any grouping. A metric is a
formula over components. Rollups and published files hold components only, and every rate is worked
out when it is asked for.

```sh
cityflow metric trips tip_rate --by year --where borough=Queens
```

A ratio uses only the trips where both parts are known. No tip metric pools payment channels, and
`days` is the days loaded. [Statistics](statistics.md) explains the intervals. To define your own
metrics, copy `metrics/metrics.yml` into the home, edit it, and run `cityflow build`."""


def _table(heading: str, about: str, names: str, rows: Iterable[tuple[str, ...]]) -> str:
    lines = [f"| {names} |", "|---" * (names.count("|") + 1) + "|"]
    lines += [f"| `{name}` | {' | '.join(cells)} |" for name, *cells in rows]
    return "\n\n".join(filter(None, [f"## {heading}", about, "\n".join(lines)]))


def reference(catalogue: Catalogue) -> str:
    metrics = (
        (it.name, it.description, it.unit, f"`{it.formula}`", it.interval)
        for it in catalogue.metrics.values()
    )
    dimensions = ((it.name, it.description) for it in catalogue.dimensions.values())
    components = (
        (name, it.description, f"`{component_sql(catalogue, TRIPS, name).rpartition('::')[0]}`")
        for name, it in catalogue.components.items()
    )
    rollups = ((it.name, it.description, ", ".join(it.by)) for it in catalogue.rollups.values())
    sections = [
        _table("Metrics", "", "Metric | Meaning | Unit | Formula | Interval", metrics),
        _table("Dimensions", "For `--by` and `--where`.", "Dimension | Meaning", dimensions),
        _table("Components", "", "Component | Meaning | Over `fct_trip`", components),
        _table(
            "Rollups",
            "A question is answered from the first that covers it, and otherwise from `fct_trip`.",
            "Rollup | Holds | Grain",
            rollups,
        ),
    ]
    return "\n\n".join([_INTRO, *sections]) + "\n"


def generate(root: Path) -> None:
    catalogue = load_catalogue()
    write_models(catalogue, root / "cityflow_dbt" / "models" / "rollups")
    (root / "docs").mkdir(exist_ok=True)
    (root / "docs" / "metrics.md").write_text(reference(catalogue), encoding="utf-8")


if __name__ == "__main__":
    generate(Path(__file__).parents[1])
