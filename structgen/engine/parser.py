"""One grammar, ready to match texts and to serve matchers."""

from __future__ import annotations

from typing import NamedTuple

import cython

from structgen.automata.charset import CharSet
from structgen.engine.reader import Reader
from structgen.engine.stacks import Stacks
from structgen.engine.states import StateGraph
from structgen.engine.tokens import TokenTable
from structgen.ir.nodes import Node

if not cython.compiled:  # for type checkers: the compiler reads parser.pxd
    from structgen.engine.reader import reader_at

_CHARACTERS_PER_STEP = cython.declare(cython.int, 256)
"""A long text is no fault, so each stretch of it has the time of one step."""


class Mismatch(NamedTuple):
    """The offset at which a text fails, the characters that could stand there, and whether it could end there."""

    offset: int
    expected: CharSet
    may_end: bool


@cython.final
@cython.cclass
class Parser:
    """Everything is built on first use and shared, also between threads."""

    def __init__(self, root: Node) -> None:
        self.root = root
        self.graphs: dict[TokenTable, StateGraph] = {}
        self.stacks: Stacks | None = None

    @cython.cfunc
    def graph(self, table: TokenTable) -> StateGraph:
        graph = cython.cast(StateGraph, self.graphs.get(table))
        if graph is None:
            graph = self.graphs.setdefault(table, StateGraph(self.root, table))
        return graph

    @cython.cfunc
    def _reader(self) -> Reader:
        if self.stacks is None:
            self.stacks = Stacks(False)
        return reader_at(self.stacks, self.stacks.push(self.root, self.stacks.end), None)

    @cython.cfunc
    def _read(self, reader: Reader, text: str) -> cython.Py_ssize_t:
        """How many characters of the text the reader takes."""
        for offset in range(len(text)):
            if not reader.read(ord(text[offset])):
                return offset
            reader.stacks.make_room()
            if offset % _CHARACTERS_PER_STEP == 0:
                reader.started = None
        return len(text)

    def matches(self, text: str) -> bool:
        reader = self._reader()
        return bool(self._read(reader, text) == len(text) and reader.may_end())

    def mismatch(self, text: str) -> Mismatch | None:
        """None if the text matches."""
        reader = self._reader()
        offset = self._read(reader, text)
        if offset < len(text):
            reader = self._reader()
            self._read(reader, text[:offset])
        elif reader.may_end():
            return None
        expected = CharSet([(low, high) for term in reader.next_terms() for low, high, _ in term.moves()])
        return Mismatch(offset, expected, reader.may_end())
