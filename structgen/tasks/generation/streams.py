"""A generation in progress, for threads and for asyncio."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Generator, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

from structgen.grammar import Grammar
from structgen.runtime import Chunk, Job, Origin, Token
from structgen.tasks.generation.partial import PartialJson, Snapshot
from structgen.tasks.generation.results import Result, read_result

T = TypeVar("T")


@dataclass(frozen=True)
class Event:
    text: str
    """What is new. The texts of all events, joined, are the result's text."""
    tokens: tuple[Token, ...] = field(repr=False)
    snapshot: Snapshot = field(repr=False)

    @cached_property
    def partial(self) -> Any:
        """A JSON output so far, as plain data that is not yet validated; otherwise None.

        It only grows, and it stops growing when a limit takes over.
        """
        return self.snapshot.value()


class ClosingStream(ABC):
    """Leaving a `with` or `async with` block closes it, and so does dropping it."""

    @abstractmethod
    def close(self) -> None:
        """Cancel what is still to be written."""

    async def aclose(self) -> None:
        self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()


class Stream(ClosingStream, Generic[T]):
    """Iterate it, with `for` or `async for`. Closing or dropping it cancels what is still to be written."""

    def __init__(self, job: Job, grammar: Grammar | None, model: object) -> None:
        self.job = job
        self._grammar = grammar
        self._model = model  # which must outlive the job
        self._parser = PartialJson() if grammar is not None and grammar.schema is not None else None
        self._snapshot = Snapshot()
        self._read = 0
        self._closed = False

    @cached_property
    def result(self) -> Result[T]:
        """Waits for the end. In asyncio, `await stream` instead."""
        return read_result(self.job.result(), self._grammar)

    def __await__(self) -> Generator[Any, None, Result[T]]:
        yield from self.job.__await__()
        return self.result

    def __iter__(self) -> Iterator[Event]:
        return self

    def __next__(self) -> Event:
        if self._closed or (chunk := self.job.chunk(self._read)) is None:
            raise StopIteration
        return self._event(chunk)

    def __aiter__(self) -> AsyncIterator[Event]:
        return self

    async def __anext__(self) -> Event:
        if self._closed or (chunk := await self.job.achunk(self._read)) is None:
            raise StopAsyncIteration
        return self._event(chunk)

    def _event(self, chunk: Chunk) -> Event:
        self._read += 1
        if any(token.origin is Origin.STEERED for token in chunk.tokens):
            self._parser = None
        if self._parser is not None:
            self._parser.feed(chunk.text)
            self._snapshot = self._parser.snapshot()
        return Event(chunk.text, chunk.tokens, self._snapshot)

    def close(self) -> None:
        self._closed = True
        self.job.cancel()
