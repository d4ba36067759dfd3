"""The intersection of two shapes of one kind. None stands for one that is plainly empty."""

import math
from fractions import Fraction
from typing import Any, TypeVar

from structgen.frontends.json_schema.combining import Combiner
from structgen.frontends.json_schema.shapes import (
    ANYTHING,
    UNCONSTRAINED,
    ArrayShape,
    NumberShape,
    ObjectShape,
    Shape,
    StringShape,
)

T = TypeVar("T")


def meet(left: Shape, right: Any, combiner: Combiner) -> Shape | None:
    if left is UNCONSTRAINED[left.kind]:
        return right  # type: ignore[no-any-return]
    # An array or object that gains nothing stays the same one, by which later results are remembered.
    if isinstance(left, ObjectShape):
        members = _meet_objects(left, right, combiner)
        return left if members == left and (members.declares, members.stray) == (left.declares, left.stray) else members
    if isinstance(left, StringShape):
        return _meet_strings(left, right)
    if isinstance(left, ArrayShape):
        items = _meet_arrays(left, right, combiner)
        return left if items == left else items
    return _meet_numbers(left, right) if isinstance(left, NumberShape) else left


def common_multiple(left: Fraction, right: Fraction) -> Fraction:
    return Fraction(math.lcm(left.numerator, right.numerator), math.gcd(left.denominator, right.denominator))


def _joined(left: tuple[T, ...], right: tuple[T, ...]) -> tuple[T, ...]:
    if not left or not right:
        return left or right
    return left + tuple([item for item in right if item not in left])


def _shared(left: tuple[T, ...] | None, right: tuple[T, ...] | None) -> tuple[T, ...] | None:
    if left is None or right is None:
        return right if left is None else left
    allowed = set(right)
    return tuple([value for value in left if value in allowed])


def _meet_numbers(left: NumberShape, right: NumberShape) -> NumberShape | None:
    low, low_open = max((left.low, left.low_open), (right.low, right.low_open))
    high, high_closed = min((left.high, not left.high_open), (right.high, not right.high_open))
    values = _shared(left.values, right.values)
    if low > high or values == ():
        return None
    return NumberShape(
        left.integer or right.integer,
        left.bare or right.bare,
        low,
        low_open,
        high,
        not high_closed,
        common_multiple(left.step, right.step) if left.step and right.step else left.step or right.step,
        _joined(left.non_steps, right.non_steps),
        values,
        left.excluded | right.excluded,
    )


def _meet_strings(left: StringShape, right: StringShape) -> StringShape | None:
    low, high = max(left.low, right.low), min(left.high, right.high)
    values = _shared(left.values, right.values)
    if low > high or values == ():
        return None
    return StringShape(
        low,
        high,
        _joined(left.patterns, right.patterns),
        _joined(left.formats, right.formats),
        values,
        left.excluded | right.excluded,
        left.verbatim or right.verbatim,
    )


def _meet_arrays(left: ArrayShape, right: ArrayShape, combiner: Combiner) -> ArrayShape | None:
    low, high = max(left.low, right.low), min(left.high, right.high)
    if low > high:
        return None
    length = max(len(left.prefix), len(right.prefix))
    rest = combiner.both(left.item(length), right.item(length))
    return ArrayShape(
        tuple([combiner.both(left.item(index), right.item(index)) for index in range(length)]),
        None if rest is ANYTHING else rest,
        low,
        high,
        _joined(left.counts, right.counts),
        left.unique or right.unique,
        _joined(left.checks, right.checks),
    )


def _meet_objects(left: ObjectShape, right: ObjectShape, combiner: Combiner) -> ObjectShape | None:
    low, high = max(left.low, right.low), min(left.high, right.high)
    if low > high:
        return None
    properties = left.properties
    if right.properties:
        properties = dict(properties)
        for name, value in right.properties.items():
            properties[name] = combiner.both(properties[name], value) if name in properties else value
    return ObjectShape(
        properties,
        tuple(dict.fromkeys(left.required + right.required)) if right.required else left.required,
        _joined(left.rules, right.rules),
        left.declares or right.declares,
        low,
        high,
        combiner.both(left.names, right.names),
        _joined(left.needs, right.needs),
        _joined(left.witnesses, right.witnesses),
        _joined(left.checks, right.checks),
        _still_stray(left, right) + _still_stray(right, left) if left.stray or right.stray else (),
    )


def _still_stray(shape: ObjectShape, other: ObjectShape) -> tuple[str, ...]:
    return tuple(
        [
            name
            for name in shape.stray
            if name in other.stray or not (name in other.properties or name in other.required)
        ]
    )
