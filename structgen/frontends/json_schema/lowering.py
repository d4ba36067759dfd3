"""Subschemas to IR nodes. Each is lowered when the text first reaches it, and only once."""

from __future__ import annotations

import json
from functools import cache, lru_cache, partial

from structgen.frontends.json_schema.arrays import lower_array
from structgen.frontends.json_schema.faults import too_deep
from structgen.frontends.json_schema.items import CONSTANT_VALUES
from structgen.frontends.json_schema.normal_form import LOCK, Normaliser
from structgen.frontends.json_schema.numbers import number_node
from structgen.frontends.json_schema.objects import lower_object, without_stray_keys
from structgen.frontends.json_schema.reader import SHARED
from structgen.frontends.json_schema.satisfiability import Satisfiability
from structgen.frontends.json_schema.shapes import (
    ARRAY,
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
from structgen.ir import Lazy, Node, Sequence, checked, choice, literal

_CONSTANTS = {kind: literal(json.dumps(value)) for kind, value in CONSTANT_VALUES.items()}
_LONGEST_SHARED_ENUM = 64

_shared_string_node = lru_cache(maxsize=2048)(string_node)
_shared_number_node = lru_cache(maxsize=2048)(number_node)


class Lowering:
    """Without a `satisfiability`, one is made when a subschema first needs the algebra. Most never do."""

    _lasting: Lowering | None = None

    def __init__(self, style: Style, satisfiability: Satisfiability | None = None, *, shares: bool = True) -> None:
        self.style = style
        self.has_span = satisfiability is not None and satisfiability.span is not None
        self._satisfiability = satisfiability
        self._values: dict[Subschema, Node] = {}
        self._members: dict[Subschema, Node] = {}
        if shares and not (satisfiability is not None and satisfiability.verbatim):
            common = _common_lowering(style)
            self._values, self._members = common._values.copy(), common._members.copy()

    @property
    def satisfiability(self) -> Satisfiability:
        if self._satisfiability is None:
            self._satisfiability = Satisfiability(Normaliser())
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

    def holds(self, node: Subschema) -> bool:
        return (node.plain and not self.has_span) or self.satisfiability.holds(node)

    def value(self, node: Subschema, name: str) -> Node:
        """The node for a satisfiable subschema."""
        lowered = self._values.get(node)
        if lowered is None:
            if self._lasting is not None and (node.raw is not None or node in SHARED):
                return self._lasting.value(node, name)
            lowered = self._values[node] = Lazy(name, partial(Lowering._lower, self, node, name))
        return lowered

    def member_value(self, node: Subschema, name: str) -> Node:
        """The same, after a key."""
        lowered = self._members.get(node)
        if lowered is None:
            lowered = self._members[node] = Sequence(self.style.colon, self.value(node, name))
        return lowered

    def _lower(self, node: Subschema, name: str) -> Node:
        with LOCK:
            try:
                own = None if node.composite else node.shape(node.kinds)
                if own is not None:  # one kind of value, which is known to have some
                    return self._shape(own, name)
                return self._union(self.algebra.shapes(node), name)
            except RecursionError:
                raise too_deep() from None

    def _union(self, shapes: list[Shape], name: str) -> Node:
        satisfiability = self.satisfiability
        if not self.style.undeclared_keys:
            shapes = without_stray_keys(shapes, satisfiability)
        shapes = [shape for shape in shapes if shape.kind < ARRAY or satisfiability.has_value(shape)]
        return choice(*[self._shape(shape, name) for shape in _with_enums_joined(shapes)])

    def _shape(self, shape: Shape, name: str) -> Node:
        """An object or an array must have a value. A scalar without one gives `NEVER`."""
        if isinstance(shape, ObjectShape):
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
    common = Lowering(style, shares=False)
    for node, name in SHARED.items():
        common.member_value(node, name)
    return common
