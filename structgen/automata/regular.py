"""The regular operators, with intersection and complement. The lower-case constructors simplify and intern."""

from __future__ import annotations

from typing import Any

import cython
from cython.cimports.libcpp.algorithm import sort
from cython.cimports.libcpp.vector import vector

from structgen.automata.charset import MAX_CODE, CharSet
from structgen.automata.term import Moves, Searched, Term, pin
from structgen.errors import LimitError

if not cython.compiled:  # for type checkers: the compiler reads regular.pxd
    from structgen.automata.term import (
        UNBOUNDED,
        empty,
        initial_bit,
        key_of,
        nothing,
        overlay,
        packed,
        proven,
        recall,
        remember,
        saturated_product,
    )

_CONCAT = cython.declare(cython.int, 1)
_UNION = cython.declare(cython.int, 2)
_INTERSECTION = cython.declare(cython.int, 3)
_COMPLEMENT = cython.declare(cython.int, 4)
_REPETITION = cython.declare(cython.int, 5)

_BLOCK = cython.declare(cython.int, 64)
"""Long texts and sequences are nested in blocks of this size: suffixes stay cheap, and recursion shallow."""
_LONGEST_TEXT = 1 << 40


@cython.final
@cython.no_gc
@cython.cclass
class Chars(Term):
    """One character of a set."""

    chars: Any = cython.declare(object, visibility="readonly")

    def __init__(self, members: CharSet) -> None:
        Term.__init__(self, 1, 1)
        self.chars = members

    @cython.cfunc
    def derive(self) -> Moves:
        moves = Moves()
        for low, high in self.chars.ranges:
            moves.add(low, high, empty)
        return moves


@cython.final
@cython.no_gc
@cython.cclass
class Text(Term):
    text = cython.declare(str, visibility="readonly")

    def __init__(self, characters: str) -> None:
        Term.__init__(self, len(characters), len(characters))
        self.text, self.initials = characters, initial_bit(ord(characters[0]))

    @cython.cfunc
    def derive(self) -> Moves:
        moves = Moves()
        moves.add(ord(self.text[0]), ord(self.text[0]), text(self.text[1:]))
        return moves


@cython.final
@cython.no_gc
@cython.cclass
class Concat(Term):
    head = cython.declare(Term, visibility="readonly")
    tail = cython.declare(Term, visibility="readonly")

    def __init__(self, head: Term, tail: Term) -> None:
        Term.__init__(self, head.least + tail.least, head.most + tail.most)
        self.head, self.tail = head, tail
        self.initials = head.initials | tail.initials if head.nullable else head.initials
        self.inherit(head)
        self.inherit(tail)

    @cython.cfunc
    def derive(self) -> Moves:
        moves = _followed_by(self.head.live_moves(), self.tail)
        return _either([moves.sealed(), self.tail.live_moves()]) if self.head.nullable else moves

    @cython.cfunc
    def derive_clamped(self, length: cython.int) -> Term:
        return then(self.head.clamped(length), self.tail.clamped(length))

    @cython.cfunc
    def openings(self) -> list[Any]:
        return [(self.head, UNBOUNDED), (self.tail, UNBOUNDED)] if self.head.nullable else [(self.head, UNBOUNDED)]


@cython.final
@cython.no_gc
@cython.cclass
class Union(Term):
    parts = cython.declare(tuple, visibility="readonly")

    def __init__(self, parts: list[Term]) -> None:
        least: cython.longlong = UNBOUNDED
        most: cython.longlong = 0
        for part in parts:
            least, most = min(least, part.least), max(most, part.most)
        Term.__init__(self, least, most)
        self.parts = tuple(parts)
        for part in parts:
            self.inherit(part)

    @cython.cfunc
    def derive(self) -> Moves:
        return _either([cython.cast(Term, part).live_moves() for part in self.parts])

    @cython.cfunc
    def derive_clamped(self, length: cython.int) -> Term:
        return union_of([cython.cast(Term, part).clamped(length) for part in self.parts])

    @cython.cfunc
    def openings(self) -> list[Any]:
        return [(part, UNBOUNDED) for part in self.parts if cython.cast(Term, part).most == UNBOUNDED]


@cython.final
@cython.no_gc
@cython.cclass
class Repetition(Term):
    inner = cython.declare(Term, visibility="readonly")
    low = cython.declare(cython.longlong, visibility="readonly")
    limit: cython.longlong

    def __init__(self, inner: Term, low: cython.longlong, limit: cython.longlong) -> None:
        Term.__init__(self, saturated_product(inner.least, low), saturated_product(inner.most, limit))
        self.inner, self.low, self.limit = inner, low, limit
        self.largest_count = low if limit == UNBOUNDED else limit
        self.inherit(inner)

    @property
    def high(self) -> int | None:
        return None if self.limit == UNBOUNDED else int(self.limit)

    @cython.cfunc
    def derive(self) -> Moves:
        limit: cython.longlong = self.limit if self.limit == UNBOUNDED else self.limit - 1
        return _followed_by(self.inner.live_moves(), repetition(self.inner, max(self.low - 1, 0), limit))

    @cython.cfunc
    def derive_clamped(self, length: cython.int) -> Term:
        limit: cython.longlong = UNBOUNDED if self.limit > length else self.limit
        return repetition(self.inner.clamped(length), min(self.low, length + 1), limit)


