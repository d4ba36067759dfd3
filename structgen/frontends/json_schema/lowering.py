"""Subschemas to IR nodes. Each is lowered when the text first reaches it, and only once."""

from __future__ import annotations

import json
from functools import cache, lru_cache, partial
from threading import RLock

from structgen.frontends.json_schema.arrays import lower_array
from structgen.frontends.json_schema.faults import too_deep
from structgen.frontends.json_schema.items import CONSTANT_VALUES
from structgen.frontends.json_schema.normal_form import Normaliser
from structgen.frontends.json_schema.numbers import number_node
from structgen.frontends.json_schema.objects import lower_object, without_stray_keys
from structgen.frontends.json_schema.reader import SHARED
from structgen.frontends.json_schema.satisfiability import Satisfiability
from structgen.frontends.json_schema.shapes import (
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
from structgen.ir import NEVER, Lazy, Node, checked, choice, literal, sequence

_CONSTANTS = {kind: literal(json.dumps(value)) for kind, value in CONSTANT_VALUES.items()}
_LONGEST_SHARED_ENUM = 64

_shared_string_node = lru_cache(maxsize=2048)(string_node)
_shared_number_node = lru_cache(maxsize=2048)(number_node)


class Lowering:
    def __init__(self, satisfiability: Satisfiability, style: Style, lock: RLock, *, shares: bool = True) -> None:
        self.satisfiability = satisfiability
        self.algebra = satisfiability.algebra
        self.style = style
        self.lock = lock
        """Guards the algebra's tables, which all lowerings of one schema use."""
        self._values: dict[Subschema, Node] = {}
        self._members: dict[Subschema, Node] = {}
        self._lasting: Lowering | None = None
        if shares and not (satisfiability.verbatim and satisfiability.span is not None):
            common = _common_lowering(style)
            self._values.update(common._values)
            self._members.update(common._members)

    def for_one_use(self) -> Lowering:
        """A lowering with tables of its own, for subschemas that depend on the text and must not outlive it."""
        satisfiability = Satisfiability(Normaliser(), self.satisfiability.span, self.satisfiability.verbatim)
        lowering = Lowering(satisfiability, self.style, RLock(), shares=False)
        lowering._lasting = self._lasting or self
        return lowering

    def value(self, node: Subschema, name: str) -> Node:
        """The node for a satisfiable subschema."""
        lowered = self._values.get(node)
        if lowered is None:
            if self._lasting is not None and (node.raw is not None or node in SHARED):
                return self._lasting.value(node, name)
            lowered = self._values[node] = Lazy(name, partial(self._lower, node, name))
        return lowered

    def member_value(self, node: Subschema, name: str) -> Node:
        """The same, after a key."""
        lowered = self._members.get(node)
        if lowered is None:
            lowered = self._members[node] = sequence(self.style.colon, self.value(node, name))
        return lowered

    def _lower(self, node: Subschema, name: str) -> Node:
        with self.lock:
            try:
                return self._union(self.algebra.shapes(node), name)
            except RecursionError:
                raise too_deep() from None

    def _union(self, shapes: list[Shape], name: str) -> Node:
        if len(shapes) == 1:
            return self._shape(shapes[0], name)
        if not self.style.undeclared_keys:
            shapes = without_stray_keys(shapes, self.satisfiability)
        return choice(*[self._shape(shape, name) for shape in _with_enums_joined(shapes)])

    def _shape(self, shape: Shape, name: str) -> Node:
        generation = self.style.generation
        if isinstance(shape, StringShape):
            span = self.satisfiability.span_for(shape)
            if span is not None or len(shape.values or shape.excluded) > _LONGEST_SHARED_ENUM:
                return string_node(shape, generation, span)
            return _shared_string_node(shape, generation)
        if isinstance(shape, NumberShape):
            return _shared_number_node(shape, generation)
        if not isinstance(shape, (ObjectShape, ArrayShape)):
            return _CONSTANTS[shape.kind]
        if not self.satisfiability.has_value(shape):
            return NEVER
        node = lower_object(self, shape, name) if isinstance(shape, ObjectShape) else lower_array(self, shape, name)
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
    common = Lowering(Satisfiability(Normaliser()), style, RLock(), shares=False)
    for node, name in SHARED.items():
        common.member_value(node, name)
    return common
