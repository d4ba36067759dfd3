"""The JSON spelling of a language of strings: escapes, surrogate pairs and the closing quote."""

from __future__ import annotations

import json

import cython

from structgen.automata.charset import CharSet
from structgen.automata.regular import chars, complement, intersection
from structgen.automata.term import NOTHING, Moves, Term

if not cython.compiled:  # for type checkers: the compiler reads json_strings.pxd
    from structgen.automata.machines import with_word
    from structgen.automata.regular import repetition, text, then, union_of
    from structgen.automata.term import empty, key_of, nothing, recall, remember

_QUOTED = cython.declare(cython.int, 6)
_SHORT_ESCAPES = cython.declare(str, '"/\\bfnrt')
_SHORT_MEANINGS = cython.declare(str, '"/\\\b\f\n\r\t')
_HEX_DIGITS = cython.declare(str, "0123456789ABCDEFabcdef")
_HEX_DIGIT = cython.declare(Term, chars(CharSet.of(_HEX_DIGITS)))


@cython.final
@cython.no_gc
@cython.cclass
class Quoted(Term):
    """The rest of a JSON string whose decoded text is in `inner` and not in `excluded`.

    `excluded` is finite, and `inner` endless wherever `excluded` is set, so no exclusion makes a dead end.
    """

    def __init__(self, inner: Term, excluded: Term, all_escapes: cython.bint) -> None:
        Term.__init__(self, inner.least + 1, 1 << 60)
        self.inner, self.excluded, self.all_escapes = inner, excluded, all_escapes
        self.inherit(inner)
        self.is_least_exact = False

    @cython.cfunc
    def following(self, code: cython.int) -> Term:
        """The rest after one decoded character."""
        return _quoted(self.inner.after(code), self.excluded.after(code), self.all_escapes)

    @cython.cfunc
    def unexcluded(self) -> Term:
        return _quoted(self.inner, nothing, self.all_escapes)

    @cython.cfunc
    def derive(self) -> Moves:
        moves = Moves()
        self.add_unescaped(moves, 0x20, ord('"') - 1)
        if self.inner.nullable and not self.excluded.nullable:
            moves.add(ord('"'), ord('"'), empty)
        self.add_unescaped(moves, ord('"') + 1, ord("\\") - 1)
        if _has_escape(self):
            moves.add(ord("\\"), ord("\\"), _Escape(self))
        self.add_unescaped(moves, ord("\\") + 1, 0x10FFFF)
        return moves

    @cython.cfunc
    def add_unescaped(self, moves: Moves, low: cython.int, high: cython.int) -> cython.void:
        inner, excluded = self.inner.live_moves(), self.excluded.live_moves()
        index: cython.int = inner.find(low)
        while index < inner.size() and max(low, inner.low(index)) <= high:
            low = max(low, inner.low(index))
            end: cython.int = min(high, inner.high(index))
            other: cython.int = excluded.find(low)
            rest = nothing
            if other < excluded.size():
                if excluded.low(other) <= low:
                    rest, end = excluded.target(other), min(end, excluded.high(other))
                else:
                    end = min(end, excluded.low(other) - 1)
            moves.add(low, end, _quoted(inner.target(index), rest, self.all_escapes))
            low = end + 1
            index += low > inner.high(index)

    @cython.cfunc
    def derive_clamped(self, length: cython.int) -> Term:
        return _quoted(self.inner.clamped(length), self.excluded, self.all_escapes)


@cython.final
@cython.no_gc
@cython.cclass
class _Escape(Term):
    """What follows a backslash."""

    string: Quoted

    def __init__(self, string: Quoted) -> None:
        Term.__init__(self, max(string.least, 2), string.most)
        self.string, self.is_least_exact = string, False

    @cython.cfunc
    def derive(self) -> Moves:
        moves, string = Moves(), self.string
        for index in range(len(_SHORT_ESCAPES)):
            letter: cython.int = ord(_SHORT_ESCAPES[index])
            if string.all_escapes or letter != ord("/"):
                moves.add(letter, letter, string.following(ord(_SHORT_MEANINGS[index])))
        if string.all_escapes:
            moves.add(ord("u"), ord("u"), _hex_digits(string, 0, 0, 4))
        else:
            controls = [code for code in range(0x20) if chr(code) not in _SHORT_MEANINGS]
            moves.add(ord("u"), ord("u"), union_of([then(text(f"{c:04x}"), string.following(c)) for c in controls]))
        return moves