@cython.final
@cython.no_gc
@cython.cclass
class Intersection(Searched):
    parts = cython.declare(tuple, visibility="readonly")

    def __init__(self, parts: list[Term], least: cython.longlong, most: cython.longlong) -> None:
        Searched.__init__(self, least, most)
        self.parts = tuple(parts)
        for part in parts:
            self.inherit(part)
        self.is_proven |= self.bounded_part() is not None

    @cython.cfunc
    def bounded_part(self) -> Term | None:
        """The other part, if this is one term with only a maximum length, which its shortest text keeps."""
        first: Term = self.parts[0]
        last: Term = self.parts[len(self.parts) - 1]
        return first if len(self.parts) == 2 and first.is_least_exact and _is_length(last) and last.nullable else None

    @cython.cfunc
    def derive_candidates(self) -> Moves:
        cuts: vector[cython.int] = vector[cython.int]()
        moves = Moves()
        pieces = overlay([cython.cast(Term, part).live_moves() for part in self.parts], cython.address(cuts))
        previous: list[Term] | None = None
        target = nothing
        for index in range(len(pieces)):
            if len(pieces[index]) == len(self.parts):
                if pieces[index] != previous:
                    previous, target = pieces[index], _intersection_of(pieces[index])
                moves.add(cuts[index], cuts[index + 1] - 1, target)
        return moves

    @cython.cfunc
    def derive_clamped(self, length: cython.int) -> Term:
        openings = self.openings() if self.most > length else []
        return openings[0][0] if openings and openings[0][1] >= length else self

    @cython.cfunc
    def openings(self) -> list[Any]:
        part = self.bounded_part()
        if part is None:
            return []
        part.survey()
        return [(part, max(cython.cast(Term, self.parts[1]).most - part.slack, 0))]


@cython.final
@cython.no_gc
@cython.cclass
class Complement(Searched):
    inner = cython.declare(Term, visibility="readonly")

    def __init__(self, inner: Term) -> None:
        Searched.__init__(self, inner.nullable, UNBOUNDED)
        self.inner = inner
        self.inherit(inner)

    @cython.cfunc
    def derive_candidates(self) -> Moves:
        cuts: vector[cython.int] = vector[cython.int]()
        moves = Moves()
        pieces = overlay([any_char.live_moves(), self.inner.live_moves()], cython.address(cuts))
        for index in range(len(pieces)):
            if pieces[index]:
                inner = pieces[index][1] if len(pieces[index]) > 1 else nothing
                moves.add(cuts[index], cuts[index + 1] - 1, _complement_of(inner))
        return moves


@cython.cfunc
def _followed_by(first: Moves, tail: Term) -> Moves:
    moves = Moves()
    head = target = nothing
    for index in range(first.size()):
        if first.target(index) is not head:
            head = first.target(index)
            target = then(head, tail)
        moves.add(first.low(index), first.high(index), target)
    return moves


@cython.cfunc
def _either(layers: list[Moves]) -> Moves:
    cuts: vector[cython.int] = vector[cython.int]()
    moves = Moves()
    pieces = overlay(layers, cython.address(cuts))
    for index in range(len(pieces)):
        moves.add(cuts[index], cuts[index + 1] - 1, union_of(pieces[index]))
    return moves


@cython.cfunc
def _is_length(term: Term) -> cython.bint:
    """Whether the term only counts characters."""
    return term is any_char or (isinstance(term, Repetition) and cython.cast(Repetition, term).inner is any_char)


@cython.cfunc
def _distinct(terms: list[Term]) -> list[Term]:
    return terms if len(terms) == 2 and terms[0] is not terms[1] else list(dict.fromkeys(terms))


@cython.cfunc
def _set_key(kind: cython.int, parts: list[Term]) -> bytes:
    serials: vector[cython.longlong] = vector[cython.longlong](1, kind)
    for part in parts:
        serials.push_back(part.serial)
    sort(serials.begin() + 1, serials.end())
    return packed(cython.address(serials))


def chars(members: CharSet) -> Term:
    """Any one character of the set."""
    if not members.ranges:
        return nothing
    return recall(members.ranges) or remember(members.ranges, Chars(members))


@cython.ccall
def text(characters: str) -> Term:
    """Exactly this text."""
    known = recall(characters)
    if known is not None:
        return known
    if len(characters) > _BLOCK:
        return _chain([text(characters[start : start + _BLOCK]) for start in range(0, len(characters), _BLOCK)])
    for character in characters:
        if 0xD800 <= ord(character) <= 0xDFFF:
            return nothing
    return remember(characters, Text(characters) if characters else empty)


