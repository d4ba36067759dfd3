"""Work on the model written once, as a generator of the jobs that it waits for, and run blocking or in asyncio."""

import time
from collections.abc import Generator
from contextlib import suppress
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from structgen.runtime import Job
from structgen.tasks.extraction.answers import Answer
from structgen.tasks.extraction.trees import Tree

T = TypeVar("T")


class Wait(NamedTuple):
    job: Job
    live: Answer | None = None
    """The answer that the job writes, if a stream may show it as it comes."""
    merged: "Tree | None" = None
    """The values of a long document so far, if that is new."""


Steps: TypeAlias = Generator[Wait, None, T]


class Deadline:
    """One timeout for all the jobs of a text."""

    def __init__(self, timeout: float | None) -> None:
        self._timeout, self._began = timeout, time.monotonic()

    @property
    def left(self) -> float | None:
        return None if self._timeout is None else max(round(self._timeout - (time.monotonic() - self._began), 2), 0.0)


class Task(Generic[T]):
    """Steps that have begun: their first jobs are with the model. Closing it cancels them."""

    def __init__(self, steps: Steps[T]) -> None:
        self._steps = steps
        self.wait: Wait | None = None
        self.value: T
        self.advance()

    def advance(self) -> None:
        try:
            self.wait = next(self._steps)
        except StopIteration as end:
            self.wait, self.value = None, end.value

    def result(self) -> T:
        try:
            while self.wait is not None:
                with suppress(Exception):  # The steps meet the error when they read the job.
                    self.wait.job.result()
                self.advance()
            return self.value
        finally:
            self.close()

    async def aresult(self) -> T:
        try:
            while self.wait is not None:
                with suppress(Exception):
                    await self.wait.job
                self.advance()
            return self.value
        finally:
            self.close()

    def close(self) -> None:
        self._steps.close()
