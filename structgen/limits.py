"""Bounds on the work and memory that one source may cost."""

import time
from dataclasses import dataclass

from structgen.errors import LimitError


@dataclass(slots=True)
class Limits:
    """The process-wide bounds. Change one by assigning to `structgen.LIMITS`."""

    source_size: int = 20_000_000
    """Characters in a regex, a grammar or a schema's text."""
    nesting: int = 200
    """Levels of groups or subschemas inside one another."""
    compile_work: int = 1_000_000
    """Elementary steps to normalise, lower or export one source."""
    states: int = 200_000
    """Automaton or parser states that one search may visit."""
    step_time: float = 2.0
    """Seconds of processor time for one mask, token, completion or search."""
    cache_memory: int = 64 << 20
    """Bytes, roughly, in each cache: lexeme transitions, a vocabulary's scans, a grammar's states."""

    def exceeded(self, limit: str, by: str) -> LimitError:
        """The error for a source that passed the named limit."""
        return LimitError(f"{by} exceeds the limit {limit}={getattr(self, limit):,}")


LIMITS = Limits()


def check_time(started: float | None, job: str) -> float:
    """Hold a job to `LIMITS.step_time`, and return the processor time at which it started: now, if that is None."""
    now = time.thread_time()
    if started is not None and now - started > LIMITS.step_time:
        raise LIMITS.exceeded("step_time", job)
    return now if started is None else started


class Budget:
    """Counts the steps of one job against `LIMITS.compile_work`."""

    __slots__ = ("_left",)

    def __init__(self) -> None:
        self._left = LIMITS.compile_work

    def spend(self, steps: int, on: str) -> None:
        self._left -= steps
        if self._left < 0:
            raise LIMITS.exceeded("compile_work", on)
