"""A term is a regular language, and also a state of the lazy DFA that all grammars share.

Constructors keep one invariant: a term that a caller can hold is either `NOTHING` or matches some text. So
every move of a term leads somewhere, and masks have no dead ends.
"""

from __future__ import annotations

from heapq import heappop, heappush
from typing import Any

import cython
from cython.cimports.libcpp.algorithm import lower_bound, sort, unique
from cython.cimports.libcpp.vector import vector

from structgen.automata.stopwatch import Stopwatch
from structgen.errors import DeadEndError
from structgen.limits import LIMITS

if not cython.compiled:  # for type checkers: the compiler reads term.pxd
    from structgen.automata.stopwatch import add_ticks

UNBOUNDED = 1 << 60
_SURVEYED_STATES = cython.declare(cython.int, 256)
_BYTES_PER_ENTRY = cython.declare(cython.int, 400)
_DEPTH_PER_NESTING = cython.declare(cython.int, 25)
_PLAINEST_FIRST = cython.declare(str, 'a0A" ')

_last_serial = cython.declare(cython.longlong, 0)
_capacity = cython.declare(cython.longlong, 0)
_interned: dict[object, Term] = cython.declare(dict, {})
_interned_objects: dict[object, Term] = cython.declare(dict, {})
"""Keys other than bytes and text stand apart, since one of them would make the cycle collector visit the table."""
_expanded: dict[Term, object] = cython.declare(dict, {})
_pinned: dict[object, Term] = {}


@cython.final
@cython.no_gc
@cython.cclass
class Moves:
    """A term's transitions: sorted, disjoint ranges of code points, each with its derivative.

    The `safe_` fields belong to `engine.horizon`, which fills them on demand.
    """

    bounds: vector[cython.int]
    safe_low: cython.ulonglong
    safe_high: cython.ulonglong
    safe_depth: cython.int

    def __init__(self) -> None:
        self.targets: Any = []

    @cython.cfunc
    @cython.exceptval(check=False)
    def size(self) -> cython.int:
        return cython.cast(cython.int, self.bounds.size() >> 1)

    @cython.cfunc
    @cython.exceptval(check=False)
    def low(self, index: cython.int) -> cython.int:
        return cython.cast(cython.int, self.bounds[2 * index])

    @cython.cfunc
    @cython.exceptval(check=False)
    def high(self, index: cython.int) -> cython.int:
        return cython.cast(cython.int, self.bounds[2 * index + 1])

    @cython.cfunc
    def target(self, index: cython.int) -> Term:
        return cython.cast(Term, cython.cast(tuple, self.targets)[index])

    @cython.cfunc
    @cython.exceptval(check=False)
    def find(self, code: cython.int) -> cython.int:
        """The index of the first range that ends at or after `code`."""
        position: cython.int = lower_bound(self.bounds.begin(), self.bounds.end(), code) - self.bounds.begin()
        return position >> 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def overlaps(self, low: cython.int, high: cython.int) -> cython.bint:
        index: cython.int = self.find(low)
        return low <= high and index < self.size() and self.low(index) <= high

    @cython.cfunc
    def add(self, low: cython.int, high: cython.int, target: Term) -> cython.void:
        """Append a range above all earlier ones."""
        if target is nothing or low > high:
            return
        targets = cython.cast(list, self.targets)
        if targets and self.bounds.back() == low - 1 and targets[len(targets) - 1] is target:
            self.bounds[self.bounds.size() - 1] = high
        else:
            self.bounds.push_back(low)
            self.bounds.push_back(high)
            targets.append(target)

    @cython.cfunc
    def sealed(self) -> Moves:
        # The cycle collector stops tracking a tuple of terms, but never a list.
        self.targets = tuple(self.targets)
        return self


