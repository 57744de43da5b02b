"""Has dbt build a stage, and turns its results into checks."""

import pickle
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

from cityflow_assets.core.checks import Check, require
from cityflow_assets.core.engine import count_rows
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.warehouse.manifest import Manifest, Node, is_ours, parents, relation, selector
from cityflow_assets.warehouse.project import QUIET, Project

Result = dict[str, Any]
"""One node's entry in dbt's run_results.json."""

NOTHING_TO_COMPARE = "Nothing to compare."
"""The page knows a check that had no rows to look at by this opening."""
_SHOWN_ROWS = 4


def build_command(nodes: Iterable[Node], *also: str) -> list[str]:
    """`dbt build` of exactly these nodes, and of what the selectors in `also` name."""
    selected = " ".join([*map(selector, nodes), *also])
    return ["build", "--indirect-selection", "empty", "--select", selected]


def _found(db: duckdb.DuckDBPyConnection, result: Result) -> list[str]:
    """The first few different rows that a test found, as text."""
    with suppress(duckdb.Error):  # It may use a setting or an attached database of dbt's session.
        rows = db.sql(
            f"select distinct * from ({result['compiled_code']}\n) order by all limit {_SHOWN_ROWS}"
        )
        names = [f"{name}=" if len(rows.columns) > 1 else "" for name in rows.columns]
        return [
            ", ".join(f"{name}{value}" for name, value in zip(names, row, strict=True))[:200]
            for row in rows.project("coalesce(columns(*)::varchar, 'NULL')").fetchall()
        ]
    return []


def _check(db: duckdb.DuckDBPyConnection, manifest: Manifest, result: Result) -> Check:
    test, failures = manifest.nodes[result["unique_id"]], result["failures"] or 0
    passed, has_run = result["status"] == "pass", True
    found = [] if passed else _found(db, result)
    # Our own warnings find sentences, and their descriptions say what a pass means.
    if is_ours(test) and test["fqn"][1] == "warnings":
        read = [manifest.nodes[it] for it in parents(test) if it.startswith("model.")]
        has_run = not passed or all(count_rows(db, relation(it)) for it in read)
        more = f"; and {failures - len(found):,} more" * (failures > len(found))
        message = test["description"] if passed else f"{'; '.join(found)}{more}."
        message = message if has_run else f"{NOTHING_TO_COMPARE} {message}"
    else:
        examples = f", such as: {'; '.join(found)}" if found else ""
        rows = f"{failures:,} failing row{'s' * (failures != 1)}"
        message = f"The dbt test {test['name']} found {rows}{examples}."
    figures, is_warning = {"failing_rows": failures}, result["status"] == "warn"
    return Check(test["name"], passed, message, figures, test["unique_id"], is_warning, has_run)


def read_results(
    db: duckdb.DuckDBPyConnection, manifest: Manifest, results: Sequence[Result]
) -> list[Check]:
    """The tests that dbt ran in `db`. Raises if it failed at anything."""
    checks, errors = [], []
    for result in results:
        kind, _, name, *_ = result["unique_id"].split(".")
        if kind == "test" and result["status"] in ("pass", "warn", "fail"):
            checks.append(_check(db, manifest, result))
        elif result["status"] in ("error", "fail"):
            node = manifest.nodes.get(result["unique_id"], {})
            name = result["unique_id"].split(".")[-1] if kind == "unit_test" else node["name"]
            errors.append(f"dbt failed at {name}: {' '.join(str(result['message']).split())}")
    return require(checks, errors)


def build_in_process(
    db: duckdb.DuckDBPyConnection, project: Project, nodes: Iterable[Node], scratch: Path
) -> list[Check]:
    """`db` is the database of the profile's `month` target. A new dbt process would cost 5 s a month."""
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager
    from dbt.cli.main import dbtRunner

    options = ["--no-write-json", "--no-populate-cache", *QUIET, *project.options(scratch / "dbt")]
    # dbt marks up the manifest that it is given, so each run has its own.
    runner = dbtRunner(pickle.loads(project.parsed.read_bytes()))
    try:
        # dbt's adapter looks up the source of every frame on its stack, which is short in a new thread.
        with ThreadPoolExecutor(1) as thread:
            done: Any = thread.submit(runner.invoke, [*build_command(nodes), *options]).result()
    finally:
        # Or the next month would find the tables of this one.
        DuckDBConnectionManager.close_all_connections()  # type: ignore[no-untyped-call]
    if isinstance(done.exception, OSError | KeyboardInterrupt):
        raise done.exception
    if done.exception:
        raise CityflowError(f"dbt failed: {' '.join(str(done.exception).split())}")
    results = [
        {
            "unique_id": it.node.unique_id,
            "status": it.status,
            "message": it.message,
            "failures": it.failures,
            "compiled_code": getattr(it.node, "compiled_code", None),
        }
        for it in done.result
    ]
    return read_results(db, project.manifest, results)
