"""Terms that are easier to give as an automaton than as an expression."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, Protocol

import cython
from cython.cimports.libcpp.algorithm import sort
from cython.cimports.libcpp.vector import vector

from structgen.automata.charset import CharSet
from structgen.automata.regular import ANY_CHAR, ANY_TEXT, complement, concat, intersection, union
from structgen.automata.term import Moves, Searched, Term

if not cython.compiled:  # for type checkers: the compiler reads machines.pxd
    from structgen.automata.regular import text, union_of
    from structgen.automata.stopwatch import add_ticks
    from structgen.automata.term import UNBOUNDED, key_of, nothing, proven, recall, remember

_SPAN = cython.declare(cython.int, 7)
_FEW_WORDS = cython.declare(cython.int, 32)
_TICKS_PER_STATE = cython.declare(cython.int, 128)


class Automaton(Protocol):
    """A deterministic automaton whose states are any hashable values.

    One with many states should also have `least(state)`, a lower bound on the characters still to come.
    """

    def accepts(self, state: Any, /) -> bool: ...

    def moves(self, state: Any, /) -> Iterable[tuple[int, int, Hashable]]:
        """Disjoint inclusive ranges of characters, each with the next state or with a `Term` for all the rest."""


@cython.final
@cython.no_gc
@cython.cclass
class _Machine(Searched):
    automaton: Automaton
    state: Hashable

    def __init__(self, automaton: Automaton, state: Hashable) -> None:
        least = 0 if automaton.accepts(state) else max(automaton.least(state), 1) if hasattr(automaton, "least") else 1
        Searched.__init__(self, least, UNBOUNDED)
        self.automaton, self.state = automaton, state

    @cython.cfunc
    def derive_candidates(self) -> Moves:
        moves = Moves()
        add_ticks(_TICKS_PER_STATE)
        for low, high, state in sorted(self.automaton.moves(self.state)):
            target = state if isinstance(state, Term) else _machine(self.automaton, state)
            for start, end in CharSet([(low, high)]).ranges if high >= 0xD800 else [(low, high)]:
                moves.add(start, end, target)
        return moves


@cython.cfunc
def _machine(automaton: Automaton, state: Hashable) -> Term:
    return recall((automaton, state)) or remember((automaton, state), _Machine(automaton, state))


def machine(automaton: Automaton, state: Hashable) -> Term:
    """The texts that lead the automaton from `state` to one that it accepts."""
    return proven(_machine(automaton, state))


@cython.final
@cython.no_gc
@cython.cclass
class _Span(Term):
    """A state of the source's suffix automaton: the offsets at which the text so far ends in it."""

    source: str
    origin: cython.longlong
    ends: vector[cython.int]

    def __init__(self, source: str, least: cython.int, first_end: cython.int) -> None:
        Term.__init__(self, least, len(source) - first_end)
        self.source, self.origin = source, self.serial

    @cython.cfunc
    def derive(self) -> Moves:
        onward: vector[cython.longlong] = vector[cython.longlong]()
        for end in self.ends:
            if end < len(self.source):
                onward.push_back(cython.cast(cython.longlong, ord(self.source[end])) << 32 | (end + 1))
        sort(onward.begin(), onward.end())
        moves = Moves()
        start: cython.size_t = 0
        while start < onward.size():
            code: cython.int = onward[start] >> 32
            stop: cython.size_t = start
            while stop < onward.size() and onward[stop] >> 32 == code:
                stop += 1
            if not 0xD800 <= code <= 0xDFFF:
                moves.add(code, code, self.state(onward.data() + start, stop - start))
            start = stop
        return moves

    @cython.cfunc
    def state(self, onward: cython.p_longlong, count: cython.int) -> Term:
        # Two sets of ends are nested or disjoint, so the first end and the size name a set.
        first_end: cython.int = onward[0] & 0xFFFFFFFF
        key = key_of(_SPAN, self.origin, first_end, count)
        known = recall(key)
        if known is not None:
            return known
        span = _Span(self.source, 0, first_end)
        span.origin = self.origin
        for index in range(count):
            span.ends.push_back(onward[index] & 0xFFFFFFFF)
        return remember(key, span)


