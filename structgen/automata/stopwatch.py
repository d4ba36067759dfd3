"""Holds lazy work to `LIMITS.step_time`. Its cost cannot be counted, since it runs checks and automata of any kind."""

from __future__ import annotations

import cython

from structgen.limits import check_time

_TICKS_BETWEEN_LOOKS = cython.declare(cython.int, 1024)
_ticks = cython.declare(cython.longlong, 0)
"""Shared, so that a job looks at the clock as soon as a long job inside it has ended."""


@cython.no_gc
@cython.cclass
class Stopwatch:
    """Times one job. Most end before its first look at the clock, and cost nothing."""

    def __cinit__(self) -> None:
        self.next_look = _ticks + _TICKS_BETWEEN_LOOKS
        self.started: float | None = None

    @cython.cfunc
    def tick(self, job: str) -> cython.void:
        """Other threads and signal handlers may run here, since `check_time` is plain Python."""
        add_ticks(1)
        if _ticks > self.next_look:
            self.started = check_time(self.started, job)
            self.next_look = _ticks + _TICKS_BETWEEN_LOOKS


@cython.cfunc
@cython.exceptval(check=False)
def add_ticks(count: cython.longlong) -> cython.void:
    """Count work that was done where no job can stop."""
    global _ticks
    _ticks += count
