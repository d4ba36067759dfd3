"""Keeping tasks with slow steps (a heavy grammar, a slow hook) from holding up the others."""

import contextlib
import time
from collections.abc import Collection, Iterator

from structgen.runtime.task import Task

_SLOW_SECONDS = 0.01
_STEP_SECONDS = 0.001
"""Allowed besides for each of a pass's steps, so that a long draft does not count as slow."""
_REST = 4
"""After a slow step, the other tasks get this many times as long to themselves."""


class Rota:
    def __init__(self) -> None:
        self._last_return = 0.0

    @contextlib.contextmanager
    def timing(self, task: Task, steps: int) -> Iterator[None]:
        began = time.thread_time()  # Waiting for a core or for the interpreter is not the task's fault.
        yield
        if (spent := time.thread_time() - began) > _SLOW_SECONDS + _STEP_SECONDS * steps:
            # Rests follow one another, so that many slow tasks take no more than one does.
            task.rests_until = self._last_return = max(self._last_return, time.monotonic()) + _REST * spent

    def due(self, tasks: Collection[Task]) -> list[Task]:
        """Those that take part in the next pass. Nobody rests unless another can use the time."""
        now = time.monotonic()
        if rested := [task for task in tasks if task.rests_until <= now]:
            return rested
        self._last_return = now
        for task in tasks:
            task.rests_until = now
        return list(tasks)
