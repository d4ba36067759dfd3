"""Turns a subschema into a union of shapes, one level of the value at a time.

`refine` keeps the part of a shape that satisfies a subschema and `exclude` the part that does not. Every applicator
is a few lines on top of those two. Items and properties stay subschemas until something needs their shapes.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from structgen.frontends.json_schema.combining import Combiner
from structgen.frontends.json_schema.intersection import meet
from structgen.frontends.json_schema.keys import is_closed, named_keys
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
    Condition,
    KeyClass,
    NumberShape,
    ObjectShape,
    Shape,
    StringShape,
    Subschema,
    TooManyShapes,
    derived,
)
from structgen.frontends.json_schema.strings import has_string
from structgen.frontends.json_schema.unevaluated import apply_unevaluated
from structgen.frontends.json_schema.validation import holds_key
from structgen.frontends.json_schema.violations import violations
from structgen.frontends.json_schema.work import TooMuchWork, Work

Step = Callable[[Shape], list[Shape]]

MOST_NEW_SHAPES = 200
"""A keyword that would multiply the shapes of an object or array by more than this is checked on closing."""
_FEW_NEW_SHAPES = 8
"""The same where another keyword is checked on closing: many shapes would slow every mask, and still not be exact."""
_DEEPEST_LOOK_AHEAD = 8
_FEW = 32
_STEP = 4
"""What one operation on a shape costs, in the budget's elementary steps."""
_AUTOMATON = 100
"""The same for intersecting with one more automaton."""