@cython.cfunc
def then(head: Term, tail: Term) -> Term:
    if head is empty or tail is nothing:
        return tail
    if tail is empty or head is nothing:
        return head
    key = key_of(_CONCAT, head.serial, tail.serial, 0)
    return recall(key) or remember(key, Concat(head, tail))


@cython.cfunc
def _chain(terms: list[Term]) -> Term:
    if len(terms) > _BLOCK:
        return _chain([_chain(terms[start : start + _BLOCK]) for start in range(0, len(terms), _BLOCK)])
    result = empty
    for term in reversed(terms):
        result = then(term, result)
    return result


def concat(*terms: Term) -> Term:
    """The terms one after another."""
    joined: list[Term] = []
    for term in terms:
        if joined and isinstance(term, Text) and isinstance(joined[-1], Text):
            joined[-1] = text(joined[-1].text + term.text)
        else:
            joined.append(term)
    return _chain(joined)


@cython.cfunc
def union_of(terms: list[Term]) -> Term:
    if len(terms) <= 1:
        return terms[0] if terms else nothing
    parts: list[Term] = []
    for term in terms:
        if term is any_text:
            return term
        if isinstance(term, Union):
            parts.extend(cython.cast(Union, term).parts)
        elif term is not nothing:
            parts.append(term)
    parts = _distinct(parts)
    if len(parts) <= 1:
        return union_of(parts)
    key = _set_key(_UNION, parts)
    return recall(key) or remember(key, Union(parts))


def union(*terms: Term) -> Term:
    """What any of the terms matches."""
    sets = [term.chars for term in terms if isinstance(term, Chars)]
    if len(sets) <= 1:
        return union_of(list(terms))
    merged = chars(CharSet([span for members in sets for span in members.ranges]))
    return union_of([merged, *[term for term in terms if not isinstance(term, Chars)]])


@cython.cfunc
def repetition(inner: Term, low: cython.longlong, high: cython.longlong) -> Term:
    if low > high or (low and inner is nothing):
        return nothing
    if high == 0 or inner is empty or inner is nothing:
        return empty
    if high == 1 and (low == 1 or inner.nullable):
        return inner
    if inner.nullable:
        if isinstance(inner, Repetition) and cython.cast(Repetition, inner).limit == UNBOUNDED:
            return inner
        low = 0
    key = key_of(_REPETITION, inner.serial, low, high)
    return recall(key) or remember(key, Repetition(inner, low, high))


def repeat(term: Term, low: int = 0, high: int | None = None) -> Term:
    """The term `low` to `high` times; None, like any count that no text could reach, is no upper bound."""
    if low > _LONGEST_TEXT:
        raise LimitError(f"no text can hold {low:,} repeats")
    return repetition(term, low, UNBOUNDED if high is None or high > _LONGEST_TEXT else high)


@cython.cfunc
def _intersection_of(terms: list[Term]) -> Term:
    """Unproven. Parts that only count characters become one, which stands last and only if it adds something."""
    flat: list[Term] = []
    for term in terms:
        flat.extend(cython.cast(Intersection, term).parts if isinstance(term, Intersection) else (term,))
    parts: list[Term] = []
    low: cython.longlong = 0
    high: cython.longlong = UNBOUNDED
    least: cython.longlong = 0
    most: cython.longlong = UNBOUNDED
    for term in _distinct(flat):
        if _is_length(term):
            low, high = max(low, term.least), min(high, term.most)
        else:
            least, most = max(least, term.least), min(most, term.most)
            parts.append(term)
    if max(low, least) > min(high, most):
        return nothing
    if min(high, most) == 0:
        return empty
    length = repetition(any_char, low if low > least else 0, high if high < most else UNBOUNDED)
    if length is not any_text or not parts:
        parts.append(length)
    if len(parts) == 1:
        return parts[0]
    key = _set_key(_INTERSECTION, parts)
    return recall(key) or remember(key, Intersection(parts, max(low, least), min(high, most)))


def intersection(*terms: Term) -> Term:
    """What all of the terms match."""
    return proven(_intersection_of(list(terms)))


@cython.cfunc
def _complement_of(term: Term) -> Term:
    if term is nothing:
        return any_text
    if term is any_text:
        return nothing
    if isinstance(term, Complement):
        return cython.cast(Complement, term).inner
    key = key_of(_COMPLEMENT, term.serial, 0, 0)
    return recall(key) or remember(key, Complement(term))


def complement(term: Term) -> Term:
    """Every text that the term does not match."""
    return proven(_complement_of(term))


any_char = ANY_CHAR = chars(CharSet([(0, MAX_CODE)]))
any_text = ANY_TEXT = repeat(ANY_CHAR)
pin()
