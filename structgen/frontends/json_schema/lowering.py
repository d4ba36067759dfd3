"""Subschemas to IR nodes. Each is lowered when the text first reaches it, and only once."""

from __future__ import annotations

import json
from functools import cache, lru_cache, partial
from typing import Any

import cython

from structgen.automata import ANY_TEXT, NOTHING, any_of, quoted
from structgen.frontends.json_schema.arrays import lower_array
from structgen.frontends.json_schema.faults import too_deep
from structgen.frontends.json_schema.listing import CONSTANT_VALUES
from structgen.frontends.json_schema.normal_form import Normaliser
from structgen.frontends.json_schema.numbers import number_node
from structgen.frontends.json_schema.objects import lower_object, without_stray_keys
from structgen.frontends.json_schema.reader import SHARED
from structgen.frontends.json_schema.satisfiability import Satisfiability
from structgen.frontends.json_schema.shapes import (
    ANYTHING,
    ARRAY,
    OBJECT,
    ArrayShape,
    NumberShape,
    ObjectShape,
    Shape,
    StringShape,
    Subschema,
)
from structgen.frontends.json_schema.strings import string_node
from structgen.frontends.json_schema.style import Style
from structgen.frontends.json_schema.validation import is_valid
from structgen.ir import Extra, Lazy, Member, Members, Node, Sequence, checked, choice, literal

if not cython.compiled:  # for type checkers: the compiler reads lowering.pxd
    from structgen.frontends.json_schema.plain import is_simple, is_wrapper
    from structgen.frontends.json_schema.spelling import spelt

_CONSTANTS = {kind: literal(json.dumps(value)) for kind, value in CONSTANT_VALUES.items()}
_LONGEST_SHARED_ENUM = 64

_shared_string_node = lru_cache(maxsize=2048)(string_node)
_shared_number_node = lru_cache(maxsize=2048)(number_node)