def span_of(source: str) -> Term:
    """Any non-empty run of characters that occurs in the source."""
    span = _Span(source, 1, 0)
    for offset in range(len(source)):
        span.ends.push_back(offset)
    return span if span.live_moves().size() else nothing


@cython.final
@cython.no_gc
@cython.cclass
class _Words(Term):
    """What is left of words[start:stop], which are sorted and share their first `offset` characters."""

    words: tuple[str, ...]
    start: cython.Py_ssize_t
    stop: cython.Py_ssize_t
    offset: cython.Py_ssize_t

    def __init__(
        self, words: tuple[str, ...], start: cython.Py_ssize_t, stop: cython.Py_ssize_t, offset: cython.Py_ssize_t
    ) -> None:
        least: cython.longlong = UNBOUNDED
        most: cython.longlong = 0
        for index in range(start, stop):
            least, most = min(least, len(words[index])), max(most, len(words[index]))
        Term.__init__(self, least - offset, most - offset)
        self.words, self.start, self.stop, self.offset = words, start, stop, offset

    @cython.cfunc
    def derive(self) -> Moves:
        moves, words, offset = Moves(), self.words, self.offset
        start: cython.Py_ssize_t = self.start + self.nullable
        while start < self.stop:
            code: cython.int = ord(words[start][offset])
            stop: cython.Py_ssize_t = start + 1
            while stop < self.stop and ord(words[stop][offset]) == code:
                stop += 1
            rest = text(words[start][offset + 1 :]) if stop == start + 1 else _Words(words, start, stop, offset + 1)
            moves.add(code, code, rest)
            start = stop
        return moves


def any_of(texts: Iterable[str]) -> Term:
    """Any one of the texts. Unlike their union, it makes no term for a text until a prefix of it is read."""
    words = list(dict.fromkeys(texts))
    if len(words) <= _FEW_WORDS:
        return union(*[text(word) for word in words])
    words = [word for word in words if word.isascii() or text(word) is not nothing]
    return _Words(tuple(sorted(words)), 0, len(words), 0) if words else nothing


@cython.final
@cython.no_gc
@cython.cclass
class _Grafted(Term):
    """Another term, but for the target of one character. It shares all the other targets."""

    own_moves: Moves

    def __init__(self, term: Term, code: cython.int, target: Term) -> None:
        Term.__init__(self, min(term.least, target.least + 1), max(term.most, target.most + 1))
        moves, self.own_moves = term.live_moves(), Moves()
        self.is_least_exact = term.is_least_exact and target.is_least_exact
        for index in range(moves.size()):
            self.own_moves.add(moves.low(index), min(moves.high(index), code - 1), moves.target(index))
        self.own_moves.add(code, code, target)
        for index in range(moves.find(code), moves.size()):
            self.own_moves.add(max(moves.low(index), code + 1), moves.high(index), moves.target(index))
        self.own_moves.sealed()

    @cython.cfunc
    def derive(self) -> Moves:
        return self.own_moves


@cython.cfunc
def with_word(term: Term, word: str) -> Term:
    """The term or the word. Unlike a union's, its cost does not grow with the words that were added before."""
    path: list[Term] = []
    for character in word:
        if term is nothing:
            break
        path.append(term)
        term = term.after(ord(character))
    term = union_of([term, text(word[len(path) :])])
    while path:
        parent = path.pop()
        term = _Grafted(parent, ord(word[len(path)]), term)
    return term


def until(marker: str) -> Term:
    """Free text up to and including the first occurrence of the marker."""
    ending = concat(ANY_TEXT, text(marker))
    return intersection(ending, complement(concat(ending, ANY_CHAR, ANY_TEXT)))
