"""The complement of a subschema's own keywords: one shape for each way to break them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from structgen.frontends.json_schema.combining import Combiner
from structgen.frontends.json_schema.shapes import (
    ANYTHING,
    ARRAY,
    IMPOSSIBLE,
    UNBOUNDED,
    ArrayShape,
    Count,
    KeyClass,
    NumberShape,
    ObjectShape,
    Shape,
    StringShape,
    derived,
)

REPEATS_AN_ITEM = derived(negated=derived(kinds=ARRAY, array=ArrayShape(unique=True)))


def violations(shape: Shape, combiner: Combiner) -> Iterator[Shape]:
    if isinstance(shape, ObjectShape):
        yield from _of_object(shape, combiner)
    elif isinstance(shape, ArrayShape):
        yield from _of_array(shape, combiner)
    elif isinstance(shape, StringShape):
        yield from _of_string(shape)
    elif isinstance(shape, NumberShape):
        yield from _of_number(shape)


def _of_number(shape: NumberShape) -> Iterator[NumberShape]:
    if shape.low != -math.inf:
        yield NumberShape(high=shape.low, high_open=not shape.low_open)
    if shape.high != math.inf:
        yield NumberShape(low=shape.high, low_open=not shape.high_open)
    if shape.integer:
        yield NumberShape(non_steps=(Fraction(1),))
    if shape.step is not None:
        yield NumberShape(non_steps=(shape.step,))
    if shape.values is not None:
        yield NumberShape(excluded=frozenset(shape.values))


def _of_string(shape: StringShape) -> Iterator[StringShape]:
    if shape.low:
        yield StringShape(high=shape.low - 1)
    if shape.high < UNBOUNDED:
        yield StringShape(low=shape.high + 1)
    for pattern, wanted in shape.patterns:
        yield StringShape(patterns=((pattern, not wanted),))
    for name, wanted in shape.formats:
        yield StringShape(formats=((name, not wanted),))
    if shape.values is not None:
        yield StringShape(excluded=frozenset(shape.values))


def _of_array(shape: ArrayShape, combiner: Combiner) -> Iterator[ArrayShape]:
    if shape.low:
        yield ArrayShape(high=shape.low - 1)
    if shape.high < UNBOUNDED:
        yield ArrayShape(low=shape.high + 1)
    for index, item in enumerate(shape.prefix):
        if item is not ANYTHING:
            yield ArrayShape((*[ANYTHING] * index, combiner.negation(item)), low=index + 1)
    if shape.rest is IMPOSSIBLE:
        yield ArrayShape(low=len(shape.prefix) + 1)
    elif shape.rest is not None and shape.rest is not ANYTHING:
        yield ArrayShape(counts=(Count(len(shape.prefix), combiner.negation(shape.rest), 1, UNBOUNDED),))
    for count in shape.counts:
        if count.low == 1:
            yield ArrayShape((ANYTHING,) * count.start, combiner.negation(count.matching))
        elif count.low:
            yield ArrayShape(counts=(Count(count.start, count.matching, 0, count.low - 1),))
        if count.high < UNBOUNDED:
            yield ArrayShape(counts=(Count(count.start, count.matching, count.high + 1, UNBOUNDED),))
    if shape.unique:
        yield ArrayShape(low=2, checks=(REPEATS_AN_ITEM,))


def _of_object(shape: ObjectShape, combiner: Combiner) -> Iterator[ObjectShape]:
    for name in shape.required:
        yield ObjectShape({name: IMPOSSIBLE})
    for name, value in shape.properties.items():
        if value is not ANYTHING:
            yield ObjectShape({name: combiner.negation(value)}, (name,), stray=(name,))
    for rule in shape.rules:
        if rule.value is not ANYTHING:
            yield ObjectShape({}, witnesses=(replace(rule, value=combiner.negation(rule.value)),))
    if shape.names is not ANYTHING:
        yield ObjectShape({}, witnesses=(KeyClass(ANYTHING, name=combiner.negation(shape.names)),))
    if shape.low:
        yield ObjectShape({}, high=shape.low - 1)
    if shape.high < UNBOUNDED:
        yield ObjectShape({}, low=shape.high + 1)
    for name, needed in shape.needs:
        yield ObjectShape({needed: IMPOSSIBLE}, (name,))
