"""The dbt project, completed from metrics.yml and compiled once for each version of the two."""

import json
import shutil
import tempfile
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from graphlib import TopologicalSorter
from importlib import metadata
from pathlib import Path
from typing import Any

import platformdirs
import yaml

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.stamps import digest, sha256
from cityflow_assets.warehouse.metrics.catalogue import (
    Catalogue,
    Table,
    catalogue_path,
    load_catalogue,
)
from cityflow_assets.warehouse.metrics.rollup_sql import columns_sql, component_type
from cityflow_assets.warehouse.versions import DBT_VARS, PROJECT, tree_version

Node = dict[str, Any]

QUIET = ("--log-level", "none", "--log-level-file", "none", "--no-version-check")


@dataclass(frozen=True)
class Project:
    folder: Path

    @cached_property
    def nodes(self) -> dict[str, Any]:
        """The manifest as plain data."""
        return dict(json.loads((self.folder / "target" / "manifest.json").read_bytes()))

    def models(self, stage: str) -> list[Node]:
        nodes = self.nodes["nodes"].values()
        return [
            node for node in nodes if node["resource_type"] == "model" and stage in node["tags"]
        ]

    def tests(self, stage: str) -> list[Node]:
        models = {node["unique_id"] for node in self.models(stage)}
        return [
            node for node in self.nodes["nodes"].values() if node.get("attached_node") in models
        ]

    def in_build_order(
        self, stage: str, also: Collection[str], skip: Container[str]
    ) -> Iterator[Node]:
        """Models after their parents, and each of the stage's tests as soon as it can run."""
        models = {
            key: node
            for key, node in self.nodes["nodes"].items()
            if node["resource_type"] == "model"
            and (stage in node["tags"] or node["name"] in also)
            and node["name"] not in skip
        }
        tests = [it for it in self.tests(stage) if it["attached_node"] in models]
        parents = {key: models.keys() & it["depends_on"]["nodes"] for key, it in models.items()}
        order = [
            *TopologicalSorter({key: sorted(parents[key]) for key in sorted(models)}).static_order()
        ]
        for place, key in enumerate(order):
            yield models[key]
            for test in tests:
                reads = test["depends_on"]["nodes"]
                if key in reads and {*order[place + 1 :]}.isdisjoint(reads):
                    yield test

    def source_columns(self, source: str) -> dict[str, str]:
        """The names and types of the columns of a source such as `lake.trips`."""
        columns = self.nodes["sources"][f"source.cityflow.{source}"]["columns"]
        return {name: column["data_type"] for name, column in columns.items()}

    def arguments(self, scratch: Path) -> list[str]:
        folder = str(self.folder)
        paths = ("--target-path", str(scratch / "target"), "--log-path", str(scratch / "logs"))
        return ["--project-dir", folder, "--profiles-dir", folder, *paths, *QUIET]


def describe_columns(catalogue: Catalogue, table: Table) -> list[Node]:
    sql = columns_sql(catalogue, table.source, table.by, table.components)
    described = [
        {"name": name, "description": catalogue.dimensions[name].description} for name in table.by
    ]
    described += [
        {
            "name": name,
            "description": catalogue.components[name].description,
            "data_type": component_type(catalogue, name),
        }
        for name in table.components
    ]
    return [column | {"config": {"meta": {"sql": sql[column["name"]]}}} for column in described]


def _complete(folder: Path, catalogue: Catalogue) -> None:
    """Write what would otherwise be typed twice: rollup columns, shared descriptions and vars."""
    documents = {path: yaml.safe_load(path.read_text()) for path in folder.glob("models/**/*.yml")}
    models = {model["name"]: model for it in documents.values() for model in it.get("models", [])}
    for model in models.values():
        if parent := model.get("config", {}).get("meta", {}).get("includes_columns_of"):
            model["columns"] = models[parent]["columns"] + model["columns"]
    known = {it["name"]: it["description"] for model in models.values() for it in model["columns"]}
    for source in documents[folder / "models" / "sources.yml"]["sources"]:
        for column in (column for table in source["tables"] for column in table["columns"]):
            column.setdefault("description", known.get(column["name"]))
    rollups = [
        {
            "name": it.name,
            "description": it.description,
            "config": {"meta": {"services": it.services}},
            "columns": describe_columns(catalogue, it),
        }
        for it in catalogue.rollups.values()
    ]
    documents[folder / "models" / "rollups" / "rollups.yml"] = {"models": rollups}
    for table in catalogue.rollups.values():
        model_file = folder / "models" / "rollups" / f"{table.name}.sql"
        if not model_file.exists():
            model_file.write_text(f"{{{{ roll_up(ref('{table.source}')) }}}}\n")
    settings = folder / "dbt_project.yml"
    documents[settings] = yaml.safe_load(settings.read_text()) | {"vars": DBT_VARS}
    for path, document in documents.items():
        path.write_text(yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False))


def _prepare(folder: Path, catalogue: Catalogue) -> None:
    from dbt.cli.main import dbtRunner

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Project(Path(scratch) / "project")
        shutil.copytree(PROJECT, draft.folder, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
        _complete(draft.folder, catalogue)
        command = ("compile", "--exclude", "test_type:unit", "--no-introspect")
        compiled = dbtRunner().invoke([*command, *draft.arguments(draft.folder)])
        if not compiled.success:
            raise CityflowError(f"The dbt project cannot be compiled: {compiled.exception}")
        try:
            draft.folder.rename(folder)
        except OSError:
            if not folder.exists():  # If it does, another process prepared it first.
                raise


_project = cache(Project)
_DBT_VERSION = metadata.version("dbt-core")


def load_project(home: Home | None = None) -> Project:
    """It is kept in the user's cache, as bytecode would be: it holds no data, and can be deleted."""
    package = Path(__file__).parents[1]
    version = digest(
        _DBT_VERSION,
        tree_version(PROJECT, "**/*.sql", "**/*.yml"),
        tree_version(package, "warehouse/project.py", "warehouse/metrics/*.py"),
        sha256(catalogue_path(home)),
        DBT_VARS,
    )
    folder = platformdirs.user_cache_path("cityflow") / f"dbt-{version}"
    if not folder.exists():
        _prepare(folder, load_catalogue(home))
    return _project(folder)
