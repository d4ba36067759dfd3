"""Explicit automata whose states carry labels, and the term for any choice of labels."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from functools import lru_cache
from typing import Generic, TypeVar

from structgen.automata import EMPTY, NOTHING, CharSet, Term, chars, concat, machine, repeat, union
from structgen.frontends.regex.branches import branches, merged, region_bits
from structgen.ir.graphs import bottom_up, components
from structgen.limits import Budget

Label = TypeVar("Label", bound=Hashable)
State = TypeVar("State", bound=Hashable)
Edges = Sequence[tuple[CharSet, int]]
_Rows = tuple[tuple[bool, tuple[tuple[CharSet, int], ...]], ...]

_STEPS_PER_STATE = 50
_MINIMISED_STATES = 300  # refinement is quadratic
_STRUCTURAL_STATES = 24


class TooManyStatesError(Exception):
    pass


class Table(Generic[Label]):
    """A deterministic automaton that starts in state 0."""

    def __init__(self, edges: Sequence[Edges], labels: Sequence[frozenset[Label]], whole: Term | None = None) -> None:
        self.edges, self.labels = edges, labels
        self.all_labels: frozenset[Label] = frozenset().union(*labels)
        self._terms = {} if whole is None else {self.all_labels: whole}

    def term(self, wanted: Set[Label]) -> Term:
        """The texts that lead to one of these labels."""
        chosen = self.all_labels & wanted
        if chosen not in self._terms:
            accepting = [not chosen.isdisjoint(labels) for labels in self.labels]
            self._terms[chosen] = _term(_smallest(self.edges, accepting)) if chosen else NOTHING
        return self._terms[chosen]


def explore(
    start: State, moves: Callable[[State], Iterable[tuple[CharSet, State]]], what: str, most: int | None = None
) -> tuple[list[State], list[Edges]]:
    """Every state that the start reaches, and their edges by number."""
    states, numbers, budget = [start], {start: 0}, Budget()
    edges: list[Edges] = []
    for state in states:
        if len(edges) == most:
            raise TooManyStatesError
        row = []
        for allowed, target in moves(state):
            if target not in numbers:
                numbers[target] = len(states)
                states.append(target)
            row.append((allowed, numbers[target]))
        budget.spend(_STEPS_PER_STATE + len(row), on=what)
        edges.append(row)
    return states, edges


@lru_cache(maxsize=8192)
def canonical(term: Term) -> Term:
    """One term for all those of the same language, so far as their automata are small."""
    try:
        states, edges = explore(term, branches, "a look-around", _MINIMISED_STATES)
    except TooManyStatesError:
        return term
    return term if term is NOTHING else _term(_smallest(edges, [state.nullable for state in states]))


def _smallest(edges: Sequence[Edges], accepting: list[bool]) -> _Rows:
    """Without dead or equivalent states, in a numbering that equal languages share."""
    sources = defaultdict(list)
    for state, row in enumerate(edges):
        for _, target in row:
            sources[target].append(state)
    live = set(bottom_up([state for state, accepts in enumerate(accepting) if accepts], sources.__getitem__))
    rows = {state: [edge for edge in edges[state] if edge[1] in live] for state in live}
    blocks = _equivalent(rows, accepting) if len(live) <= _MINIMISED_STATES else {state: state for state in live}
    member = {block: state for state, block in blocks.items()}

    def row_of(block: int) -> list[tuple[CharSet, int]]:
        by_block = defaultdict(list)
        for allowed, target in rows[member[block]]:
            by_block[blocks[target]].append(allowed)
        row = [(merged(frozenset(sets)), block) for block, sets in by_block.items()]
        return sorted(row, key=lambda edge: edge[0].ranges[0])

    order, numbered = explore(blocks[0], row_of, "a terminal")
    return tuple((accepting[member[block]], tuple(row)) for block, row in zip(order, numbered, strict=True))


def _equivalent(rows: Mapping[int, Edges], accepting: list[bool]) -> dict[int, int]:
    """Numbers the states, so that those with the same texts share a number (Moore)."""
    bits = region_bits(frozenset(allowed for row in rows.values() for allowed, _ in row))
    bit_rows = {state: [(bits[allowed], target) for allowed, target in row] for state, row in rows.items()}
    blocks = {state: int(accepting[state]) for state in rows}
    while True:
        numbers: dict[Hashable, int] = {}
        finer = {}
        for state, row in bit_rows.items():
            by_block: dict[int, int] = {}
            for regions, target in row:
                by_block[blocks[target]] = by_block.get(blocks[target], 0) | regions
            finer[state] = numbers.setdefault((blocks[state], frozenset(by_block.items())), len(numbers))
        if len(numbers) == len(set(blocks.values())):
            return blocks
        blocks = finer


@lru_cache(maxsize=2048)
def _term(rows: _Rows) -> Term:
    """Structural if the automaton is small and loops only on single states."""
    groups = components([0], lambda state: [target for _, target in rows[state][1]])
    if len(groups) < len(rows) or len(rows) > _STRUCTURAL_STATES:
        return machine(_Listed(rows), 0)
    terms: dict[int, Term] = {}
    for (state,) in groups:
        accepts, edges = rows[state]
        loops = [repeat(chars(allowed)) for allowed, target in edges if target == state]
        exits = [concat(chars(allowed), terms[target]) for allowed, target in edges if target != state]
        terms[state] = concat(*loops, union(EMPTY if accepts else NOTHING, *exits))
    return terms[0]


class _Listed:
    def __init__(self, rows: _Rows) -> None:
        self._rows = rows

    def accepts(self, state: int) -> bool:
        return self._rows[state][0]

    def moves(self, state: int) -> Iterator[tuple[int, int, int]]:
        return ((low, high, target) for allowed, target in self._rows[state][1] for low, high in allowed.ranges)
