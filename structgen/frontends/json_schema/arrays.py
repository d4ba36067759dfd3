"""Array shapes as sequences of items."""

from __future__ import annotations

import json
from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from structgen.automata import NOTHING, Term, concat, text
from structgen.frontends.json_schema.items import ItemMachine, Place
from structgen.frontends.json_schema.listing import few_scalars
from structgen.frontends.json_schema.numbers import spellings
from structgen.frontends.json_schema.shapes import (
    NUMBER,
    STRING,
    UNBOUNDED,
    ArrayShape,
    Json,
    NumberShape,
    ObjectShape,
    StringShape,
    Subschema,
    kind_of,
)
from structgen.frontends.json_schema.spelling import spelt
from structgen.frontends.json_schema.strings import string_body
from structgen.frontends.json_schema.unseen import (
    MOST_MASKED_SCALARS,
    are_like_keys,
    has_many_values,
    other_than,
    takes_any_key,
)
from structgen.frontends.json_schema.validation import identity
from structgen.ir import NEVER, SKIP, Bind, Extra, Lazy, Member, Members, Node, choice, repeated, sequence

if TYPE_CHECKING:
    from rpds import HashTrieSet

    from structgen.frontends.json_schema.lowering import Lowering


def lower_array(lowering: Lowering, shape: ArrayShape, name: str) -> Node:
    """The node for a shape that has a value."""
    name = f"{name}-item"
    is_simple = not shape.prefix and not shape.counts
    items: Node | None = None
    if shape.unique and shape.high > 1:
        items = _unique_members(lowering, shape) if are_like_keys(lowering.algebra, shape) else None
        items = items or _UniqueItems(lowering, shape, name).first()
    elif is_simple:
        items = _like_items(lowering, shape, 0, name)
    else:
        items = _Items(lowering, shape, name).first()
    return sequence(lowering.style.open_array, items, lowering.style.close_array)


def _like_items(lowering: Lowering, shape: ArrayShape, position: int, name: str) -> Node:
    """The items from a position on, where all have one schema."""
    schema = shape.item(position)
    if position >= shape.high or not lowering.holds(schema):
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
    """None if spans limit the strings in a list of values."""
    style, satisfiability = lowering.style, lowering.satisfiability
    shapes = lowering.algebra.shapes(shape.item(0))
    high = None if shape.high == UNBOUNDED else shape.high
    spans = [satisfiability.span_for(part) for part in shapes if isinstance(part, StringShape)]
    values = None if any(spans) else few_scalars(shapes)
    if values is not None:
        is_bare = any(isinstance(part, NumberShape) and part.bare for part in shapes)
        members = [Member(_spelling(value, is_bare, style.generation), SKIP) for value in values]
        return Members(members, (), style.gap, style.comma, shape.low, high)
    only = shapes[0]
    if len(shapes) > 1 or not isinstance(only, StringShape) or only.values is not None:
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

    def first(self) -> Node:
        return self.after(self.machine.start)

    def after(self, place: Place) -> Node:
        if place not in self._nodes:
            self._nodes[place] = Lazy(f"{self.name}s", partial(self._lower, place))
        return self._nodes[place]

    def _lower(self, place: Place) -> Node:
        lowering = self.lowering
        with lowering.algebra.work.job():
            if self.machine.is_uniform(place):
                return _like_items(lowering, self.machine.shape, place.position, self.name)
            moves = self.machine.moves(place)
            return self._next(place, [sequence(lowering.value(item, self.name), self.after(to)) for item, to in moves])

    def _next(self, place: Place, options: list[Node]) -> Node:
        style = self.lowering.style
        ending = SKIP if self.machine.may_end(place) else NEVER
        return choice(ending, sequence(style.comma if place.position else style.gap, choice(*options)))


class _Seen(NamedTuple):
    """The items so far. Each state has its own, so the set is one that shares what it has with those before it."""

    identities: HashTrieSet[Hashable]
    first_items: tuple[Json, ...] = ()
    """As many as may be masked."""
    scalars: int = 0


class _UniqueItems(_Items):
    """Each item is remembered as it closes. A repeat is masked wherever rejecting it late could be a dead end."""

    def _lower(self, place: Place) -> Node:
        from rpds import HashTrieSet

        return self._following(place, _Seen(HashTrieSet()))

    def _following(self, place: Place, seen: _Seen) -> Node:
        options: list[Node] = []
        lowering = self.lowering
        with lowering.algebra.work.job():
            for item, to in self.machine.moves(place):
                is_endless = has_many_values(lowering.satisfiability, item)
                masked = self._worth_masking(item, seen)
                if not masked:
                    body = lowering.value(item, self.name)
                elif is_endless:
                    body = Lazy(self.name, partial(self._unseen, item, masked))
                else:
                    body = self._unseen(item, masked)
                if body is not NEVER:
                    may_reject = len(masked) < len(seen.identities) or not is_endless
                    options.append(Bind(body, partial(self._take, to, seen), self.after(to), may_reject))
        return self._next(place, options)

    def _take(self, place: Place, seen: _Seen, spelling: str) -> Node:
        item = json.loads(spelling)
        key = identity(item)
        if key in seen.identities:
            return NEVER
        scalars = seen.scalars + 1 + spelling.count(",")
        first_items = (*seen.first_items, item) if scalars <= MOST_MASKED_SCALARS else ()
        return self._following(place, _Seen(seen.identities.insert(key), first_items, scalars))

    def _unseen(self, item: Subschema, seen: list[Json]) -> Node:
        lowering = self.lowering.for_one_use()
        unseen = lowering.algebra.both(item, other_than(seen))
        with lowering.algebra.work.job():
            return lowering.value(unseen, self.name) if lowering.holds(unseen) else NEVER

    def _worth_masking(self, item: Subschema, seen: _Seen) -> list[Json]:
        """Objects need no masks if one more key can always set them apart."""
        objects = [shape for shape in self.lowering.algebra.shapes(item) if isinstance(shape, ObjectShape)]
        if seen.scalars * max(len(objects), 1) > MOST_MASKED_SCALARS:  # each shape is split once for each scalar
            return []
        can_grow = self.lowering.style.undeclared_keys and all(map(takes_any_key, objects))
        return [value for value in seen.first_items if not (can_grow and isinstance(value, dict))]
