"""What dbt's manifest says of a project, and which stage builds each of its nodes."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from cityflow_assets.core.sql_text import identifier
from cityflow_assets.home.stamps import digest

Node = dict[str, Any]
Stage = Literal["dimensions", "month", "release"]

PACKAGE = "cityflow"
RELATIONS = ("model", "seed", "snapshot")
"""The kinds of node that make a table or a view."""
_STAGES: tuple[Stage, ...] = ("dimensions", "month", "release")


def is_ours(node: Mapping[str, Any]) -> bool:
    """Whether it is cityflow's, and not of the user's project or one of its packages."""
    return bool(node["package_name"] == PACKAGE)


def relation(node: Node) -> str:
    return f"{identifier(node['schema'])}.{identifier(node['alias'])}"


def is_relation(node: Node) -> bool:
    return node["resource_type"] in RELATIONS and node["config"]["materialized"] != "ephemeral"


def selector(node: Node) -> str:
    """What selects this node, and not a folder or a test of the same name."""
    return f"fqn:{'.'.join(node['fqn']).replace(' ', '?')},resource_type:{node['resource_type']}"


def parents(node: Node) -> list[str]:
    return list(node.get("depends_on", {}).get("nodes", []))


@dataclass(frozen=True)
class Manifest:
    path: Path

    @cached_property
    def document(self) -> dict[str, Any]:
        return dict(json.loads(self.path.read_bytes()))

    @cached_property
    def nodes(self) -> dict[str, Node]:
        return {**self.document["sources"], **self.document["nodes"]}

    def _with_ancestors(self, ids: Iterable[str]) -> set[str]:
        found, waiting = set(), list(ids)
        while waiting:
            if (node_id := waiting.pop()) not in found:
                found.add(node_id)
                waiting += parents(self.nodes.get(node_id, {}))
        return found

    @cached_property
    def stages(self) -> dict[str, Stage]:
        """A node is built by the first stage that needs it, and tested once all that it reads is."""
        stages: dict[str, Stage] = dict.fromkeys(self.nodes, "release")
        for stage in ("month", "dimensions"):
            tagged = (key for key, it in self.nodes.items() if is_ours(it) and stage in it["tags"])
            stages |= dict.fromkeys(self._with_ancestors(tagged), stage)
        for key, node in self.nodes.items():
            if node["resource_type"] == "test" and is_ours(node):
                read = (stages[it] for it in parents(node))
                stages[key] = max(read, key=_STAGES.index, default="release")
        return stages

    def relations(self, stage: Stage) -> list[Node]:
        return [
            it for key, it in self.nodes.items() if self.stages[key] == stage and is_relation(it)
        ]

    def tests(self, stage: Stage) -> list[Node]:
        nodes = (it for key, it in self.nodes.items() if self.stages[key] == stage)
        return [it for it in nodes if it["resource_type"] == "test"]

    def version(self, stage: Stage) -> str:
        """Changes with the SQL, settings and seeds behind a stage, and not with a description."""
        built = [it["unique_id"] for it in (*self.relations(stage), *self.tests(stage))]
        built += [key for key, it in self.nodes.items() if it["resource_type"] == "operation"]
        nodes = (self.nodes[key] for key in sorted(self._with_ancestors(built)))
        return digest(
            [
                (it["unique_id"], it["config"], it.get("compiled_code") or it.get("checksum"))
                for it in nodes
            ],
            [
                [(name, it["data_type"], it["constraints"]) for name, it in node["columns"].items()]
                for node in map(self.nodes.__getitem__, sorted(built))
                if node["config"].get("contract", {}).get("enforced")
            ],
        )

    def source_columns(self, source: str) -> dict[str, str]:
        """The names and types of the columns of a source such as `lake.trips`."""
        columns = self.nodes[f"source.{PACKAGE}.{source}"]["columns"]
        return {name: column["data_type"] for name, column in columns.items()}