@cython.final
@cython.cclass
class Lowering:
    """Without a `satisfiability`, one is made when a subschema first needs the algebra. Most never do."""

    style: Any = cython.declare(object, visibility="readonly")
    has_span: cython.bint
    _satisfiability: Satisfiability | None
    _common: Lowering | None
    _lasting: Lowering | None
    _values: dict[Subschema, Node]
    _members: dict[Subschema, Node]

    def __init__(self, style: Style, satisfiability: Satisfiability | None = None, shares: bool = True) -> None:
        self.style = style
        self.has_span = satisfiability is not None and satisfiability.span is not None
        self._satisfiability = satisfiability
        self._lasting, self._values, self._members = None, {}, {}
        is_verbatim = satisfiability is not None and satisfiability.verbatim
        self._common = _common_lowering(style) if shares and not is_verbatim else None

    @property
    def satisfiability(self) -> Satisfiability:
        if self._satisfiability is None:
            made = Satisfiability(Normaliser())
            self._satisfiability = self._satisfiability or made  # another thread may have been first
        return self._satisfiability

    @property
    def algebra(self) -> Normaliser:
        return self.satisfiability.algebra

    def for_one_use(self) -> Lowering:
        """A lowering with tables of its own, for subschemas that depend on the text and must not outlive it."""
        satisfiability = Satisfiability(Normaliser(), self.satisfiability.span, self.satisfiability.verbatim)
        lowering = Lowering(self.style, satisfiability, shares=False)
        lowering._lasting = self._lasting or self
        return lowering

    @cython.ccall
    def holds(self, node: Subschema) -> cython.bint:
        if not node.kinds:
            return False
        return (node.plain and not self.has_span) or self.satisfiability.holds(node)

    @cython.ccall
    def value(self, node: Subschema, name: str) -> Node:
        """The node for a satisfiable subschema."""
        if self._common is not None and node.raw is None and node in SHARED:
            return self._common.value(node, SHARED[node])
        lowered = self._values.get(node)
        if lowered is None:
            if self._lasting is not None and (node.raw is not None or node in SHARED):
                return self._lasting.value(node, name)
            lowered = self._values[node] = Lazy(name, _Deferred(self, node, name))
        return lowered

    @cython.ccall
    def member_value(self, node: Subschema, name: str) -> Node:
        """The same, after a key."""
        if self._common is not None and node.raw is None and node in SHARED:
            return self._common.member_value(node, SHARED[node])
        lowered = self._members.get(node)
        if lowered is None:
            lowered = self._members[node] = Sequence(self.style.colon, self.value(node, name))
        return lowered

    @cython.cfunc
    def lower_now(self, node: Subschema, name: str) -> Node:
        if node.all_of and is_wrapper(node):
            return self.value(node.all_of[0], name)
        if not is_simple(node) or self.has_span:
            with self.algebra.work.job():
                return self._union(self.algebra.shapes(node), name)
        if node.kinds == OBJECT and node.object is not None:
            return self._simple_object(node.object, name)
        return choice(*[self._shape(shape, name) for shape in node.own_shapes()])

    def _union(self, shapes: list[Shape], name: str) -> Node:
        satisfiability = self.satisfiability
        if not self.style.undeclared_keys:
            shapes = without_stray_keys(shapes, satisfiability)
        shapes = [shape for shape in shapes if shape.kind < ARRAY or satisfiability.has_value(shape)]
        return choice(*[self._shape(shape, name) for shape in _with_enums_joined(shapes)])

    @cython.cfunc
    def _shape(self, shape: Shape, name: str) -> Node:
        """An object or an array must have a value. A scalar without one gives `NEVER`."""
        if isinstance(shape, ObjectShape):
            if cython.cast(ObjectShape, shape).is_simple:
                return self._simple_object(shape, name)
            node = lower_object(self, shape, name)
        elif isinstance(shape, StringShape):
            span = self.satisfiability.span_for(shape) if self.has_span else None
            if span is not None or len(shape.values or shape.excluded) > _LONGEST_SHARED_ENUM:
                return string_node(shape, self.style.generation, span)
            return _shared_string_node(shape, self.style.generation)
        elif isinstance(shape, ArrayShape):
            node = lower_array(self, shape, name)
        elif isinstance(shape, NumberShape):
            return _shared_number_node(shape, self.style.generation)
        else:
            return _CONSTANTS[shape.kind]
        return checked(node, partial(_passes, shape.checks)) if shape.checks else node

    @cython.cfunc
    def _simple_object(self, shape: ObjectShape, name: str) -> Node:
        """What `lower_object` gives for nine objects in ten, at a fraction of its cost."""
        style, required = self.style, set(shape.required)
        generation: cython.bint = style.generation
        members = []
        for key, value in shape.properties.items():
            if self.holds(value) and (spelling := spelt(key, generation)) is not NOTHING:
                members.append(Member(spelling, self.member_value(value, key), key in required))
        other: Subschema = shape.rules[0].value if shape.rules else ANYTHING
        extras = []
        if (shape.rules or style.undeclared_keys or not shape.declares) and self.holds(other):
            keys = quoted(ANY_TEXT, excluded=any_of(shape.properties), all_escapes=not generation)
            extras.append(Extra(keys, self.member_value(other, name + "-value")))
        body = Members(members, extras, style.quote, style.comma_quote, 0, None, style.key_order)
        return Sequence(style.open_object, Sequence(body, style.close_object))


@cython.final
@cython.cclass
class _Deferred:
    """A `partial` that is one object for the cycle collector, where that is three."""

    lowering: Lowering
    node: Subschema
    name: str

    def __init__(self, lowering: Lowering, node: Subschema, name: str) -> None:
        self.lowering, self.node, self.name = lowering, node, name

    def __call__(self) -> Node:
        return self.lowering.lower_now(self.node, self.name)


def _passes(checks: tuple[Subschema, ...], spelling: str) -> bool:
    try:
        value = json.loads(spelling)
        return all(is_valid(check, value) for check in checks)
    except RecursionError:
        raise too_deep() from None


def _with_enums_joined(shapes: list[Shape]) -> list[Shape]:
    """A union of many constants becomes one lexeme."""
    strings: list[str] = []
    others = []
    for shape in shapes:
        if isinstance(shape, StringShape) and shape.values and shape == StringShape(values=shape.values):
            strings += shape.values
        else:
            others.append(shape)
    return [*others, StringShape(values=tuple(strings))] if strings else others


@cache
def _common_lowering(style: Style) -> Lowering:
    """Holds the nodes of the subschemas that say no more than a type, for all grammars."""
    return Lowering(style, shares=False)
