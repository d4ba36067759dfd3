"""Unordered members: what a JSON object is, without its permutations spelled out."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

import cython

from structgen.automata.term import Term
from structgen.ir.nodes import SKIP, Node

Order = Literal["any", "declared", "required"]


@cython.cclass
class Member:
    """A key that may appear once, and all that follows it up to the next separator.

    Once it appears, the members at the indexes in `needs` are required too. The key is never the empty text.
    """

    def __init__(self, key: Term, value: Node, required: cython.bint = False, needs: Iterable[int] = ()) -> None:
        self.key, self.value, self.required, self.needs = key, value, required, tuple(needs)


@cython.final
@cython.cclass
class Extra(Member):
    """A class of keys, each of which may appear once. `required` asks for at least one of them."""


@cython.final
@cython.cclass
class Members(Node):
    """`low` to `high` members, with `lead` before the first and `separator` before each other one.

    The keys of the extras must leave out those of the members. The order is "any"; "declared", with extras last; or
    "required", where the required members keep their order and the others may stand anywhere.
    """

    def __init__(
        self,
        members: Iterable[Member],
        extras: Iterable[Extra] = (),
        lead: Node = SKIP,
        separator: Node = SKIP,
        low: int = 0,
        high: int | None = None,
        order: Order = "any",
    ) -> None:
        Node.__init__(self)
        self.members, self.extras = tuple(members), tuple(extras)
        self.lead, self.separator = lead, separator
        self.low, self.high, self.order = low, high, order
