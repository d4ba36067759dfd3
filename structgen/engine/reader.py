"""Reading characters: the one place where a parse really advances."""

from __future__ import annotations

from typing import Any

import cython

from structgen.automata.stopwatch import Stopwatch
from structgen.automata.term import Term
from structgen.engine.stacks import Frame, Stacks
from structgen.engine.switches import Switch

if not cython.compiled:  # for type checkers: the compiler reads reader.pxd
    from structgen.automata.term import empty, nothing
    from structgen.engine.stacks import CLOSE, END, LEXEME, OPEN, SWITCH, new_stamp


@cython.final
@cython.cclass
class Reader(Stopwatch):
    """The live parses, each a lexeme's rest in `terms` over a stack in `parents`.

    While a Bind is open, the text is kept too: `kept` characters, in `trail` and then `recent`. A trail is None or
    (earlier trail, more text, total length), so that states can share it.
    """

    stacks: Stacks
    terms: list[Term]
    parents: list[Frame]
    trail: tuple[Any, ...] | None
    recent: list[str] | None
    kept: cython.longlong
    used_text: cython.bint
    """Whether any answer so far has depended on the kept text."""

    @cython.cfunc
    def read(self, code: cython.int) -> cython.bint:
        """Advance by one character. False, with no parse left, if none can take it."""
        terms: list[Term] = []
        parents: list[Frame] = []
        ended: list[Frame] | None = None
        for index in range(len(self.terms)):
            self.tick("reading a text")
            term = self.terms[index]
            if term.nullable:
                ended = [] if ended is None else ended
                ended.append(self.parents[index])
            term = term.after(code)
            if term is not nothing:
                terms.append(term)
                parents.append(self.parents[index])
        if ended is not None:
            for leaf in self._leaves_of(ended):
                if leaf.kind == LEXEME:
                    term = leaf.term.after(code)
                    if term is not nothing:
                        terms.append(term)
                        parents.append(leaf.parent)
                elif leaf.kind == SWITCH:
                    rest = self.stacks.after_character(leaf, code)
                    if rest is not self.stacks.dead:
                        terms.append(rest.term if rest.kind == LEXEME else empty)
                        parents.append(rest.parent if rest.kind == LEXEME else rest)
        self.terms, self.parents = terms, parents
        if ended is not None and len(terms) > 1:
            self._merge_equal_terms()
        for parent in parents:
            if parent.watch:
                self.recent = [] if self.recent is None else self.recent
                self.recent.append(chr(code))
                self.kept += 1
                return True
        self.trail, self.recent, self.kept = None, None, 0
        return len(terms) > 0

    @cython.cfunc
    def read_text(self, characters: str) -> cython.bint:
        for character in characters:  # noqa: SIM110
            if not self.read(ord(character)):
                return False
        return True

    @cython.cfunc
    def _merge_equal_terms(self) -> cython.void:
        if len(set(self.terms)) < len(self.terms):
            groups: dict[Term, list[Frame]] = {}
            for index in range(len(self.terms)):
                groups.setdefault(self.terms[index], []).append(self.parents[index])
            self.terms, self.parents = list(groups), [self.stacks.union_of(group) for group in groups.values()]

    @cython.cfunc
    def _leaves_of(self, frames: list[Frame]) -> list[Frame]:
        """Binds open and close here, with the real text; their OPEN and CLOSE frames stay among the leaves."""
        stacks = self.stacks
        leaves: list[Frame] = []
        start = stacks.union_of(frames)
        stamp: cython.longlong = new_stamp()
        stacks.find_leaves(start, stamp, leaves)
        for leaf in leaves:
            if leaf.kind == OPEN:
                self.used_text |= self.kept > 0
                stacks.find_leaves(stacks.opened(leaf, self.kept), stamp, leaves)
            elif leaf.kind == CLOSE:
                self.used_text = True
                stacks.find_leaves(stacks.closed(leaf, self._text_from(leaf.count)), stamp, leaves)
        return leaves

    @cython.cfunc
    def _text_from(self, start: cython.longlong) -> str:
        pieces, trail = [], self.whole_trail()
        while trail is not None and trail[2] > start:
            pieces.append(trail[1])
            trail = trail[0]
        joined = "".join(pieces[::-1])
        return joined[len(joined) - (self.kept - start) :]

    @cython.cfunc
    def whole_trail(self) -> tuple[Any, ...] | None:
        if self.recent is not None:
            self.trail, self.recent = (self.trail, "".join(self.recent), self.kept), None
        return self.trail

    @cython.cfunc
    def frame(self) -> Frame:
        """All the live parses as one frame."""
        stacks = self.stacks
        return stacks.union_of([stacks.push_term(self.terms[i], self.parents[i]) for i in range(len(self.terms))])

    @cython.cfunc
    def join(self, frame: Frame) -> cython.void:
        """Add parses that got here by another way."""
        self.terms.append(empty)
        self.parents.append(frame)

    @cython.cfunc
    def leaves(self) -> list[Frame]:
        return self._leaves_of([self.frame()])

    @cython.cfunc
    def next_terms(self) -> list[Term]:
        """The terms that the next character may advance."""
        terms: list[Term] = []
        for leaf in self.leaves():
            if leaf.kind == LEXEME:
                terms.append(leaf.term)
            elif leaf.kind == SWITCH:
                terms.extend(cython.cast(Switch, leaf.node).keys)
        return terms

    @cython.cfunc
    def can_read(self, low: cython.int, high: cython.int) -> cython.bint:
        for term in self.next_terms():  # noqa: SIM110
            if term.live_moves().overlaps(low, high):
                return True
        return False

    @cython.cfunc
    def may_end(self) -> cython.bint:
        for leaf in self.leaves():  # noqa: SIM110
            if leaf.kind == END:
                return True
        return False


@cython.cfunc
def reader_at(stacks: Stacks, frame: Frame, trail: tuple[Any, ...] | None) -> Reader:
    reader: Reader = Reader.__new__(Reader)
    reader.stacks, reader.trail, reader.kept = stacks, trail, 0 if trail is None else trail[2]
    reader.terms, reader.parents = ([frame.term], [frame.parent]) if frame.kind == LEXEME else ([empty], [frame])
    return reader
