"""Tokens that finish the text from any state, as soon as the grammar allows."""

from __future__ import annotations

from heapq import heappop, heappush
from itertools import count, groupby
from typing import Any

import cython

from structgen.automata.stopwatch import Stopwatch
from structgen.engine.states import State, StateGraph
from structgen.errors import DeadEndError
from structgen.limits import LIMITS

if not cython.compiled:  # for type checkers: the compiler reads completion.pxd
    from structgen.automata.term import UNBOUNDED
    from structgen.engine.shortest import shortest_length, shortest_pieces

_PLAINEST_FIRST = " abcdefghijklmnopqrstuvwxyz0123456789" + "".join(map(chr, [*range(0x21, 0x7F), *range(0x20)]))
_STATES_PER_TRY = 50
_JOB = "finding a text that completes the grammar"


@cython.cfunc
def complete(graph: StateGraph, state: State, after: list[cython.int]) -> list[cython.int]:
    tokens: list[int] = []
    stopwatch = Stopwatch()
    while state.unfinished:  # Each token that ends one character may begin the next.
        stopwatch.tick(_JOB)
        token, state = _finish_character(graph, state)
        tokens.append(token)
    for kind, group in groupby(_steps_to_end(graph, state), type):
        steps = list(group)
        tokens += graph.table.spell("".join(steps).encode(), after + tokens) if kind is str else steps
    return tokens


@cython.cfunc
def _finish_character(graph: StateGraph, state: State) -> tuple[int, State]:
    options: list[tuple[bool, int, int, State]] = []
    for token in graph.mask_of(state).tokens:
        later = graph.after_token(state, token)
        if later is not None and not (later.unfinished and graph.mask_of(later).tokens.empty()):
            options.append((len(later.unfinished) > 0, shortest_length(graph.stacks, later.frame), token, later))
    if not options:
        raise DeadEndError("the vocabulary has no token that finishes this character")
    return min(options)[2:]


@cython.cfunc
def _plan(graph: StateGraph, state: State) -> list[Any]:
    """The shortest way on, in single characters and token ids, if no guard or check is in its way."""
    steps: list[str | int] = []
    for piece in shortest_pieces(graph.stacks, state.frame):
        if isinstance(piece, str):
            steps.extend(piece)
        else:
            tokens = graph.token_set(piece)[0]
            steps.append(next((token for token in sorted(tokens) if graph.table.pieces[token].isascii()), min(tokens)))
    return steps


@cython.cfunc
def _step(graph: StateGraph, state: State, step: object) -> State | None:
    return graph.after_text(state, step) if isinstance(step, str) else graph.after_token(state, cython.cast(int, step))


@cython.cfunc
def _detours(graph: StateGraph, state: State) -> list[Any]:
    """The ASCII characters that can come next, and a few of the others."""
    codes: set[int] = set()
    for term in graph.reader(state).next_terms():
        for low, high, _ in term.moves():
            codes.update(range(low, min(high, max(low + 2, 0x7E)) + 1))
    characters = {chr(code): None for code in sorted(codes)}
    return list({character: None for character in _PLAINEST_FIRST if character in characters} | characters)


@cython.cfunc
def _steps_to_end(graph: StateGraph, start: State) -> list[Any]:
    plan = _plan(graph, start)
    state: State | None = start
    for kind, group in groupby(plan, type):
        steps = list(group)
        for step in ["".join(steps)] if kind is str else steps:
            state = None if state is None else _step(graph, state, step)
    return plan if state is not None and graph.is_complete(state) else _search(graph, start)


@cython.cfunc
def _search(graph: StateGraph, start: State) -> list[Any]:
    """Follow the plan. Where it fails, plan again, or try one other character at or before that place.

    Tries that got closest to the end go first, then those with the fewest detours, then the latest places.
    """
    order = count()
    # A path is None or (earlier path, step). An entry without characters follows its state's plan.
    tries: list[tuple[Any, ...]] = [((0, 0, 0), next(order), start, None, None)]
    state: State | None
    closest, patience = UNBOUNDED, 1
    stopwatch = Stopwatch()
    while tries:
        patience -= 1
        if patience < 0:
            raise LIMITS.exceeded("states", _JOB)
        rank, turn, state, path, characters = heappop(tries)
        if characters is not None:
            characters = characters or _detours(graph, state)[::-1]
            if not characters:
                continue
            character = characters.pop()
            if characters:
                heappush(tries, (rank, turn, state, path, characters))
            state, path = graph.after_text(state, character), (path, character)
            if state is None:
                continue
        plan, places = _plan(graph, state), [(state, path)]
        stopwatch.tick(_JOB)
        for step in plan:
            stopwatch.tick(_JOB)
            state, path = _step(graph, state, step), (path, step)
            if state is None or shortest_length(graph.stacks, state.frame) > len(plan) - len(places):
                break
            places.append((state, path))
        if len(places) > len(plan) and graph.is_complete(places[-1][0]):
            return _steps_of(path)
        left = shortest_length(graph.stacks, cython.cast(State, places[-1][0]).frame)
        if left < closest:
            closest, patience = left, LIMITS.states // _STATES_PER_TRY
        detours = rank[1] + 1 if left >= rank[0] else 0
        if len(places) > 1:  # a Bind may have closed on the way, and left a better plan
            heappush(tries, ((left, detours, -1), next(order), *places[-1], None))
        for back, (state, path) in enumerate(reversed(places)):
            heappush(tries, ((left, detours, back), next(order), state, path, []))
    raise DeadEndError("no text can complete the grammar from here")


@cython.cfunc
def _steps_of(path: Any) -> list[Any]:
    steps = []
    while path is not None:
        path, step = path
        steps.append(step)
    return steps[::-1]
