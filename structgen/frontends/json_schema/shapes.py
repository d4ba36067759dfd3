"""The algebra's values. A subschema is a graph of keywords; a shape is a conjunction about one kind of value.

Both are immutable once the reader has finished.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple, TypeAlias

import cython

# The kinds of value, as bits. True and false are kinds, so that only the last four need shapes.
NULL = 1
FALSE = 2
TRUE = 4
NUMBER = 8
STRING = 16
ARRAY = 32
OBJECT = 64
CONSTANTS = NULL | FALSE | TRUE
EVERY_KIND = 127

UNBOUNDED = sys.maxsize

Json: TypeAlias = Any


@cython.final
@cython.cclass
@dataclass(eq=False, repr=False)
class Subschema:
    """One schema object, read."""

    raw: Json = None
    """The source, by which errors find their pointer. None for subschemas that the algebra derives."""
    kinds: int = EVERY_KIND
    plain: bool = False
    """Known to be satisfiable without normalising."""
    evaluates: bool = True
    """False for what is derived from keywords that `unevaluatedProperties` and `unevaluatedItems` do not see."""
    number: NumberShape | None = None
    string: StringShape | None = None
    array: ArrayShape | None = None
    object: ObjectShape | None = None

    composite: bool = False
    """Whether any of the attributes below is set."""
    all_of: tuple[Subschema, ...] = ()
    any_of: tuple[Subschema, ...] = ()
    one_of: tuple[Subschema, ...] = ()
    negated: Subschema | None = None
    conditions: tuple[Condition, ...] = ()
    unevaluated_items: Subschema | None = None
    unevaluated_properties: Subschema | None = None

    def shape(self, kind: int) -> Shape | None:
        """What this subschema's own keywords ask of a value of that kind."""
        if kind == OBJECT:
            return self.object
        if kind == STRING:
            return self.string
        if kind == ARRAY:
            return self.array
        return self.number if kind == NUMBER else None

    def own_shapes(self) -> list[Shape]:
        """The same, for each kind that it allows."""
        return [self.shape(kind) or shape for kind, shape in UNCONSTRAINED.items() if kind & self.kinds]

    def unevaluated(self, kind: int) -> Subschema | None:
        return self.unevaluated_properties if kind == OBJECT else self.unevaluated_items if kind == ARRAY else None

    def in_place(self) -> list[Subschema]:
        """The subschemas that apply to the same value."""
        parts = [*self.all_of, *self.any_of, *self.one_of]
        for condition in self.conditions:
            parts += condition
        return parts if self.negated is None else [*parts, self.negated]

    def with_parts(self) -> list[Subschema]:
        """This subschema and all that apply to the same value, at any depth."""
        found, seen = [self], {self}
        for node in found:
            fresh = [part for part in dict.fromkeys(node.in_place()) if part not in seen]
            found += fresh
            seen.update(fresh)
        return found


def derived(**attributes: Any) -> Subschema:
    """A subschema that no source spells out."""
    node = Subschema(**attributes)
    node.composite = bool(node.in_place())
    return node


class Condition(NamedTuple):
    test: Subschema
    then: Subschema
    otherwise: Subschema


ANYTHING = derived(plain=True)
IMPOSSIBLE = derived(kinds=0)


@cython.final
@cython.cclass
@dataclass(unsafe_hash=True)
class ConstantShape:
    kind: int


@cython.final
@cython.cclass
@dataclass(unsafe_hash=True)
class NumberShape:
    kind: ClassVar[int] = NUMBER
    integer: bool = False
    bare: bool = False
    """Written without a fraction, as draft 4 wants its integers."""
    low: Any = -math.inf  # an int or a float; Cython would turn `float` into a C double
    low_open: bool = False
    high: Any = math.inf
    high_open: bool = False
    step: Fraction | None = None
    non_steps: tuple[Fraction, ...] = ()
    values: tuple[Json, ...] | None = None
    excluded: frozenset[Json] = frozenset()


@cython.final
@cython.cclass
@dataclass(unsafe_hash=True)
class StringShape:
    kind: ClassVar[int] = STRING
    low: int = 0
    high: int = UNBOUNDED
    patterns: tuple[tuple[str, bool], ...] = ()
    """Each pattern, and whether it must be found or must not."""
    formats: tuple[tuple[str, bool], ...] = ()
    values: tuple[str, ...] | None = None
    excluded: frozenset[str] = frozenset()
    verbatim: bool = False


class Count(NamedTuple):
    """From index `start` on, between `low` and `high` items match."""

    start: int
    matching: Subschema
    low: int
    high: int
    evaluates: bool = False
    """Whether `unevaluatedItems` spares the items that match, as it does from 2020-12 on."""


@cython.final
@cython.cclass
@dataclass
class ArrayShape:
    kind: ClassVar[int] = ARRAY
    prefix: tuple[Subschema, ...] = ()
    rest: Subschema | None = None
    low: int = 0
    high: int = UNBOUNDED
    counts: tuple[Count, ...] = ()
    unique: bool = False
    checks: tuple[Subschema, ...] = ()
    """Subschemas that are left to be checked as the value closes."""

    def item(self, index: int) -> Subschema:
        return self.prefix[index] if index < len(self.prefix) else self.rest or ANYTHING


@cython.final
@cython.cclass
@dataclass
class KeyClass:
    """Some keys, and a schema for their values."""

    value: Subschema
    pattern: str | None = None
    other_than: Collection[str] = ()
    unmatched: tuple[str, ...] = ()
    """Patterns that the key must not match."""
    name: Subschema = ANYTHING


@cython.final
@cython.cclass
@dataclass
class ObjectShape:
    kind: ClassVar[int] = OBJECT
    properties: dict[str, Subschema]
    required: tuple[str, ...] = ()
    rules: tuple[KeyClass, ...] = ()
    """Every member with such a key has such a value."""
    declares: bool = field(default=False, compare=False)
    """A `properties` keyword applies."""
    low: int = 0
    high: int = UNBOUNDED
    names: Subschema = ANYTHING
    needs: tuple[tuple[str, str], ...] = ()
    """With the first key comes the second."""
    witnesses: tuple[KeyClass, ...] = ()
    """Some member has such a key and such a value."""
    checks: tuple[Subschema, ...] = ()
    stray: tuple[str, ...] = field(default=(), compare=False)
    """The properties that only a negation mentions."""
    is_simple: bool = field(default=False, compare=False)
    """It comes from `properties`, a `required` that names only those, and `additionalProperties`."""


Shape: TypeAlias = ConstantShape | NumberShape | StringShape | ArrayShape | ObjectShape

UNCONSTRAINED: dict[int, Shape] = {
    OBJECT: ObjectShape({}, is_simple=True),
    ARRAY: ArrayShape(),
    STRING: StringShape(),
    NUMBER: NumberShape(),
    TRUE: ConstantShape(TRUE),
    FALSE: ConstantShape(FALSE),
    NULL: ConstantShape(NULL),
}


class TooManyShapes(Exception):
    """A union has grown too large to mask by."""


def kind_of(value: Json) -> int:
    """The kind of a JSON value, or 0 for what JSON cannot hold."""
    if isinstance(value, str):
        return STRING
    if isinstance(value, bool):
        return TRUE if value else FALSE
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return NUMBER
    if isinstance(value, dict):
        return OBJECT
    if isinstance(value, (list, tuple)):
        return ARRAY
    return NULL if value is None else 0


def exact(number: Any) -> Fraction:
    """The decimal that a number was written as: 0.1 is one tenth."""
    return Fraction(repr(number)) if isinstance(number, float) else Fraction(number)
