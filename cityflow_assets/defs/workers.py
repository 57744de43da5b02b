"""Processes that have Dagster and the engines loaded, which their owner need not import."""

import gc
import importlib
import multiprocessing
import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import forkserver
from multiprocessing.context import ForkServerContext, SpawnContext
from multiprocessing.queues import SimpleQueue

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.machine import THREADS, keep_to_share, threads_per_worker
from cityflow_assets.home.paths import Home

_CAN_FORK = sys.platform != "darwin"
"""On macOS, a forked process can crash as soon as it asks the system for its proxies."""
_RUNS = "cityflow_assets.defs.runs"
# Memory that is handed back between batches or months must be cleared again for the next.
_KEEP_MEMORY = "dirty_decay_ms:-1,narenas:1,oversize_threshold:0,background_thread:false"
_TUNING = {
    "_RJEM_MALLOC_CONF": _KEEP_MEMORY,
    "DUCKDB_JE_MALLOC_CONF": _KEEP_MEMORY,
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "MALLOC_ARENA_MAX": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "POLARS_DEFAULT_LINEARIZER_BUFFER_SIZE": "1",
    "POLARS_DEFAULT_DISTRIBUTOR_BUFFER_SIZE": "1",
    # A row group of the TLC's is 250 MB once it is decoded.
    "POLARS_ROW_GROUP_PREFETCH_SIZE": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
_seat = (0, 1)
"""This worker's place in its pool, and the size of the pool."""


# dbt makes semaphores. A killed worker's are cleaned up, but noisily, by a process that reads this.
os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")


def tie_to_owner() -> None:
    def exit_with_owner() -> None:
        if owner := multiprocessing.parent_process():
            owner.join()
        os._exit(1)

    # Every stage is safe to kill at any moment, so a worker never needs to wind down.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_owner, daemon=True).start()


def _join_pool(places: "SimpleQueue[tuple[int, int]]") -> None:
    global _seat
    tie_to_owner()
    _seat = places.get()


def call(function: str, beside: int, home: Home, *arguments: object) -> list[str]:
    """Run a function of `defs.runs` in a worker, as one of `beside` that run at once."""
    from sqlalchemy.exc import DatabaseError

    os.environ[THREADS] = str(threads_per_worker(beside))
    place, workers = _seat
    keep_to_share(place, workers if beside == workers else 1)
    try:
        return list(getattr(importlib.import_module(_RUNS), function)(home, *arguments))
    except DatabaseError as error:
        # SQLite may call a full disk an I/O error.
        is_full = shutil.disk_usage(home.root).free < 10**7
        cause = "the disk is full" if is_full else error.orig
        raise CityflowError(
            f"Dagster cannot record its runs in {home.root / 'dagster'}: {cause}."
        ) from None
    finally:
        # What outlives a run is Dagster's definitions, which need not be searched for cycles again.
        gc.collect()
        gc.freeze()


def share_cores(workers: int) -> None:
    for name in ("POLARS_MAX_THREADS", THREADS):
        os.environ.setdefault(name, str(threads_per_worker(workers)))


def fork_server() -> ForkServerContext | SpawnContext:
    """The server imports once, and forks each worker before any engine has started a thread."""
    os.environ.update(_TUNING)  # Importing Polars sets the first of them to its own default.
    if not _CAN_FORK:
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["cityflow_assets.defs.preload"])
    return context


@contextmanager
def worker_pool(workers: int) -> Iterator[ProcessPoolExecutor]:
    share_cores(workers)
    context = fork_server()
    # The server inherits this. Otherwise Ctrl-C during its imports would print its traceback.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    if _CAN_FORK:
        forkserver.ensure_running()
    signal.signal(signal.SIGINT, handler)
    places = context.SimpleQueue()
    for place in range(workers):
        places.put((place, workers))
    pool = ProcessPoolExecutor(workers, context, _join_pool, (places,))
    others = set(multiprocessing.active_children())
    try:
        yield pool
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        pool.shutdown(cancel_futures=True)
