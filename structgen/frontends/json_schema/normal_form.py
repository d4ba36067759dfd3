"""Turns a subschema into a union of shapes, one level of the value at a time.

`refine` keeps the part of a shape that satisfies a subschema and `exclude` the part that does not. Every applicator
is a few lines on top of those two. Items and properties stay subschemas until something needs their shapes.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from threading import RLock

from structgen.frontends.json_schema.combining import Combiner
from structgen.frontends.json_schema.intersection import meet
from structgen.frontends.json_schema.numbers import has_number, remainders
from structgen.frontends.json_schema.rivals import find_rivals
from structgen.frontends.json_schema.shapes import (
    ANYTHING,
    ARRAY,
    IMPOSSIBLE,
    OBJECT,
    STRING,
    UNCONSTRAINED,
    ArrayShape,
    KeyClass,
    NumberShape,
    ObjectShape,
    Shape,
    StringShape,
    Subschema,
    TooManyShapes,
)
from structgen.frontends.json_schema.strings import has_string
from structgen.frontends.json_schema.unevaluated import apply_unevaluated
from structgen.frontends.json_schema.validation import holds_key
from structgen.frontends.json_schema.violations import violations
from structgen.limits import Budget

LOCK = RLock()
"""Held while using a `Normaliser` that other threads can reach. No `Lazy` may be forced under it."""

MOST_NEW_SHAPES = 200
"""A keyword that would multiply the shapes of an object or array by more than this is checked on closing."""
_DEEPEST_LOOK_AHEAD = 8
_FEW = 32
_STEP = 4
"""What one operation on a shape costs, in the budget's elementary steps."""
_AUTOMATON = 100
"""The same for intersecting with one more automaton."""
_MOST_WORK_PER_KEYWORD = 200_000


class _TooMuchWork(Exception):
    """Passes the keywords of inner values, which are not to blame, on its way to the outermost one."""


