"""How many threads a pass gets when the user has not said.

llama.cpp's threads spin while they wait for each other, so two on one core are far slower than one alone.
"""

import math
import os
import time
from pathlib import Path
from typing import NamedTuple

import psutil

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_WINDOW_SECONDS = 0.25
_RETRY_SECONDS = 10.0
"""This often every thread is tried again, since other work may have been using cores only because they were free."""
_TOLERATED_LOAD = 0.4


class Reading(NamedTuple):
    seconds: float
    own: float
    """CPU seconds of this process."""
    idle: float
    """Idle seconds of the CPUs that it may use."""


class ThreadCount:
    """One thread for each physical core, less those that other programs are keeping busy."""

    def __init__(self, most: int, start: Reading) -> None:
        self.now = self._most = most
        self._last, self._tried_all = start, start.seconds

    def is_due(self) -> bool:
        return time.monotonic() - self._last.seconds >= _WINDOW_SECONDS

    def update(self, reading: Reading) -> None:
        last, self._last = self._last, reading
        available = (reading.own - last.own + reading.idle - last.idle) / (reading.seconds - last.seconds)
        if self.now == self._most:
            self._tried_all = reading.seconds
        if reading.seconds - self._tried_all > _RETRY_SECONDS:
            self.now = self._most
        else:
            self.now = min(max(math.floor(available + _TOLERATED_LOAD), 1), self._most)


def read_load() -> Reading:
    times, allowed = psutil.cpu_times(percpu=True), _allowed_cpus()
    # CPUs are numbered as they are listed only while none is offline or hidden.
    mine = [times[cpu] for cpu in allowed] if max(allowed) < len(times) else times
    return Reading(time.monotonic(), time.process_time(), sum(cpu.idle + getattr(cpu, "iowait", 0) for cpu in mine))


def usable_cores() -> int:
    """The physical cores, within this process's affinity mask and its container's quota."""
    bounds = [psutil.cpu_count(logical=False) or math.inf, len(_allowed_cpus())]
    if _CPU_QUOTA.exists():
        quota, period = _CPU_QUOTA.read_text().split()
        if quota != "max":
            bounds.append(max(1, int(quota) // int(period)))
    return int(min(bounds))


def _allowed_cpus() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))
