"""Runs a command as a whole process, and measures its time and the memory of all that it starts."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

CITYFLOW = [sys.executable, "-m", "cityflow_assets"]


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_bytes: int
    """The most that all its processes held at once. Pages that they share count for each."""
    largest_bytes: int
    """The most that any one of them held."""

    def __str__(self) -> str:
        return (
            f"{self.seconds:.1f} s, {self.peak_bytes / 1e9:.2f} GB in all, "
            f"{self.largest_bytes / 1e9:.2f} GB in one process"
        )


def measure(*command: object) -> Measured:
    peak = largest = 0
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = psutil.Popen(list(map(str, command)), stdout=log, stderr=log)
        while True:
            with suppress(psutil.Error):
                sizes = [
                    it.memory_info().rss for it in (process, *process.children(recursive=True))
                ]
                peak, largest = max(peak, sum(sizes)), max(largest, *sizes)
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.25)
                break
        seconds = time.perf_counter() - started
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()}")
    return Measured(seconds, peak, largest)


def median_seconds(*command: object, runs: int = 5) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return sorted(times)[runs // 2]


def gigabytes(folder: Path) -> float:
    return sum(it.lstat().st_size for it in folder.rglob("*") if it.is_file()) / 1e9