class Normaliser(Combiner):
    def __init__(self) -> None:
        super().__init__()
        self._known: dict[Subschema, list[Shape]] = {}
        self._open: list[Subschema] = []
        self._parts: dict[tuple[object, Subschema, bool], tuple[Shape, list[Shape]]] = {}
        """Within one normalisation, the results of `refine` and `exclude`: nested unions ask for them repeatedly."""
        self._may_hold_values: dict[Subschema, bool] = {}
        self._budget = Budget()
        self._allowance: int | None = None
        """The work left to the outermost keyword of an object or array that is being applied."""

    def spend(self, steps: int) -> None:
        self._budget.spend(steps, "combining subschemas")
        if self._allowance is not None:
            self._allowance -= steps
            if self._allowance < 0:
                raise _TooMuchWork

    def shapes(self, node: Subschema) -> list[Shape]:
        """Shapes whose union is the subschema. Some may be empty; an object's witnesses are undeclared members."""
        if not node.composite:
            return [node.shape(kind) or shape for kind, shape in UNCONSTRAINED.items() if kind & node.kinds]
        shapes = self._known.get(node)
        if shapes is None:
            if not self._open:
                self._budget = Budget()
            self._open.append(node)
            try:
                shapes = self._known[node] = self._normalise(node)
            finally:
                self._open.pop()
                if not self._open:
                    self._parts.clear()
        return shapes

    def _normalise(self, node: Subschema) -> list[Shape]:
        shapes: list[Shape] = []
        for kind, everything in UNCONSTRAINED.items():
            if kind & node.kinds:
                found = self.refine(everything, node)
                if kind == OBJECT:
                    found = self._apply(found, self._place_witnesses, node)
                shapes += _distinct(found)
        return shapes

    def refine(self, shape: Shape, node: Subschema) -> list[Shape]:
        """The part of the shape that satisfies the subschema."""
        kind = shape.kind
        if not node.kinds & kind:
            return []
        self.spend(_STEP)
        own = node.shape(kind)
        met = shape if own is None else meet(shape, own, self)
        if met is None or not node.composite:
            return [] if met is None else [met]
        return self._by_applicators(met, node, True)

    def _by_applicators(self, shape: Shape, node: Subschema, holds: bool) -> list[Shape]:
        key = (shape if shape.kind < ARRAY else id(shape), node, holds)
        if key not in self._parts:
            parts = self._refine_by_applicators(shape, node) if holds else self._exclude_by_applicators(shape, node)
            self._parts[key] = shape, parts  # which keeps the id in use
        return list(self._parts[key][1])

    def _refine_by_applicators(self, start: Shape, node: Subschema) -> list[Shape]:
        shapes = [start]
        for part in node.all_of:
            if len(shapes) == 1:
                shapes = self.refine(shapes[0], part)
            else:
                shapes = self._apply(shapes, lambda shape: self.viable(self.refine(shape, part)), part)  # noqa: B023
        if node.any_of:
            shapes = self._apply(shapes, lambda shape: self._any_of(shape, node.any_of), node)
        if node.one_of:
            shapes = self._apply(shapes, lambda shape: self._one_of(shape, node.one_of), node)
        for test, then, otherwise in node.conditions:
            if then is not ANYTHING or otherwise is not ANYTHING:
                shapes = self._apply(shapes, lambda shape: self._branch(shape, test, then, otherwise), node)  # noqa: B023
        negated = node.negated
        if negated is not None:
            shapes = self._apply(shapes, lambda shape: self.exclude(shape, negated), node)
        if node.unevaluated_items or node.unevaluated_properties:
            shapes = self._apply(shapes, lambda shape: apply_unevaluated(self, shape, node, True), node)
        return shapes

    def exclude(self, shape: Shape, node: Subschema) -> list[Shape]:
        """The part of the shape that does not satisfy the subschema. May raise `TooManyShapes`."""
        inside = self.viable(self.refine(shape, node))
        # A string that only one regex dialect matches is neither inside a pattern nor outside it.
        if not inside and not (shape.kind & node.kinds == STRING and node.string and node.string.patterns):
            return [shape]
        if shape in inside:
            return []
        own = node.shape(shape.kind)
        pieces: list[Shape] = []
        for violation in () if own is None else violations(own, self):
            self.spend(_STEP)
            piece = meet(shape, violation, self)
            if piece is not None:
                pieces.append(piece)
        pieces = self.viable(pieces)
        if node.composite:
            pieces += self._by_applicators(shape, node, False)
        return [shape] if shape in pieces else _distinct(pieces)

    def _exclude_by_applicators(self, shape: Shape, node: Subschema) -> list[Shape]:
        pieces: list[Shape] = []
        for part in node.all_of:
            pieces += self.exclude(shape, part)
        if node.any_of:
            pieces += self._exclude_all([shape], node.any_of)
        if node.one_of:
            pieces += self._exclude_all([shape], node.one_of)
            for index, (inside, rivals) in enumerate(self._rivalries(shape, node.one_of)):
                later = tuple([node.one_of[rival] for rival in rivals if rival > index])
                pieces += expand(inside, lambda piece: self._any_of(piece, later))  # noqa: B023
        for test, then, otherwise in node.conditions:
            pieces += self._branch(shape, test, self.negation(then), self.negation(otherwise))
        if node.negated is not None:
            pieces += self.viable(self.refine(shape, node.negated))
        if node.unevaluated_items or node.unevaluated_properties:
            pieces += apply_unevaluated(self, shape, node, False)
        return pieces

    def _exclude_all(self, shapes: list[Shape], nodes: tuple[Subschema, ...]) -> list[Shape]:
        for node in nodes:
            shapes = expand(shapes, lambda shape: self.exclude(shape, node))  # noqa: B023
        return shapes

    def _any_of(self, shape: Shape, branches: tuple[Subschema, ...]) -> list[Shape]:
        pieces: list[Shape] = []
        for branch in branches:
            pieces += self.refine(shape, branch)
        return [shape] if shape in pieces else self.viable(pieces)

    def _one_of(self, shape: Shape, branches: tuple[Subschema, ...]) -> list[Shape]:
        pieces: list[Shape] = []
        for inside, rivals in self._rivalries(shape, branches):
            pieces += self._exclude_all(inside, tuple([branches[rival] for rival in rivals]))
            if len(pieces) > MOST_NEW_SHAPES + 4 * len(branches) and shape.kind >= ARRAY:
                raise TooManyShapes
        return pieces

    def _rivalries(self, shape: Shape, branches: tuple[Subschema, ...]) -> list[tuple[list[Shape], list[int]]]:
        """For each branch, the part of the shape within it, and the other branches that may overlap that part."""
        inside = [self.viable(self.refine(shape, branch)) for branch in branches]
        return list(zip(inside, find_rivals(inside, self._look_ahead_at_property), strict=True))

    def _branch(self, shape: Shape, test: Subschema, then: Subschema, otherwise: Subschema) -> list[Shape]:
        passing = self.viable(self.refine(shape, test))
        if not passing:
            return self.viable(self.refine(shape, otherwise))
        if otherwise is ANYTHING and _is_better_split_by(then, test):
            failing = expand(self.exclude(shape, then), lambda piece: self.exclude(piece, test))
            return [shape] if shape in failing else self.viable(self.refine(shape, then)) + failing
        pieces = expand(passing, lambda piece: self.refine(piece, then))
        if otherwise is not IMPOSSIBLE:
            pieces += expand(self.exclude(shape, test), lambda piece: self.refine(piece, otherwise))
        return self.viable(pieces)

    def _apply(self, shapes: list[Shape], step: Callable[[Shape], list[Shape]], owner: Subschema) -> list[Shape]:
        """Takes a step that enforces some of `owner`, or else leaves all of `owner` to be checked on closing."""
        is_outermost = self._allowance is None and bool(shapes) and shapes[0].kind >= ARRAY
        if is_outermost:
            self._allowance = _MOST_WORK_PER_KEYWORD
        try:
            return expand(shapes, step)
        except (TooManyShapes, _TooMuchWork) as error:
            if isinstance(error, _TooMuchWork) and not is_outermost:
                raise
        finally:
            if is_outermost:
                self._allowance = None
        # The masks can still hold the value to some branch.
        branches = owner.one_of or owner.any_of
        if branches and (len(shapes) == 1 or len(shapes) * len(branches) <= MOST_NEW_SHAPES):
            with suppress(TooManyShapes):
                shapes = [piece for shape in shapes for piece in self._any_of(shape, branches)]
        return [_checking(shape, owner) for shape in shapes]

    def _place_witnesses(self, shape: Shape) -> list[Shape]:
        """Tries each declared property as each witness, which leaves the witnesses that are undeclared members."""
        if not isinstance(shape, ObjectShape) or not shape.witnesses:
            return [shape]
        mentioned = [name for witness in shape.witnesses for name in witness.other_than]
        stray = [name for name in mentioned if name not in shape.properties and name not in shape.required]
        properties = shape.properties | {
            name: ANYTHING for name in named_keys(shape) + stray if name not in shape.properties
        }
        shapes: list[Shape] = [replace(shape, properties=properties, witnesses=(), stray=(*shape.stray, *stray))]
        for witness in shape.witnesses:
            shapes = expand(shapes, lambda placed: self._place_witness(placed, witness))  # noqa: B023
        return shapes

    def _place_witness(self, shape: Shape, witness: KeyClass) -> list[Shape]:
        assert isinstance(shape, ObjectShape)
        names = [name for name in shape.properties if holds_key(witness, name)]
        self.spend(_STEP * len(names))
        options = [meet(shape, ObjectShape({name: witness.value}, (name,)), self) for name in names]
        if shape in options:
            return [shape]
        if not is_closed(shape):
            options.append(meet(shape, ObjectShape({}, witnesses=(witness._replace(other_than=()),)), self))
        return self.viable([option for option in options if option is not None])

    def viable(self, shapes: list[Shape]) -> list[Shape]:
        """Drops shapes that are empty, as far as a short look at what they require can tell."""
        return [shape for shape in shapes if self._is_viable(shape)]

    def _is_viable(self, shape: Shape) -> bool:
        if isinstance(shape, ObjectShape):
            self.spend(len(shape.required))
            for name in shape.required:
                if not self._may_hold(self.value_for(shape, name)):
                    return False
            if shape.witnesses and is_closed(shape):
                names = [name for name in shape.properties if self.value_for(shape, name) is not IMPOSSIBLE]
                return all(any(holds_key(witness, name) for name in names) for witness in shape.witnesses)
            return len(shape.required) <= shape.high
        if isinstance(shape, StringShape):
            self.spend(_AUTOMATON * max(len(shape.patterns) + len(shape.formats) - 1, 0))
            return has_string(shape)
        if isinstance(shape, ArrayShape):
            needed = [shape.item(index) for index in range(min(shape.low, len(shape.prefix) + 1))]
            if shape.rest is not None and not shape.prefix:
                needed += [self.both(shape.rest, count.matching) for count in shape.counts if count.low]
            return all(map(self._may_hold, needed))
        if isinstance(shape, NumberShape):
            if shape.values is None and (shape.step or shape.non_steps or shape.excluded):
                self.spend(_AUTOMATON * (1 + len(shape.non_steps)) + remainders(shape))
            return has_number(shape)
        return True

    def _may_hold(self, node: Subschema) -> bool:
        if node.plain or not node.kinds:
            return node.plain
        if node in self._may_hold_values:
            return self._may_hold_values[node]
        shapes = self._look_ahead(node)
        if shapes is None:
            return True
        self._open.append(node)
        try:
            return self._may_hold_values.setdefault(node, any(map(self._is_viable, shapes)))
        finally:
            self._open.pop()

    def _look_ahead(self, node: Subschema) -> list[Shape] | None:
        return None if len(self._open) > _DEEPEST_LOOK_AHEAD or node in self._open else self.shapes(node)

    def _look_ahead_at_property(self, shape: ObjectShape, name: str) -> list[Shape] | None:
        return self._look_ahead(self.value_for(shape, name))