@cython.no_gc
@cython.cclass
class Term:
    """A set of texts. `least` and `most` bound their lengths; `nullable` says whether the empty text is one."""

    is_endless: cython.bint
    """Whether every prefix can be extended for ever. Known after `survey`."""

    def __init__(self, least: cython.longlong, most: cython.longlong) -> None:
        global _last_serial
        _last_serial += 1
        self.serial = _last_serial
        self.least, self.most = min(least, UNBOUNDED), min(most, UNBOUNDED)
        self.nullable = least == 0
        self.is_least_exact = self.is_proven = True
        self.depth = self.largest_count = 0
        self.slack = -1
        self.initials = ~cython.cast(cython.ulonglong, 0)
        """The `initial_bit` of every character that can come first, and perhaps more."""
        self.known_moves: Moves | None = None
        self.clamp_length = 0
        self.known_clamped: Term | None = None

    @cython.cfunc
    def inherit(self, part: Term) -> cython.void:
        """Take over what a term learns from each of its parts."""
        self.is_least_exact &= part.is_least_exact
        self.largest_count = max(self.largest_count, part.largest_count)
        self.depth = max(self.depth, part.depth + 1)
        # Derivation recurses on the C stack.
        if self.depth > 1000 and self.depth > LIMITS.nesting * _DEPTH_PER_NESTING:
            raise LIMITS.exceeded("nesting", "a pattern")

    @cython.cfunc
    def derive(self) -> Moves:
        return Moves()

    @cython.cfunc
    def live_moves(self) -> Moves:
        moves = self.known_moves
        if moves is None:
            moves = self.known_moves = self.derive().sealed()
            _expanded[self] = None
        return moves

    @cython.cfunc
    def forget(self) -> cython.void:
        self.known_moves = None

    @cython.cfunc
    def after(self, code: cython.int) -> Term:
        """The derivative by one character."""
        if not self.initials & initial_bit(code):
            return nothing
        moves = self.live_moves()
        index: cython.int = moves.find(code)
        return moves.target(index) if index < moves.size() and moves.low(index) <= code else nothing

    @cython.cfunc
    def clamped(self, length: cython.int) -> Term:
        """A term with smaller counts that no text of up to `length` characters can tell from this one."""
        if self.largest_count <= length:
            return self
        if self.clamp_length != length:
            clamped = self.derive_clamped(length)
            self.clamp_length, self.known_clamped = length, None if clamped is self else clamped  # no cycle
        return self.known_clamped or self

    @cython.cfunc
    def derive_clamped(self, length: cython.int) -> Term:
        return self

    @cython.cfunc
    def openings(self) -> list[Any]:
        """Pairs of a simpler term and a length, up to which a text that can start that term can start this one."""
        return []

    @cython.cfunc
    def survey(self) -> cython.void:
        """Set `is_endless`, and `slack`: the furthest that any state is from a match. Big automata get neither."""
        if self.slack >= 0:
            return
        seen, states = {self}, [self]
        slack: cython.longlong = 0
        is_endless: cython.bint = True
        state: Term
        for state in states:
            if len(states) > _SURVEYED_STATES:
                slack, is_endless = UNBOUNDED, False
                break
            moves = state.live_moves()
            slack = max(slack, state.least if state.is_least_exact else UNBOUNDED)
            is_endless &= moves.size() > 0
            for target in moves.targets:
                if target not in seen:
                    seen.add(target)
                    states.append(target)
        self.is_endless, self.slack = is_endless, slack

    def is_empty(self) -> bool:
        return self is nothing

    def moves(self) -> list[tuple[int, int, Term]]:
        """Each inclusive range of characters that can come next, with what must follow it."""
        moves = self.live_moves()
        return [(moves.low(index), moves.high(index), moves.target(index)) for index in range(moves.size())]

    def matches(self, text: str) -> bool:
        term = self
        for character in text:
            term = term.after(ord(character))
        return bool(term.nullable)

    def shortest(self) -> str:
        """A shortest text of the language, in plain characters where there is a choice."""
        path = _search(self, True)
        if not path:
            raise DeadEndError("the language has no text")
        return "".join([chr(code) for _, code in path[1:]])


@cython.no_gc
@cython.cclass
class Searched(Term):
    """A term whose form does not show whether it matches anything. Pass it through `proven` before it escapes."""

    def __init__(self, least: cython.longlong, most: cython.longlong) -> None:
        Term.__init__(self, least, most)
        self.is_proven = self.nullable
        self.is_dead = False
        self.known_candidates: Moves | None = None

    @cython.cfunc
    def derive_candidates(self) -> Moves:
        """Moves whose targets may be unproven."""
        return Moves()

    @cython.cfunc
    def candidates(self) -> Moves:
        moves = self.known_candidates
        if moves is None:
            moves = self.known_candidates = self.derive_candidates().sealed()
            _expanded[self] = None
        return moves

    @cython.cfunc
    def derive(self) -> Moves:
        candidates, moves = self.candidates(), Moves()
        for index in range(candidates.size()):
            moves.add(candidates.low(index), candidates.high(index), proven(candidates.target(index)))
        return moves

    @cython.cfunc
    def forget(self) -> cython.void:
        self.known_moves = self.known_candidates = None


nothing = NOTHING = Term(UNBOUNDED, 0)
empty = EMPTY = Term(0, 0)


@cython.cfunc
def proven(term: Term) -> Term:
    """The term if it matches some text, else `NOTHING`."""
    if term.is_proven:
        return term
    if cython.cast(Searched, term).is_dead:
        return nothing
    path = _search(term, False)
    if not path:
        return nothing
    distance: cython.longlong = cython.cast(Term, path.pop()[0]).least
    step: Term
    for step, _ in reversed(path):
        distance += 1
        step.least, step.is_proven = distance, True
    return term


