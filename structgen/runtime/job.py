"""A caller's handle on one request, for threads and for asyncio."""

import asyncio
import contextlib
import logging
import threading
from collections.abc import AsyncIterator, Callable, Generator, Iterator, Sequence
from typing import Any, Self

from structgen.runtime.errors import DecodeCancelledError
from structgen.runtime.records import Chunk, Completion


class Job:
    """Iterate it for chunks, or ask for its result. Leaving either early, as Ctrl-C does, cancels it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # A stream that is collected cancels its job, from wherever that happens.
        self._chunks: list[Chunk] = []
        self._outcome: Completion | BaseException | None = None
        self._chunk_waiters: list[Callable[[], object]] = []
        self._end_waiters: list[Callable[[], object]] = []

    @property
    def done(self) -> bool:
        return self._outcome is not None

    def cancel(self) -> None:
        """End the job now. The loop frees its sequence once the current pass is over."""
        if not self.done:
            self.settle(DecodeCancelledError("the request was cancelled"))

    def add_done_callback(self, callback: Callable[[Self], object]) -> None:
        """The callback may run on the decode thread, so it must be brief and must not wait for the model."""
        self._call_when(None, lambda: callback(self))

    def result(self) -> Completion:
        self._wait(None)
        return self._completion()

    def __await__(self) -> Generator[Any, None, Completion]:
        yield from self._await(None).__await__()
        return self._completion()

    def __iter__(self) -> Iterator[Chunk]:
        index = 0
        with self:
            while chunk := self.chunk(index):
                yield chunk
                index += 1

    async def __aiter__(self) -> AsyncIterator[Chunk]:
        index = 0
        with self:
            while chunk := await self.achunk(index):
                yield chunk
                index += 1

    def chunk(self, index: int) -> Chunk | None:
        """Wait for the chunk with this number; None if the job finished without it."""
        self._wait(index)
        return self._chunk(index)

    async def achunk(self, index: int) -> Chunk | None:
        await self._await(index)
        return self._chunk(index)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.cancel()

    def publish(self, chunk: Chunk) -> None:
        """For the decode loop: add a chunk."""
        with self._lock:
            if self.done:
                return
            self._chunks.append(chunk)
            waiters, self._chunk_waiters = self._chunk_waiters, []
        _call_all(waiters)

    def settle(self, outcome: Completion | BaseException) -> None:
        """For the decode loop: end the job. Only the first outcome counts."""
        with self._lock:
            if self.done:
                return
            self._outcome = outcome
            waiters, self._chunk_waiters, self._end_waiters = self._chunk_waiters + self._end_waiters, [], []
        _call_all(waiters)

    def _completion(self) -> Completion:
        assert self._outcome is not None
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        return self._outcome

    def _chunk(self, index: int) -> Chunk | None:
        if index < len(self._chunks):
            return self._chunks[index]
        self._completion()
        return None

    def _call_when(self, chunk: int | None, waiter: Callable[[], object]) -> None:
        """Call the waiter once the job has that chunk or has ended."""
        with self._lock:
            if not self.done and (chunk is None or chunk >= len(self._chunks)):
                (self._end_waiters if chunk is None else self._chunk_waiters).append(waiter)
                return
        waiter()

    def _wait(self, chunk: int | None) -> None:
        ready = threading.Event()
        with cancelling([self]):
            self._call_when(chunk, ready.set)
            ready.wait()

    async def _await(self, chunk: int | None) -> None:
        loop, ready = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with contextlib.suppress(RuntimeError):  # The event loop has closed, so nobody is waiting.
                loop.call_soon_threadsafe(ready.set)

        with cancelling([self]):
            self._call_when(chunk, wake)
            await ready.wait()


def _call_all(waiters: list[Callable[[], object]]) -> None:
    for waiter in waiters:
        try:
            waiter()
        except Exception:
            logging.getLogger("structgen").exception("a job's callback failed")


@contextlib.contextmanager
def cancelling(jobs: Sequence[Job]) -> Iterator[None]:
    """Cancel the jobs if the block fails or is interrupted."""
    try:
        yield
    except BaseException:
        for job in jobs:
            job.cancel()
        raise