def expand(shapes: list[Shape], step: Callable[[Shape], list[Shape]]) -> list[Shape]:
    """Replaces each shape by its pieces, unless that multiplies objects or arrays past the bound."""
    if len(shapes) == 1:
        return step(shapes[0])
    pieces: list[Shape] = []
    for shape in shapes:
        pieces += step(shape)
        if len(pieces) > len(shapes) + MOST_NEW_SHAPES and shape.kind >= ARRAY:
            raise TooManyShapes
    return _distinct(pieces)


def named_keys(shape: ObjectShape) -> list[str]:
    """Every key that the shape singles out. Its rules treat all other keys by their patterns alone."""
    names = [*shape.properties, *shape.required]
    for rule in shape.rules:
        if rule.other_than is not shape.properties:
            names += rule.other_than
    for pair in shape.needs:
        names += pair
    return names if len(names) == len(shape.properties) else list(dict.fromkeys(names))


def is_closed(shape: ObjectShape) -> bool:
    """Whether a rule forbids every key that it does not name."""
    for rule in shape.rules:  # noqa: SIM110 (a generator costs more than the loop)
        if rule.value is IMPOSSIBLE and rule.pattern is None and not rule.unmatched:
            return True
    return False


def _is_better_split_by(then: Subschema, test: Subschema) -> bool:
    """Many dependencies that each limit one tag have few cases by the tag, and very many by which keys are present."""
    if then.composite or test.composite or then.object is None or test.object is None or test.object.properties:
        return False
    return len(then.object.properties) == 1 and then.object == ObjectShape(then.object.properties)


def _checking(shape: Shape, node: Subschema) -> Shape:
    assert isinstance(shape, (ArrayShape, ObjectShape))
    return shape if node in shape.checks else replace(shape, checks=(*shape.checks, node))


def _distinct(shapes: list[Shape]) -> list[Shape]:
    if len(shapes) < 2:
        return shapes
    if shapes[0].kind < ARRAY:
        return list(dict.fromkeys(shapes))
    return shapes if len(shapes) > _FEW else [shape for i, shape in enumerate(shapes) if shape not in shapes[:i]]