@cython.cfunc
def _search(start: Term, to_the_end: cython.bint) -> list[tuple[Term, int]]:
    """A* for the shortest path to a match or, if that will do, to any proven term. Empty if there is none.

    Each term of the path comes with the character that led to it.
    """
    came_from: dict[Term, tuple[Term | None, int]] = {}
    frontier: list[tuple[int, int, int, int, Term, Term | None, int]] = [(0, 0, 0, 0, start, None, 0)]
    pushed: cython.longlong = 0
    term: Term | None
    stopwatch = Stopwatch()
    while frontier:
        _, minus_length, _, _, term, previous, code = heappop(frontier)
        if term in came_from:
            continue
        came_from[term] = previous, code
        if term.nullable or (term.is_proven and not to_the_end):
            path: list[tuple[Term, int]] = []
            while term is not None:
                path.append((term, came_from[term][1]))
                term = came_from[term][0]
            return path[::-1]
        if len(came_from) > LIMITS.states:
            raise LIMITS.exceeded("states", "finding a text for a pattern")
        stopwatch.tick("finding a text for a pattern")
        moves = term.live_moves() if to_the_end else cython.cast(Searched, term).candidates()
        for index in range(moves.size()):
            target = moves.target(index)
            if target.is_proven or not cython.cast(Searched, target).is_dead:
                pushed += 1
                code = _plainest_in(moves.low(index), moves.high(index))
                rank = _plainness(chr(code)) if to_the_end else not target.is_proven
                heappush(
                    frontier, (1 - minus_length + target.least, minus_length - 1, rank, pushed, target, term, code)
                )
    for visited in came_from:
        if isinstance(visited, Searched):
            cython.cast(Searched, visited).is_dead = True
    return []


@cython.cfunc
def _plainest_in(low: cython.int, high: cython.int) -> cython.int:
    for character in _PLAINEST_FIRST:
        if low <= ord(character) <= high:
            return ord(character)
    return low


@cython.cfunc
def _plainness(character: str) -> cython.int:
    """Lower for letters and digits than for punctuation, and highest for control characters."""
    if character in _PLAINEST_FIRST:
        return _PLAINEST_FIRST.index(character)
    return len(_PLAINEST_FIRST) + (not character.isalnum()) + (not character.isascii()) + 3 * (character < " ")


@cython.cfunc
def overlay(layers: list[Moves], cuts: cython.pointer[vector[cython.int]]) -> list[list[Term]]:
    """Cut the alphabet wherever any layer does. Piece i runs from cuts[i] to below cuts[i + 1]; list its targets."""
    for moves in layers:
        for index in range(moves.size()):
            cuts.push_back(moves.low(index))
            cuts.push_back(moves.high(index) + 1)
    sort(cuts.begin(), cuts.end())
    cuts.erase(unique(cuts.begin(), cuts.end()), cuts.end())
    add_ticks(len(layers))
    pieces: list[list[Term]] = [[] for _ in range(1, cuts.size())]
    for moves in layers:
        for index in range(moves.size()):
            piece: cython.Py_ssize_t = lower_bound(cuts.begin(), cuts.end(), moves.low(index)) - cuts.begin()
            while cuts[0][piece] <= moves.high(index):
                pieces[piece].append(moves.target(index))
                piece += 1
    return pieces


@cython.cfunc
@cython.exceptval(check=False)
def initial_bit(code: cython.int) -> cython.ulonglong:
    """Each ASCII letter has its own bit; other characters share the twelve that are left."""
    is_letter: cython.bint = ord("a") <= code | 0x20 <= ord("z")
    return cython.cast(cython.ulonglong, 1) << ((code & 31) + 11 + 26 * (code >= ord("a")) if is_letter else code % 12)


@cython.cfunc
def saturated_product(length: cython.longlong, count: cython.longlong) -> cython.longlong:
    return UNBOUNDED if count and length >= UNBOUNDED // count else length * count


# Keys are bytes of serial numbers, not tuples of terms, so that the cycle collector has nothing to visit.
@cython.cfunc
def key_of(kind: cython.longlong, first: cython.longlong, second: cython.longlong, third: cython.longlong) -> bytes:
    words = cython.declare(cython.longlong[3], [first << 4 | kind, second, third])  # type: ignore[misc, valid-type]
    key: bytes = cython.cast(cython.p_char, words)[: cython.sizeof(words)]
    return key


@cython.cfunc
def packed(serials: cython.pointer[vector[cython.longlong]]) -> bytes:
    key: bytes = cython.cast(cython.p_char, serials.data())[: serials.size() * cython.sizeof(cython.longlong)]
    return key


@cython.cfunc
def recall(key: object) -> Term | None:
    return cython.cast(Term, (_interned_objects if isinstance(key, tuple) else _interned).get(key))


@cython.cfunc
def remember(key: object, term: Term) -> Term:
    global _capacity
    _capacity -= 1
    if _capacity < 0:
        _make_room()
    (_interned_objects if isinstance(key, tuple) else _interned)[key] = term
    return term


@cython.cfunc
def _make_room() -> cython.void:
    """Past the limit, drop every table and move. Terms in use stay valid and derive their moves again."""
    global _capacity
    _capacity = 1000
    if (len(_interned) + len(_interned_objects) + len(_expanded)) * _BYTES_PER_ENTRY > LIMITS.cache_memory:
        _interned.clear()
        _interned_objects.clear()
        for key, term in _pinned.items():
            remember(key, term)
        while _expanded:
            cython.cast(Term, _expanded.popitem()[0]).forget()


def pin() -> None:
    """Keep the terms made so far canonical for ever, so that they can be compared by identity."""
    _pinned.update(_interned | _interned_objects)
