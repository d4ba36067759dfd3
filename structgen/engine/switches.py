"""Two kinds of node that only the engine makes."""

from __future__ import annotations

import cython

from structgen.automata.term import Term
from structgen.ir.nodes import Node


@cython.cclass
class Switch(Node):
    """A choice among many sequences, each led by a non-empty match of its key. A branch is made only when taken."""

    def __init__(self, keys: list[Term]) -> None:
        Node.__init__(self)
        self.keys = keys

    @cython.cfunc
    def branch(self, index: cython.int) -> Node:
        """What follows keys[index]."""
        raise NotImplementedError


@cython.cclass
class Derived(Node):
    """One state of a machine that has too many to spell out."""

    @cython.cfunc
    def unfold(self) -> Node:
        raise NotImplementedError

    @cython.cfunc
    def shortest_options(self) -> list[Node]:
        """The few parts of this node's language in which a short text is worth seeking."""
        return [self.unfold()]
