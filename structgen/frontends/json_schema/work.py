"""Keeps the work on one schema within the limits, and to one thread at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from time import thread_time

from structgen.frontends.json_schema.faults import too_deep
from structgen.limits import LIMITS, check_time

_COMBINING = "combining subschemas"
_MOST_WORK_PER_KEYWORD = 200_000
_STEPS_BETWEEN_LOOKS = 256


class TooMuchWork(Exception):
    """Passes the keywords of inner values, which are not to blame, on its way to the outermost one."""


class Work:
    """Steps are counted for each normalisation, so that its result never depends on what came before it.

    Automata and the sizes of shapes make some steps far dearer than others, so each job is timed as well.
    """

    def __init__(self) -> None:
        self.steps = 0
        self.allowed: int | None = None
        """The count at which the outermost keyword of an object or array that is being applied has to give up."""
        self._last_step = LIMITS.compile_work
        self._next_look = 0
        self._started: float | None = None
        self._lock = RLock()
        self._jobs = 0

    @contextmanager
    def job(self, *, at_compile_time: bool = False) -> Iterator[None]:
        """Every use of the algebra is within one. No `Lazy` may be forced there.

        One at compile time may cover the whole schema, and gets half as long again as a step.
        """
        with self._lock:
            if not self._jobs:
                self._started = thread_time() + LIMITS.step_time / 2 if at_compile_time else None
            self._jobs += 1
            try:
                yield
            except RecursionError:
                raise too_deep() from None
            finally:
                self._jobs -= 1

    def begin_normalisation(self) -> None:
        self._last_step = self.steps + LIMITS.compile_work

    def begin_keyword(self) -> bool:
        """Keywords share half of the steps, and each may take half of what is left. False if nothing is."""
        spare = self._last_step - LIMITS.compile_work // 2 - self.steps
        if spare > 0:
            self.allowed = self.steps + min(_MOST_WORK_PER_KEYWORD, spare // 2)
        return spare > 0

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self._last_step:
            raise LIMITS.exceeded("compile_work", _COMBINING)
        if self.steps > self._next_look:
            self._next_look = self.steps + _STEPS_BETWEEN_LOOKS
            self.check_time(_COMBINING)
        if self.allowed is not None and self.steps > self.allowed:
            raise TooMuchWork

    def check_time(self, job: str) -> None:
        self._started = check_time(self._started, job)
