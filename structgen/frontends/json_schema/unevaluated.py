"""unevaluatedProperties and unevaluatedItems: split a shape by which subschemas hold, then constrain what is left."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from structgen.frontends.json_schema.intersection import meet
from structgen.frontends.json_schema.shapes import (
    ANYTHING,
    OBJECT,
    ArrayShape,
    KeyClass,
    ObjectShape,
    Shape,
    Subschema,
    TooManyShapes,
)
from structgen.frontends.json_schema.violations import violations

if TYPE_CHECKING:
    from structgen.frontends.json_schema.normal_form import Normaliser

_MOST_CASES = 200


class Evaluated(NamedTuple):
    everything: bool = False
    names: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    prefix: int = 0
    contained: tuple[Subschema, ...] = ()

    def including(self, own: Shape | None) -> Evaluated:
        if isinstance(own, ObjectShape):
            patterns = [rule.pattern for rule in own.rules if rule.pattern is not None]
            return Evaluated(
                self.everything or len(patterns) < len(own.rules),
                tuple(dict.fromkeys([*self.names, *own.properties])),
                tuple(dict.fromkeys([*self.patterns, *patterns])),
            )
        if isinstance(own, ArrayShape):
            contained = [count.matching for count in own.counts if count.evaluates]
            return Evaluated(
                self.everything or own.rest is not None,
                prefix=max(self.prefix, len(own.prefix)),
                contained=tuple(dict.fromkeys([*self.contained, *contained])),
            )
        return self


Case = tuple[Shape, Evaluated]


def apply_unevaluated(algebra: Normaliser, shape: Shape, node: Subschema, holds: bool) -> list[Shape]:
    """The part of the shape where the node's unevaluated keyword holds, or fails, given that its others hold."""
    schema = node.unevaluated(shape.kind)
    if schema is None or schema is ANYTHING:
        return [shape] if holds else []
    pieces: list[Shape | None] = []
    for case, evaluated in _Splitter(algebra, exact=not holds).split((shape, Evaluated()), node):
        if evaluated.everything:
            pieces += [case] if holds else []
            continue
        rule: Shape
        if shape.kind == OBJECT:
            rule = ObjectShape({}, rules=(KeyClass(schema, None, dict.fromkeys(evaluated.names), evaluated.patterns),))
        else:
            rule = ArrayShape((ANYTHING,) * evaluated.prefix, algebra.either(schema, *evaluated.contained))
        pieces += [meet(case, part, algebra) for part in ([rule] if holds else violations(rule, algebra))]
    return algebra.viable([piece for piece in pieces if piece is not None])


class _Splitter:
    """Unless `exact`, a case may credit less than was evaluated. That only narrows it, and saves negations."""

    def __init__(self, algebra: Normaliser, *, exact: bool) -> None:
        self.algebra = algebra
        self.exact = exact

    def split(self, case: Case, node: Subschema) -> list[Case]:
        """Divides a case, within which the node holds, by what the node's subschemas evaluate."""
        self.algebra.work.spend(1)
        cases = [(case[0], case[1].including(node.shape(case[0].kind)))]
        for part in node.all_of:
            cases = self._credit(cases, part)
        for branch in node.any_of:
            cases = _bounded([found for case in cases for found in self._credit_if_it_holds(case, branch)])
        if node.one_of:
            cases = _bounded([found for part in node.one_of for found in self._credit(self._within(cases, part), part)])
        for test, then, otherwise in node.conditions:
            passing = self._credit(self._credit(self._within(cases, test), test), then)
            cases = _bounded(passing + self._credit(self._outside(cases, test), otherwise))
        return cases

    def _credit(self, cases: list[Case], node: Subschema) -> list[Case]:
        if not node.evaluates:
            return cases
        found: list[Case] = []
        for shape, evaluated in cases:
            if evaluated.everything or node.unevaluated(shape.kind) is not None:
                found.append((shape, Evaluated(everything=True)))
            else:
                found += self.split((shape, evaluated), node)
        return _bounded(found)

    def _credit_if_it_holds(self, case: Case, branch: Subschema) -> list[Case]:
        inside = self._within([case], branch)
        credited = self._credit(inside, branch)
        if all(evaluated == case[1] for _, evaluated in credited):
            return [case]
        if case in inside:
            return self._credit([case], branch)
        return credited + (self._outside([case], branch) if self.exact else [case])

    def _within(self, cases: list[Case], node: Subschema) -> list[Case]:
        return [(part, seen) for shape, seen in cases for part in self.algebra.within(shape, node)]

    def _outside(self, cases: list[Case], node: Subschema) -> list[Case]:
        return [(part, seen) for shape, seen in cases for part in self.algebra.exclude(shape, node)]


def _bounded(cases: list[Case]) -> list[Case]:
    if len(cases) > _MOST_CASES:
        raise TooManyShapes
    return cases
