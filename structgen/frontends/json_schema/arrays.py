"""Array shapes as sequences of items."""

from __future__ import annotations

import json
from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING

from structgen.automata import NOTHING, Term, concat, text
from structgen.frontends.json_schema.items import ItemMachine, Place, few_values
from structgen.frontends.json_schema.numbers import spellings
from structgen.frontends.json_schema.shapes import (
    NUMBER,
    STRING,
    UNBOUNDED,
    ArrayShape,
    Json,
    NumberShape,
    StringShape,
    kind_of,
)
from structgen.frontends.json_schema.strings import needs_check, spelt, string_body
from structgen.frontends.json_schema.unseen import other_than
from structgen.frontends.json_schema.validation import identity
from structgen.ir import NEVER, SKIP, Bind, Extra, Lazy, Member, Members, Node, choice, repeated, sequence

if TYPE_CHECKING:
    from structgen.frontends.json_schema.lowering import Lowering

_MOST_MASKED_SCALARS = 256
"""Once the items of a unique array hold more scalars than this, a repeat is only rejected as it closes."""


def lower_array(lowering: Lowering, shape: ArrayShape, name: str) -> Node:
    """The node for a shape that has a value."""
    name = f"{name}-item"
    is_simple = not shape.prefix and not shape.counts
    items: Node | None = None
    if shape.unique and shape.high > 1:
        items = _unique_members(lowering, shape) if is_simple else None
        if items is None:
            walk = _Items(lowering, shape, name)
            items = walk.unique_after(walk.machine.start, {}, 0)
    elif is_simple:
        items = _like_items(lowering, shape, 0, name)
    else:
        walk = _Items(lowering, shape, name)
        items = walk.after(walk.machine.start)
    return sequence(lowering.style.open_array, items, lowering.style.close_array)


def _like_items(lowering: Lowering, shape: ArrayShape, position: int, name: str) -> Node:
    """The items from a position on, where all have one schema."""
    schema = shape.item(position)
    if position >= shape.high or not lowering.satisfiability.holds(schema):
        return SKIP
    item = lowering.value(schema, name)
    another = sequence(lowering.style.comma, item)
    before = max(position, 1)
    more = repeated(another, max(shape.low - before, 0), None if shape.high == UNBOUNDED else shape.high - before)
    if position:
        return more
    some = sequence(lowering.style.gap, item, more)
    return some if shape.low else choice(SKIP, some)


def _unique_members(lowering: Lowering, shape: ArrayShape) -> Node | None:
    """Unique strings, or scalars from a short list, are like the keys of an object."""
    style, satisfiability = lowering.style, lowering.satisfiability
    shapes = lowering.algebra.shapes(shape.item(0))
    high = None if shape.high == UNBOUNDED else shape.high
    spans = [satisfiability.span_for(part) for part in shapes if isinstance(part, StringShape)]
    values = None if any(spans) else few_values(shapes)
    if values is not None:
        is_bare = any(isinstance(part, NumberShape) and part.bare for part in shapes)
        members = [Member(_spelling(value, is_bare, style.generation), SKIP) for value in values]
        return Members(members, (), style.gap, style.comma, shape.low, high)
    only = shapes[0]
    if len(shapes) > 1 or not isinstance(only, StringShape) or only.values is not None or needs_check(only):
        return None
    strings = string_body(only, style.generation, spans[0])
    extras = [] if strings is NOTHING else [Extra(strings, SKIP)]
    return Members((), extras, style.quote, style.comma_quote, shape.low, high)


def _spelling(value: Json, bare: bool, generation: bool) -> Term:
    if kind_of(value) == STRING:
        return concat(text('"'), spelt(value, generation))
    return spellings([value], bare, generation) if kind_of(value) == NUMBER else text(json.dumps(value))


class _Items:
    """Follows an `ItemMachine`, with a node for each of its places."""

    def __init__(self, lowering: Lowering, shape: ArrayShape, name: str) -> None:
        self.lowering = lowering
        self.name = name
        self.machine = ItemMachine(lowering.algebra, shape, lowering.satisfiability.holds)
        self._nodes: dict[Place, Node] = {}

    def after(self, place: Place) -> Node:
        if place not in self._nodes:
            self._nodes[place] = Lazy(f"{self.name}s", partial(self._lower, place))
        return self._nodes[place]

    def _lower(self, place: Place) -> Node:
        lowering = self.lowering
        with lowering.lock:
            if self.machine.is_uniform(place):
                return _like_items(lowering, self.machine.shape, place.position, self.name)
            moves = self.machine.moves(place)
            return self._next(place, [sequence(lowering.value(item, self.name), self.after(to)) for item, to in moves])

    def _next(self, place: Place, options: list[Node]) -> Node:
        style = self.lowering.style
        ending = SKIP if self.machine.may_end(place) else NEVER
        return choice(ending, sequence(style.comma if place.position else style.gap, choice(*options)))

    def unique_after(self, place: Place, seen: dict[Hashable, Json], size: int) -> Node:
        """The items after some that must not come again. `size` counts the scalars in those."""
        with self.lowering.lock:
            moves = self.machine.moves(place)
        lowering = self.lowering
        if moves and seen and size <= _MOST_MASKED_SCALARS:
            lowering = lowering.for_one_use()
            unseen = other_than(list(seen.values()))
            moves = [(lowering.algebra.both(item, unseen), to) for item, to in moves]
            moves = [(item, to) for item, to in moves if lowering.satisfiability.holds(item)]
        options: list[Node] = [
            Bind(lowering.value(item, self.name), partial(self._take, to, seen, size), self.after(to))
            for item, to in moves
        ]
        return self._next(place, options)

    def _take(self, place: Place, seen: dict[Hashable, Json], size: int, spelling: str) -> Node:
        item = json.loads(spelling)
        key = identity(item)
        return NEVER if key in seen else self.unique_after(place, seen | {key: item}, size + 1 + spelling.count(","))