class Normaliser(Combiner):
    def __init__(self) -> None:
        super().__init__()
        self._known: dict[Subschema, list[Shape]] = {}
        self._open: list[Subschema] = []
        self._parts: dict[tuple[object, Subschema, bool], tuple[Shape, list[Shape]]] = {}
        """Within one normalisation, the results of `refine` and `exclude`: nested unions ask for them repeatedly."""
        self._may_hold_values: dict[Subschema, bool] = {}
        self.work = Work()

    def shapes(self, node: Subschema) -> list[Shape]:
        """Shapes whose union is the subschema. Some may be empty; an object's witnesses are undeclared members."""
        if not node.composite:
            return node.own_shapes()
        shapes = self._known.get(node)
        if shapes is None:
            if not self._open:
                self.work.begin_normalisation()
            self._open.append(node)
            try:
                shapes = self._known[node] = self._normalise(node)
            finally:
                self._open.pop()
                if not self._open:
                    self._parts.clear()
        return shapes

    def _normalise(self, node: Subschema) -> list[Shape]:
        # A long series of conditions adds one part at a time to a tag.
        earlier, added = self.halves.get(node, (node, node))
        if earlier in self._known and all(shape.kind < ARRAY for shape in self._known[earlier]):
            return list(dict.fromkeys([piece for shape in self._known[earlier] for piece in self.refine(shape, added)]))
        shapes: list[Shape] = []
        for kind, everything in UNCONSTRAINED.items():
            if kind & node.kinds:
                found = self.refine(everything, node)
                if kind == OBJECT:
                    found = self._apply(found, [(self._place_witnesses, node)])
                shapes += _distinct(found)
        return shapes

    def refine(self, shape: Shape, node: Subschema) -> list[Shape]:
        """The part of the shape that satisfies the subschema."""
        kind = shape.kind
        if not node.kinds & kind:
            return []
        self.work.spend(_STEP)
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
        parts = self._parts[key][1]
        self.work.spend(len(parts) // _STEP)
        return list(parts)

    def _refine_by_applicators(self, start: Shape, node: Subschema) -> list[Shape]:
        shapes, parts = [start], iter(node.all_of)
        while len(shapes) == 1 and (part := next(parts, None)) is not None:
            shapes = self.refine(shapes[0], part)
        steps: list[tuple[Step, Subschema]] = [(partial(self.within, node=part), part) for part in parts]
        if node.any_of:
            steps.append((partial(self._any_of, branches=node.any_of), node))
        if node.one_of:
            steps.append((partial(self._one_of, branches=node.one_of), node))
        for condition in node.conditions:
            if condition.then is not ANYTHING or condition.otherwise is not ANYTHING:
                steps.append((partial(self._branch, condition=condition), node))
        if node.negated is not None:
            steps.append((partial(self.exclude, node=node.negated), node))
        if node.unevaluated_items or node.unevaluated_properties:
            steps.append((partial(apply_unevaluated, self, node=node, holds=True), node))
        return self._apply(shapes, steps) if shapes and steps else shapes

    def within(self, shape: Shape, node: Subschema) -> list[Shape]:
        """`refine`, less the pieces that are plainly empty."""
        return self.viable(self.refine(shape, node))

    def exclude(self, shape: Shape, node: Subschema) -> list[Shape]:
        """The part of the shape that does not satisfy the subschema. May raise `TooManyShapes`."""
        inside = self.within(shape, node)
        # A string that only one regex dialect matches is neither inside a pattern nor outside it.
        if not inside and not (shape.kind & node.kinds == STRING and node.string and node.string.patterns):
            return [shape]
        if shape in inside:
            return []
        own = node.shape(shape.kind)
        pieces: list[Shape] = []
        for violation in () if own is None else violations(own, self):
            self.work.spend(_STEP + _size(shape) // _STEP + _size(violation))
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
                pieces += expand(inside, partial(self._any_of, branches=later))
        for test, then, otherwise in node.conditions:
            pieces += self._branch(shape, Condition(test, self.negation(then), self.negation(otherwise)))
        if node.negated is not None:
            pieces += self.within(shape, node.negated)
        if node.unevaluated_items or node.unevaluated_properties:
            pieces += apply_unevaluated(self, shape, node, False)
        return pieces

    def _exclude_all(self, shapes: list[Shape], nodes: tuple[Subschema, ...]) -> list[Shape]:
        for node in nodes:
            shapes = expand(shapes, partial(self.exclude, node=node))
        return shapes

    def _any_of(self, shape: Shape, branches: tuple[Subschema, ...]) -> list[Shape]:
        pieces: list[Shape] = []
        for branch in branches:
            pieces += self.refine(shape, branch)
        return [shape] if shape in pieces else self.viable(_distinct(pieces))

    def _one_of(self, shape: Shape, branches: tuple[Subschema, ...]) -> list[Shape]:
        pieces: list[Shape] = []
        for inside, rivals in self._rivalries(shape, branches):
            pieces += self._exclude_all(inside, tuple([branches[rival] for rival in rivals]))
            if len(pieces) > MOST_NEW_SHAPES + 4 * len(branches) and shape.kind >= ARRAY:
                raise TooManyShapes
        return pieces

    def _rivalries(self, shape: Shape, branches: tuple[Subschema, ...]) -> list[tuple[list[Shape], list[int]]]:
        """For each branch, the part of the shape within it, and the other branches that may overlap that part."""
        inside = [self.within(shape, branch) for branch in branches]
        return list(zip(inside, find_rivals(inside, self._look_ahead_at_property), strict=True))

    def _branch(self, shape: Shape, condition: Condition) -> list[Shape]:
        test, then, otherwise = condition
        passing = self.within(shape, test)
        if not passing:
            return self.within(shape, otherwise)
        if otherwise is ANYTHING and _is_better_split_by(then, test):
            failing = expand(self.exclude(shape, then), lambda piece: self.exclude(piece, test))
            return [shape] if shape in failing else self.within(shape, then) + failing
        pieces = expand(passing, lambda piece: self.refine(piece, then))
        if otherwise is not IMPOSSIBLE:
            pieces += expand(self.exclude(shape, test), lambda piece: self.refine(piece, otherwise))
        return self.viable(pieces)

    def _apply(self, start: list[Shape], steps: list[tuple[Step, Subschema]]) -> list[Shape]:
        """Each step enforces some of its subschema. Where one cannot be taken, all of that is checked on closing."""
        shapes: list[Shape] | None = start
        for step, _ in steps:
            shapes = self._attempt(shapes, step, MOST_NEW_SHAPES) if shapes else shapes
        if shapes is not None:
            return shapes
        shapes, unmasked = start, []
        for step, owner in steps:
            pieces = self._attempt(shapes, step, _FEW_NEW_SHAPES) if len(steps) > 1 else None
            if pieces is None:
                unmasked.append(owner)
                if branches := owner.one_of or owner.any_of:  # the masks can still hold the value to some branch
                    pieces = self._in_some_branch(shapes, branches)
            shapes = shapes if pieces is None else pieces
        return leave_to_closing(shapes, unmasked)

    def _attempt(self, shapes: list[Shape], step: Step, most_new: int) -> list[Shape] | None:
        is_outermost = self.work.allowed is None and bool(shapes) and shapes[0].kind >= ARRAY
        if is_outermost and not self.work.begin_keyword():
            return None
        try:
            return expand(shapes, step, most_new)
        except TooManyShapes:
            return None
        except TooMuchWork:
            if is_outermost:
                return None
            raise
        finally:
            if is_outermost:
                self.work.allowed = None

    def _in_some_branch(self, shapes: list[Shape], branches: tuple[Subschema, ...]) -> list[Shape] | None:
        if len(shapes) == 1 or len(shapes) * len(branches) <= _FEW:
            return self._attempt(shapes, partial(self._any_of, branches=branches), _FEW)
        return None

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
            shapes = expand(shapes, partial(self._place_witness, witness=witness))
        return shapes

    def _place_witness(self, shape: Shape, witness: KeyClass) -> list[Shape]:
        assert isinstance(shape, ObjectShape)
        names = [name for name in shape.properties if holds_key(witness, name)]
        self.work.spend(_STEP * len(names))
        options = [meet(shape, ObjectShape({name: witness.value}, (name,)), self) for name in names]
        if shape in options:
            return [shape]
        if not is_closed(shape):
            options.append(meet(shape, ObjectShape({}, witnesses=(replace(witness, other_than=()),)), self))
        return self.viable([option for option in options if option is not None])

    def viable(self, shapes: list[Shape]) -> list[Shape]:
        """Drops shapes that are empty, as far as a short look at what they require can tell."""
        return [shape for shape in shapes if self._is_viable(shape)]

    def _is_viable(self, shape: Shape) -> bool:
        if isinstance(shape, ObjectShape):
            self.work.spend(len(shape.required))
            for name in shape.required:
                if not self._may_hold(self.value_for(shape, name)):
                    return False
            if shape.witnesses and is_closed(shape):
                names = [name for name in shape.properties if self.value_for(shape, name) is not IMPOSSIBLE]
                return all(any(holds_key(witness, name) for name in names) for witness in shape.witnesses)
            return len(shape.required) <= shape.high
        if isinstance(shape, StringShape):
            self.work.spend(_AUTOMATON * max(len(shape.patterns) + len(shape.formats) - 1, 0))
            return has_string(shape)
        if isinstance(shape, ArrayShape):
            needed = [shape.item(index) for index in range(min(shape.low, len(shape.prefix) + 1))]
            if shape.rest is not None and not shape.prefix:
                needed += [self.both(shape.rest, count.matching) for count in shape.counts if count.low]
            return all(map(self._may_hold, needed))
        if isinstance(shape, NumberShape):
            if shape.values is None and (shape.step or shape.non_steps or shape.excluded):
                self.work.spend(_AUTOMATON * (1 + len(shape.non_steps)) + remainders(shape))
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


def expand(shapes: list[Shape], step: Step, most_new: int = MOST_NEW_SHAPES) -> list[Shape]:
    """Replaces each shape by its pieces, unless that multiplies objects or arrays past the bound."""
    if len(shapes) == 1:
        return step(shapes[0])
    pieces: list[Shape] = []
    for shape in shapes:
        pieces += step(shape)
        if len(pieces) > len(shapes) + most_new and shape.kind >= ARRAY:
            raise TooManyShapes
    return _distinct(pieces)


def _is_better_split_by(then: Subschema, test: Subschema) -> bool:
    """Many dependencies that each limit one tag have few cases by the tag, and very many by which keys are present."""
    if then.composite or test.composite or then.object is None or test.object is None or test.object.properties:
        return False
    return len(then.object.properties) == 1 and then.object == ObjectShape(then.object.properties)


def leave_to_closing(shapes: list[Shape], checks: list[Subschema]) -> list[Shape]:
    """The keys that the checks name are declared, or else generation would close the object to what they ask for."""
    parts = derived(all_of=tuple(checks)).with_parts()
    names = {name: ANYTHING for part in parts if part.object is not None for name in named_keys(part.object)}
    checked: list[Shape] = []
    for shape in shapes:
        assert isinstance(shape, (ArrayShape, ObjectShape))
        if isinstance(shape, ObjectShape):
            shape = replace(shape, properties=shape.properties | names | shape.properties, is_simple=False)
        checked.append(replace(shape, checks=tuple(dict.fromkeys([*shape.checks, *checks]))))
    return checked


def _size(shape: Shape) -> int:
    if isinstance(shape, ObjectShape):
        return len(shape.properties) // _STEP
    return len(shape.prefix) if isinstance(shape, ArrayShape) else 0


def _distinct(shapes: list[Shape]) -> list[Shape]:
    if len(shapes) < 2:
        return shapes
    if shapes[0].kind < ARRAY:
        return list(dict.fromkeys(shapes))
    if len(shapes) > _FEW:
        return list({id(shape): shape for shape in shapes}.values())
    return [shape for index, shape in enumerate(shapes) if shape not in shapes[:index]]