@cython.final
@cython.no_gc
@cython.cclass
class _HexDigits(Term):
    """The last `count` digits of a UTF-16 unit that is at least `start`. `lead` is the surrogate before it, or 0."""

    string: Quoted
    lead: cython.int
    start: cython.int
    count: cython.int

    def __init__(self, string: Quoted, lead: cython.int, start: cython.int, count: cython.int) -> None:
        Term.__init__(self, count + max(string.least - 1, 1), string.most)
        self.string, self.lead, self.start, self.count, self.is_least_exact = string, lead, start, count, False

    @cython.cfunc
    def derive(self) -> Moves:
        width: cython.int = 1 << 4 * (self.count - 1)
        rests = [_hex_digits(self.string, self.lead, self.start + value * width, self.count - 1) for value in range(16)]
        moves = Moves()
        for index in range(len(_HEX_DIGITS)):
            digit: cython.int = ord(_HEX_DIGITS[index])
            moves.add(digit, digit, rests[index if index < 16 else index - 6])
        return moves


@cython.cfunc
def _has_escape(string: Quoted) -> cython.bint:
    inner = string.inner.live_moves()
    if string.all_escapes:
        return inner.size() > 0
    return inner.overlaps(0, 0x1F) or inner.overlaps(ord('"'), ord('"')) or inner.overlaps(ord("\\"), ord("\\"))


@cython.cfunc
def _paired(lead: cython.int, trail: cython.int) -> cython.int:
    return 0x10000 + ((lead - 0xD800) << 10) + trail - 0xDC00


@cython.cfunc
def _hex_digits(string: Quoted, lead: cython.int, start: cython.int, count: cython.int) -> Term:
    inner = string.inner.live_moves()
    end: cython.int = start + (1 << 4 * count) - 1
    low: cython.int = _paired(lead, max(start, 0xDC00)) if lead else start
    high: cython.int = _paired(lead, min(end, 0xDFFF)) if lead else end
    if not lead and inner.overlaps(_paired(max(start, 0xD800), 0xDC00), _paired(min(end, 0xDBFF), 0xDFFF)):
        return _HexDigits(string, 0, start, count) if count else then(text("\\u"), _hex_digits(string, start, 0, 4))
    if not inner.overlaps(low, high):
        return nothing
    index: cython.int = inner.find(low)
    is_one_move: cython.bint = high - low == end - start and inner.low(index) <= low and high <= inner.high(index)
    if is_one_move and not (count and string.excluded.live_moves().overlaps(low, high)):
        return then(repetition(_HEX_DIGIT, count, count), string.following(low))
    return _HexDigits(string, lead, start, count)


@cython.cfunc
def _quoted(inner: Term, excluded: Term, all_escapes: cython.bint) -> Term:
    if inner is nothing:
        return nothing
    key = key_of(_QUOTED, inner.serial, excluded.serial, all_escapes)
    return recall(key) or remember(key, Quoted(inner, excluded, all_escapes))


def quoted(inner: Term, *, excluded: Term = NOTHING, all_escapes: bool = True) -> Term:
    """A JSON string after its opening quote, with the closing one, whose decoded text is in `inner`.

    A finite `excluded` takes its texts out far more cheaply than an intersection with its complement. Without
    `all_escapes`, each character has only the spelling of `json.dumps(..., ensure_ascii=False)`.
    """
    if excluded is not nothing:
        inner.survey()
        if not inner.is_endless or excluded.most >= 1 << 60:
            inner, excluded = intersection(inner, complement(excluded)), nothing
    return _quoted(inner, excluded, all_escapes)


def without(term: Term, spelling: str) -> Term:
    """The term less one of its texts. For a `quoted` term, that covers every spelling of the same string."""
    if not isinstance(term, Quoted):
        return intersection(term, complement(text(spelling)))
    string = cython.cast(Quoted, term)
    excluded = with_word(string.excluded, json.loads('"' + spelling))
    return quoted(string.inner, excluded=excluded, all_escapes=string.all_escapes)
