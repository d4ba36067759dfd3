"""The kinds of node that only the engine makes."""

from __future__ import annotations

import cython
from cython.cimports.libcpp.vector import vector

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

    @cython.cfunc
    def is_best(self, index: cython.int) -> cython.bint:
        """Whether it is known that no other key leads to a shorter text."""
        return False


@cython.final
@cython.cclass
class Narrowed(Switch):
    """Some keys of another switch, after the characters that they share."""

    indexes: vector[cython.int]

    def __init__(self, whole: Switch) -> None:
        Switch.__init__(self, [])
        self.whole = whole

    @cython.cfunc
    def branch(self, index: cython.int) -> Node:
        return self.whole.branch(self.indexes[index])

    @cython.cfunc
    def is_best(self, index: cython.int) -> cython.bint:
        return self.whole.is_best(self.indexes[index])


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
