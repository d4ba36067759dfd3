"""An extraction's progress as partial objects and finished list items."""

from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import starmap
from typing import Any, Generic, NamedTuple, TypeVar

from structgen.runtime import Chunk
from structgen.tasks.extraction.answers import Answer
from structgen.tasks.extraction.evidence import Evidence, may_be_recited, without
from structgen.tasks.extraction.partials import REJECTED, Typist
from structgen.tasks.extraction.pipeline import extraction
from structgen.tasks.extraction.plan import Plan
from structgen.tasks.extraction.results import Extraction, Path
from structgen.tasks.extraction.steps import Task, Wait
from structgen.tasks.extraction.trees import Leaf, Tree, data_of

T = TypeVar("T")

_LEAVES_A_TOKEN = 24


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


def updates(plan: Plan, text: str) -> Generator[Update[Any], None, None]:
    progress = _Progress(plan)
    with closing(Task(extraction(plan, text))) as task:
        while wait := task.wait:
            yield from progress.begin(wait)
            for chunk in wait.job:
                yield from progress.feed(chunk)
            task.advance()
        yield progress.finish(task.value)


async def aupdates(plan: Plan, text: str) -> AsyncGenerator[Update[Any], None]:
    progress = _Progress(plan)
    with closing(Task(extraction(plan, text))) as task:
        while wait := task.wait:
            for update in progress.begin(wait):
                yield update
            async for chunk in wait.job:
                for update in progress.feed(chunk):
                    yield update
            task.advance()
        yield progress.finish(task.value)


class _Reader:
    """Follows one answer, and holds back whatever may yet be left out as unsupported."""

    def __init__(self, answer: Answer, evidence: Evidence) -> None:
        self._shape, self._evidence, self._reading = answer.plan.shape, evidence, answer.reading()
        self._unshown = 0

    def feed(self, chunk: Chunk) -> bool:
        """Whether an update is due. Each walks the whole value, so they grow rarer as the value grows."""
        self._reading.feed(chunk.text, chunk.tokens)
        self._unshown += len(chunk.tokens)
        return self._unshown > len(self._reading.leaves) // _LEAVES_A_TOKEN

    def state(self) -> tuple[Any, set[Path]] | None:
        """The data so far, and the paths of its finished values; None once they can be judged only at the end."""
        self._unshown = 0
        if any(starmap(may_be_recited, self._reading.leaves.items())):
            return None
        tree = self._reading.tree
        doubts = set(self._evidence.doubts(tree, self._shape))
        return data_of(without(tree, doubts, self._shape)), set(self._finished(tree, doubts, (), ()))

    def close(self) -> None:
        self._evidence.claim(self._reading.leaves.values())

    def _finished(self, tree: Tree, doubts: set[Path], written: Path, shown: Path) -> Iterator[Path]:
        """The items of a list move up as others are left out."""
        if written and written in self._reading.closed:
            yield shown
        if not isinstance(tree, Leaf):
            children = tree.items() if isinstance(tree, dict) else enumerate(tree)
            kept = [(step, child) for step, child in children if (*written, step) not in doubts]
            for place, (step, child) in enumerate(kept):
                name = step if isinstance(step, str) else place
                yield from self._finished(child, doubts, (*written, step), (*shown, name))


class _Progress:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._typist = plan, Typist(plan.annotation)
        self._reader: _Reader | None = None
        self._evidence: Evidence | None = None
        self._earlier: Any = None
        """The data of the answers before the one that is being read."""
        self._data: Any = None
        self._finished: set[Path] = set()
        self._given: dict[Path, Any] = {}
        self._is_held = False
        """An item was rejected, so it and those after it will be written again."""

    def begin(self, wait: Wait) -> Iterator[Update[Any]]:
        if self._reader is not None:
            yield from self._shown(self._reader)
            self._reader.close()
        self._reader = None
        if wait.live is not None:
            self._evidence = self._evidence or Evidence(wait.live.chunk, self._plan.settings.threshold)
            self._reader = _Reader(wait.live, self._evidence)
        self._earlier = self._data
        if wait.merged is not None:
            # The newest chunk's items may yet be completed by the next chunk, so they wait for it.
            settled, self._data = dict(_items(self._data)), data_of(wait.merged)
            self._finished = {path for path, _ in _outer_values(self._data)}
            yield self._update([(path, item) for path, item in _items(self._data) if path in settled])

    def feed(self, chunk: Chunk) -> Iterator[Update[Any]]:
        if self._reader is not None and self._reader.feed(chunk):
            yield from self._shown(self._reader)

    def _shown(self, reader: _Reader) -> Iterator[Update[Any]]:
        if (state := reader.state()) is None:
            return
        data, finished = state
        if isinstance(data, dict) and isinstance(self._earlier, dict):
            data = self._earlier | data
        if data != self._data or not finished <= self._finished:
            self._data = data
            self._finished |= finished
            yield self._update([(path, item) for path, item in _items(data) if path in finished])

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
