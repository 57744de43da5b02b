"""Real long-running commands for tests, and Dagster's API as its UI uses it."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress

import httpx
from homes import free_port, wait_for
from support import COMMAND

BACKFILL = """mutation($params: LaunchBackfillParams!) {
  launchPartitionBackfill(backfillParams: $params) { __typename ... on PythonError { message } }
}"""


@contextmanager
def running(command, **options):
    """A process with all that it starts. What it prints shows when a test fails."""
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


LAUNCH = """mutation($params: ExecutionParams!) {
  launchRun(executionParams: $params) { ... on LaunchRunSuccess { run { id } } ... on Error { message } }
}"""
RETRY = """mutation($params: ReexecutionParams!) {
  launchRunReexecution(reexecutionParams: $params) {
    ... on LaunchRunSuccess { run { id } } ... on Error { message }
  }
}"""


class Dev:
    def __init__(self, process, port):
        self.process, self.url = process, f"http://127.0.0.1:{port}/graphql"

    def ask(self, query, **variables):
        body = {"query": query, "variables": variables}
        answer = httpx.post(self.url, json=body, timeout=600, trust_env=False).json()
        assert "errors" not in answer, answer
        return answer["data"]

    def monthly_assets(self):
        assert self.process.poll() is None
        with suppress(httpx.TransportError):
            nodes = self.ask("{ assetNodes { assetKey { path } isPartitioned } }")["assetNodes"]
            return [node["assetKey"] for node in nodes if node["isPartitioned"]]

    def backfill(self, months):
        """Of the monthly assets alone, so that only the sensor can release."""
        assets = wait_for(self.monthly_assets, "the UI", pause=1)
        said = self.ask(BACKFILL, params={"assetSelection": assets, "partitionNames": months})
        assert said["launchPartitionBackfill"] == {"__typename": "LaunchBackfillSuccess"}

    def launch(self, job, month=None, assets=None, checks=None, config=None):
        """What the buttons Materialize and Execute do. Returns the run's id."""
        selector = {
            "repositoryLocationName": "cityflow",
            "repositoryName": "__repository__",
            "jobName": job,
        }
        if assets is not None:
            selector["assetSelection"] = [{"path": [name]} for name in assets]
        if checks:
            selector["assetCheckSelection"] = [
                {"assetKey": {"path": [on]}, "name": name} for on, name in checks
            ]
        tags = [{"key": "dagster/partition", "value": month}] if month else []
        params = {
            "selector": selector,
            "executionMetadata": {"tags": tags},
            "runConfigData": config or {},
        }
        return _run_id(self.ask(LAUNCH, params=params)["launchRun"])

    def retry(self, run_id, strategy="FROM_FAILURE"):
        params = {"parentRunId": run_id, "strategy": strategy, "useParentRunTags": True}
        return _run_id(self.ask(RETRY, params=params)["launchRunReexecution"])


def _run_id(answer):
    assert "run" in answer, answer
    return answer["run"]["id"]


@contextmanager
def dev(home, *arguments):
    port = free_port()
    with running([*COMMAND, "dev", "--home", home.root, "--port", port, *arguments]) as process:
        yield Dev(process, port)
