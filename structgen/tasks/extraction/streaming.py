"""An extraction's progress as partial objects and finished list items."""

from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from structgen.runtime import Chunk, Completion, Usage
from structgen.tasks.extraction.partials import REJECTED, Typist
from structgen.tasks.extraction.results import Extraction, Path
from structgen.tasks.extraction.steps import Steps, Task, Wait
from structgen.tasks.extraction.trees import data_of
from structgen.tasks.generation.partial import PartialJson

T = TypeVar("T")


class Item(NamedTuple):
    """A finished and validated item of an outermost list."""

    path: Path
    value: Any


@dataclass(frozen=True)
class Update(Generic[T]):
    partial: T
    """The value so far. Fields that are still to come are None, whatever their type."""
    items: tuple[Item, ...] = ()
    """Those that are new since the last update."""
    result: Extraction[T] | None = None
    """Set in the last update only."""


def updates(steps: Steps[Extraction[T]], annotation: Any) -> Generator[Update[T], None, None]:
    progress = _Progress(annotation)
    with closing(Task(steps)) as task:
        while wait := task.wait:
            yield from progress.begin(wait)
            for chunk in wait.job:
                yield from progress.feed(chunk)
            task.advance()
        yield progress.finish(task.value)


async def aupdates(steps: Steps[Extraction[T]], annotation: Any) -> AsyncGenerator[Update[T], None]:
    progress = _Progress(annotation)
    with closing(Task(steps)) as task:
        while wait := task.wait:
            for update in progress.begin(wait):
                yield update
            async for chunk in wait.job:
                for update in progress.feed(chunk):
                    yield update
            task.advance()
        yield progress.finish(task.value)


class _Progress:
    def __init__(self, annotation: Any) -> None:
        self._typist = Typist(annotation)
        self._parser = PartialJson()
        self._will_stay: Callable[[Completion], bool] | None = None
        self._unshown: list[Chunk] = []
        self._earlier: Any = None
        """The data of the answers before the one that is being read."""
        self._data: Any = None
        self._finished: set[Path] = set()
        self._given: dict[Path, Any] = {}
        self._is_held = False
        """An item was rejected, so it and those after it will be written again."""

    def begin(self, wait: Wait) -> Iterator[Update[Any]]:
        self._parser, self._earlier, self._will_stay, self._unshown = PartialJson(), self._data, wait.will_stay, []
        if wait.merged is not None:
            # The newest chunk's items may yet be completed by the next chunk, so they wait for it.
            settled, self._data = dict(_items(self._data)), data_of(wait.merged)
            ready = [(path, item) for path, item in _items(self._data) if path in settled]
            self._finished = {path for path, _ in _outer_values(self._data)}
            yield self._update(ready)

    def feed(self, chunk: Chunk) -> Iterator[Update[Any]]:
        if self._will_stay is None:
            return
        self._unshown.append(chunk)
        delta = "".join(chunk.text for chunk in self._unshown)
        tokens = tuple(token for chunk in self._unshown for token in chunk.tokens)
        if self._data is self._earlier and not self._will_stay(Completion(delta, tokens, "length", Usage())):
            return
        self._unshown.clear()
        self._parser.feed(delta)
        data, closed = self._parser.value, self._parser.finished
        if isinstance(data, dict) and isinstance(self._earlier, dict):
            data = self._earlier | data
        if data != self._data or any(path for path, _ in closed):
            self._data = data
            self._finished.update(path for path, _ in closed if path)
            yield self._update([(path, value) for path, value in closed if _is_item(path)])

    def finish(self, result: Extraction[T]) -> Update[T]:
        self._is_held = False
        return Update(result.value, self._new(list(_items(result.data))), result)

    def _update(self, items: list[tuple[Path, Any]]) -> Update[Any]:
        return Update(self._typist.partial(self._data, self._finished), self._new(items))

    def _new(self, items: list[tuple[Path, Any]]) -> tuple[Item, ...]:
        new = []
        for path, data in items:
            if self._is_held or (path in self._given and self._given[path] == data):
                continue
            value = self._typist.item(path, data)
            self._is_held = value is REJECTED
            if not self._is_held:
                self._given[path] = data
                new.append(Item(path, value))
        return tuple(new)


def _is_item(path: Path) -> bool:
    return bool(path) and isinstance(path[-1], int) and all(isinstance(step, str) for step in path[:-1])


def _outer_values(data: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The items of the outermost lists, and the scalars outside any list."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _outer_values(value, (*path, key))
    elif isinstance(data, list):
        yield from (((*path, index), item) for index, item in enumerate(data))
    else:
        yield path, data


def _items(data: Any) -> Iterator[tuple[Path, Any]]:
    return ((path, value) for path, value in _outer_values(data) if _is_item(path))
