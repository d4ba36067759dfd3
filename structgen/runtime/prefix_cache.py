"""The context's sequences as a trie of tokens, so that a prompt reuses whatever prefix is already evaluated."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from structgen.backends.context import Context

_TWIG = 32


@dataclass(eq=False, slots=True)
class _Run:
    """Cells that the same sequences hold. Sequences that evaluated equal tokens separately have a run each."""

    tokens: list[int]
    start: int
    parent: "_Run | None"
    holders: set[int]
    children: "list[_Run]" = field(default_factory=list)

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)


class Match(NamedTuple):
    seen: int
    """How many leading tokens have been evaluated before."""
    reusable: int
    """How many of them a new sequence can take over. A model that cannot rewind needs a sequence that ends there."""
    source: int


class PrefixCache:
    """Hands out the context's sequences. A released one stays as a cached prefix until its room is needed."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._root = _Run([], 0, None, set())
        self._tips = [self._root] * context.sequences
        """The run with which each sequence ends."""
        self._unused = list(reversed(range(context.sequences)))
        self._cached: dict[int, bool] = {}
        """Released sequences, least recently used first, and whether each has lately been reused."""
        self.used = 0
        """Cells in use."""

    def length(self, sequence: int) -> int:
        return self._tips[sequence].end

    def match(self, tokens: list[int]) -> Match:
        seen, reusable, source = 0, 0, -1
        unvisited = list(self._root.children)
        while unvisited:
            run = unvisited.pop()
            if not (shared := shared_length(run.tokens, tokens[run.start : run.end])):
                continue
            reach = run.start + shared
            seen = max(seen, reach)
            if reach == run.end:
                unvisited += run.children
            if reach > reusable:
                usable = [holder for holder in run.holders if self._can_copy(holder, reach)]
                if usable:
                    reusable, source = reach, max(usable, key=self._cached.__contains__)
        return Match(seen, reusable, source)

    def _can_copy(self, sequence: int, length: int) -> bool:
        context = self._context
        return length == self.length(sequence) or (context.can_rewind and length >= context.shortest_copy(sequence))

    def place(self, sequence: int) -> object:
        """Equal for sequences that hold the very same cells."""
        return self._tips[sequence]

    def acquire(self, tokens: list[int]) -> int:
        """A sequence of the caller's own that holds as many of the leading tokens as can be reused."""
        _, length, source = self.match(tokens)
        if source in self._cached:
            del self._cached[source]
            if not self._unused and not self._cached:  # The source is the only sequence to be had.
                self.truncate(source, length)
                return source
            self._cached[source] = True
        return self._fork(source, length)

    def _fork(self, source: int, length: int) -> int:
        if not self._unused:
            self._evict_least_useful()
        sequence = self._unused.pop()
        if length:
            self._context.copy(source, sequence, length)
            self._tips[sequence] = self._run_ending_at(source, length)
            for run in _upwards(self._tips[sequence]):
                run.holders.add(sequence)
        return sequence

    def _run_ending_at(self, sequence: int, length: int) -> _Run:
        """The sequence's run that ends at this length, split off a longer one if need be."""
        run = next((run for run in _upwards(self._tips[sequence]) if run.start < length), self._root)
        if run.parent is None or run.end == length:
            return run
        head = _Run(run.tokens[: length - run.start], run.start, run.parent, set(run.holders), [run])
        run.parent.children[run.parent.children.index(run)] = head
        run.tokens, run.start, run.parent = run.tokens[length - run.start :], length, head
        return head

    def extend(self, sequence: int, token: int, riders: Sequence[int] = ()) -> None:
        """Note that the context has evaluated one more token of a sequence, and of those that ride along."""
        tip = self._tips[sequence]
        if len(tip.holders) == 1 + len(riders):
            tip.tokens.append(token)
        else:
            run = _Run([token], tip.end, tip, {sequence, *riders})
            tip.children.append(run)
            for holder in run.holders:
                self._tips[holder] = run
        self.used += 1

    def truncate(self, sequence: int, length: int) -> None:
        if length == self.length(sequence) > 0:
            return
        self._context.truncate(sequence, length)
        kept = self._run_ending_at(sequence, length)
        for run in _upwards(self._tips[sequence]):
            if run is kept:
                break
            run.holders.remove(sequence)
            if not run.holders and run.parent is not None:
                run.parent.children.remove(run)
                self.used -= len(run.tokens)
        self._tips[sequence] = kept

    def release(self, sequence: int) -> None:
        """Keep a sequence's tokens for later prompts, if it has any that no other sequence offers."""
        tip = self._tips[sequence]
        others = (holder for holder in tip.holders if holder != sequence and holder in self._cached)
        if tip is self._root or any(self._can_copy(other, tip.end) for other in others):
            self.discard(sequence)
        else:
            self._cached[sequence] = False
            # Attention skips over cached cells one by one, so a crowd of them slows every pass of a batch.
            if len(self._cached) > max(self._context.sequences - self._context.parallel, 1):
                self._evict_least_useful()

    def discard(self, sequence: int) -> None:
        self.truncate(sequence, 0)
        self._unused.append(sequence)

    def snapshot(self, sequence: int) -> None:
        """Keep a running sequence as it is now, for a model that cannot go back."""
        if self._unused or self._cached:
            self.release(self._fork(sequence, self.length(sequence)))

    def restore(self, tokens: Sequence[int], data: bytes) -> None:
        """Cache an exported sequence. The caller has made room for it."""
        sequence = self.acquire([])
        try:
            self._context.restore(sequence, data, len(tokens))
            for token in tokens:
                self.extend(sequence, token)
        finally:
            self.release(sequence)

    def cells_of(self, sequences: Iterable[int]) -> int:
        """How many cells these sequences hold between them."""
        return sum(len(run.tokens) for run in {run for one in sequences for run in _upwards(self._tips[one])})

    def make_room(self, cells: int) -> bool:
        """Evict cached prefixes until this many cells are free; False if they cannot be."""
        while self._context.size - self.used < cells:
            if not self._cached:
                return False
            self._evict(next(iter(self._cached)))
        return True

    def _evict_least_useful(self) -> None:
        """The oldest twig, so that one prompt's forks push out neither other prompts nor their own snapshot."""
        older = list(self._cached)[:-1] or list(self._cached)
        self._evict(next(filter(self._is_twig, older), older[0]))
        if older[0] in self._cached:
            self._cached[older[0]] = False

    def _is_twig(self, sequence: int) -> bool:
        if not self._context.can_rewind:
            return not self._cached[sequence]
        return sum(len(run.tokens) for run in _upwards(self._tips[sequence]) if len(run.holders) == 1) <= _TWIG

    def _evict(self, sequence: int) -> None:
        del self._cached[sequence]
        self.discard(sequence)


def shared_length(first: list[int], second: list[int]) -> int:
    """How many leading tokens two lists have in common."""
    if first == second:
        return len(first)
    return next(compress(count(), map(ne, first, second)), min(len(first), len(second)))


def _upwards(run: _Run) -> Iterator[_Run]:
    """A run and those before it, without the root."""
    while run.parent is not None:
        yield run
        run = run.parent
