"""A pool of processes that have Dagster and dbt loaded. Its owner needs to import neither."""

import importlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

from cityflow_assets.machine import threads_per_worker

_RUNS = "cityflow_assets.graph.runs"


def _start_worker() -> None:
    def exit_with_owner() -> None:
        if owner := multiprocessing.parent_process():
            owner.join()
        os._exit(1)

    # Every stage is safe to kill at any moment, so a worker never needs to wind down.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_owner, daemon=True).start()


def call(function: str, *arguments: object) -> list[str]:
    """Run a function of `graph.runs` in a worker."""
    return list(getattr(importlib.import_module(_RUNS), function)(*arguments))


@contextmanager
def worker_pool(workers: int) -> Iterator[ProcessPoolExecutor]:
    os.environ.setdefault("POLARS_MAX_THREADS", str(threads_per_worker(workers)))
    # dbt makes semaphores in each worker. They are cleaned up after it is killed, but noisily.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    # The server imports once and forks each worker before any engine has started a thread.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([_RUNS, "dbt.cli.main", "dbt.adapters.duckdb"])
    pool = ProcessPoolExecutor(workers, context, _start_worker)
    others = set(multiprocessing.active_children())
    try:
        yield pool
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        pool.shutdown(cancel_futures=True)
