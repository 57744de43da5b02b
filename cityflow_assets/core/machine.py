"""How much work this machine can take at once."""

import os
from contextlib import suppress
from pathlib import Path

BYTES_PER_WORKER = 2_500_000_000
THREADS = "CITYFLOW_THREADS"
"""The environment variable that holds a worker's share of the cores."""
_CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def cores() -> int:
    return len(_CORES) or os.cpu_count() or 1


def keep_to_share(place: int, shares: int) -> None:
    """Confine this process to one of so many even shares of the cores, if they divide evenly.

    A month's threads hand batches to each other, which is quickest within one core's cache.
    """
    own = _CORES if len(_CORES) % shares else _CORES[place % shares :: shares]
    for thread in Path("/proc/self/task").glob("*") if own else ():
        with suppress(OSError):  # The thread has ended, or the cores were taken away.
            os.sched_setaffinity(int(thread.name), own)


def memory_bytes() -> int:
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    container = Path("/sys/fs/cgroup/memory.max")
    limit = container.read_text().strip() if container.exists() else ""
    return min(total, int(limit)) if limit.isdigit() else total


def worker_count(wanted: int | None, months: int = 0) -> int:
    """Months at once: one for each core, as memory allows.

    Under two rounds of `months` all start together, since a month alone cannot use every core.
    """
    most = min(cores(), 8)
    if 0 < months < 2 * most:
        most = months
    return wanted or max(1, min(most, memory_bytes() // BYTES_PER_WORKER))


def threads_per_worker(workers: int) -> int:
    """An even share. A second thread on a busy core makes the same work a fifth dearer."""
    return -(-cores() // workers)
