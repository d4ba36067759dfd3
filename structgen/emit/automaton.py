"""Small automata for the terms that have no structure to copy: intersections, complements and machines."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from structgen.automata import CharSet, Term
from structgen.ir.graphs import coarsest_classes
from structgen.limits import Budget

_JOB = "writing a pattern as plain rules"
_STEPS_PER_STATE = 20
_STEPS_PER_SECOND = 400_000
"""A term's moves can take a search of any size to prove, and only its processor time shows from here."""
_char_set = lru_cache(maxsize=256)(CharSet)
"""The states of an automaton have the same few classes over and over."""

Edges = list[tuple[CharSet, Term]]


@dataclass(eq=False)
class Automaton:
    """States are terms. One that `edges` lacks was left unexplored."""

    start: Term
    edges: dict[Term, Edges]


def edges_of(moves: Iterable[tuple[int, int, Term]]) -> Edges:
    """One edge for each target."""
    spans: dict[Term, list[tuple[int, int]]] = {}
    for low, high, target in moves:
        spans.setdefault(target, []).append((low, high))
    return [(_char_set(tuple(ranges)), target) for target, ranges in spans.items()]


def partition(sets: Iterable[CharSet]) -> list[CharSet]:
    """The coarsest classes of characters that none of the sets cuts."""
    changes: dict[int, int] = {0: 0}
    for index, members in enumerate(sets):
        for low, high in members.ranges:
            for code in low, high + 1:
                changes[code] = changes.get(code, 0) ^ 1 << index
    classes: dict[int, list[tuple[int, int]]] = {}
    inside, cuts = 0, sorted(changes)
    for low, above in zip(cuts, [*cuts[1:], 1 << 21], strict=True):
        inside ^= changes[low]
        classes.setdefault(inside, []).append((low, above - 1))
    return [members for members in map(CharSet, classes.values()) if members]


def minimal_automaton(start: Term, is_leaf: Callable[[Term], bool], budget: Budget) -> Automaton:
    states, edges = _explored(start, is_leaf, budget)
    inside = _samples_inside({members for leaving in edges.values() for members, _ in leaving})
    budget.spend(sum(len(inside[members]) for leaving in edges.values() for members, _ in leaving) // 2, on=_JOB)
    steps = {
        state: dict(sorted((code, target) for members, target in edges.get(state, ()) for code in inside[members]))
        for state in states
    }
    shapes = {state: (state.nullable, *steps[state]) if state in edges else state for state in states}
    twin = coarsest_classes(shapes, lambda state: steps[state].values())
    return Automaton(
        start,
        {
            state: edges_of((*span, twin[target]) for members, target in leaving for span in members.ranges)
            for state, leaving in edges.items()
            if twin[state] is state
        },
    )


def _explored(start: Term, is_leaf: Callable[[Term], bool], budget: Budget) -> tuple[list[Term], dict[Term, Edges]]:
    edges: dict[Term, Edges] = {}
    states, seen = [start], {start}
    for state in states:
        if is_leaf(state):
            continue
        started = time.thread_time()
        moves = state.moves()
        searching = int((time.thread_time() - started) * _STEPS_PER_SECOND)
        budget.spend(max(_STEPS_PER_STATE + 2 * len(moves), searching), on=_JOB)
        edges[state] = edges_of(moves)
        states.extend(target for _, target in edges[state] if target not in seen)
        seen.update(target for _, target in edges[state])
    return states, edges


def _samples_inside(labels: set[CharSet]) -> dict[CharSet, list[int]]:
    """For each label, one character from each of the classes that the labels cut it into."""
    samples = sorted(members.ranges[0][0] for members in partition(labels))
    return {
        members: [
            code
            for low, high in members.ranges
            for code in samples[bisect_left(samples, low) : bisect_right(samples, high)]
        ]
        for members in labels
    }
