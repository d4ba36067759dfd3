"""Many texts through one plan: lazily, in order, and with a bounded number under way."""

from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Generator, Iterable, Sized
from typing import Any, TypeAlias

from structgen.errors import ModelError, UsageError
from structgen.runtime import DecodeCancelledError
from structgen.tasks.extraction.pipeline import extraction
from structgen.tasks.extraction.plan import Plan
from structgen.tasks.extraction.results import Extraction, Failure
from structgen.tasks.extraction.steps import Steps, Task

Outcome: TypeAlias = Extraction[Any] | Failure


def _outcome(plan: Plan, text: str) -> Steps[Outcome]:
    try:
        return (yield from extraction(plan, text))
    except (ModelError, DecodeCancelledError):  # The fault is not this text's, and every later one would meet it.
        raise
    except Exception as error:  # A user's validator may raise anything.
        return Failure(text if isinstance(text, str) else repr(text), error)


class _Window:
    """The texts under way, oldest first."""

    def __init__(self, plan: Plan, texts: object, size: int, progress: bool | None) -> None:
        from tqdm.auto import tqdm

        if isinstance(texts, str):
            raise UsageError("give a list of texts, not one string")
        if not isinstance(size, int) or size < 1:
            raise UsageError(f"batch_size must be a whole number from 1, not {size!r}")
        self._plan, self._size = plan, size
        self.tasks: deque[Task[Outcome]] = deque()
        total = len(texts) if isinstance(texts, Sized) else None
        self.bar = tqdm(total=total, unit="text", disable=None if progress is None else not progress)

    def add(self, text: str) -> bool:
        """Start a text, and say whether the window is full."""
        self.tasks.append(Task(_outcome(self._plan, text)))
        return len(self.tasks) >= self._size

    def counted(self, outcome: Outcome) -> Outcome:
        self.bar.update()
        return outcome

    def __enter__(self) -> "_Window":
        return self

    def __exit__(self, *exception: object) -> None:
        for task in self.tasks:
            task.close()
        self.bar.close()


def mapped(plan: Plan, texts: Iterable[str], size: int, progress: bool | None) -> Generator[Outcome, None, None]:
    with _Window(plan, texts, size, progress) as window:
        for text in texts:
            if window.add(text):
                yield window.counted(window.tasks.popleft().result())
        while window.tasks:
            yield window.counted(window.tasks.popleft().result())


async def amapped(
    plan: Plan, texts: Iterable[str] | AsyncIterable[str], size: int, progress: bool | None
) -> AsyncGenerator[Outcome, None]:
    with _Window(plan, texts, size, progress) as window:
        async for text in texts if isinstance(texts, AsyncIterable) else _in_turn(texts):
            if window.add(text):
                yield window.counted(await window.tasks.popleft().aresult())
        while window.tasks:
            yield window.counted(await window.tasks.popleft().aresult())


async def _in_turn(texts: Iterable[str]) -> AsyncIterator[str]:
    for text in texts:
        yield text
