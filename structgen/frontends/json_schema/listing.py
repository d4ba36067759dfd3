"""Lists the values of a subschema that has only a few."""

import math
from collections.abc import Iterable
from itertools import product

from structgen.frontends.json_schema.keys import is_closed, named_keys
from structgen.frontends.json_schema.normal_form import Normaliser
from structgen.frontends.json_schema.numbers import few_numbers
from structgen.frontends.json_schema.shapes import (
    FALSE,
    NULL,
    STRING,
    TRUE,
    ArrayShape,
    ConstantShape,
    Json,
    NumberShape,
    ObjectShape,
    Shape,
    StringShape,
    Subschema,
)
from structgen.frontends.json_schema.strings import few_texts, listed_strings, needs_check, string_language
from structgen.frontends.json_schema.validation import identity, is_valid

CONSTANT_VALUES = {TRUE: True, FALSE: False, NULL: None}
_MOST_LISTED = 256
_DEEPEST = 6
_ABSENT = object()


def few_scalars(shapes: list[Shape], most: int = _MOST_LISTED) -> list[Json] | None:
    """Every value of the shapes, if all are scalars and those without an enum are few."""
    values: list[Json] = []
    for shape in shapes:
        found: list[Json] | None = None
        if isinstance(shape, ConstantShape):
            found = [CONSTANT_VALUES[shape.kind]]
        elif isinstance(shape, NumberShape):
            found = few_numbers(shape, most)
        elif isinstance(shape, StringShape) and shape.values is not None:
            found = listed_strings(shape)
        elif isinstance(shape, StringShape) and not needs_check(shape):
            found = few_texts(string_language(shape, False), most)
        if found is None:
            return None
        values += found
    return distinct_values(values)


def distinct_values(values: Iterable[Json]) -> list[Json]:
    return list({identity(value): value for value in values}.values())


def few_values(algebra: Normaliser, node: Subschema, most: int, depth: int = _DEEPEST) -> list[Json] | None:
    """Every value of the subschema, arrays and objects too, unless a shape may have more than `most`."""
    values: list[Json] = []
    for shape in algebra.shapes(node):
        algebra.work.check_time("listing the values of unique items")
        if isinstance(shape, ObjectShape):
            found = _objects(algebra, shape, most, depth - 1) if depth else None
        elif isinstance(shape, ArrayShape):
            found = _arrays(algebra, shape, most, depth - 1) if depth else None
        else:
            found = few_scalars([shape], most)
        if found is None:
            return None
        values += [value for value in found if not isinstance(value, (dict, list)) or is_valid(node, value)]
    return distinct_values(values)


def _objects(algebra: Normaliser, shape: ObjectShape, most: int, depth: int) -> list[Json] | None:
    """Every object of the shape, and perhaps others."""
    others: list[Json] | None = []
    if not is_closed(shape) and shape.high > len(shape.required):
        others = few_scalars([part for part in algebra.shapes(shape.names) if part.kind == STRING])
    if others is None:
        return None
    options: dict[str, list[Json]] = {}
    for name in dict.fromkeys([*named_keys(shape), *others]):
        values = few_values(algebra, algebra.value_for(shape, name), most, depth)
        if values is None:
            return None
        options[name] = values if name in shape.required else [_ABSENT, *values]
    if math.prod(map(len, options.values())) > most:
        return None
    picks = product(*options.values())
    return [{name: value for name, value in zip(options, pick, strict=True) if value is not _ABSENT} for pick in picks]


def _arrays(algebra: Normaliser, shape: ArrayShape, most: int, depth: int) -> list[Json] | None:
    """Every array of the shape, and perhaps others."""
    arrays: list[Json] = [[]]
    longest = arrays[:]
    for index in range(shape.high):
        items = few_values(algebra, shape.item(index), most, depth)
        if items is None or len(arrays) + len(longest) * len(items) > most or index > _MOST_LISTED:
            return None
        longest = [[*start, item] for start in longest for item in items]
        if shape.unique:
            longest = [array for array in longest if len(distinct_values(array)) == len(array)]
        if not longest:
            break
        arrays += longest
    return arrays
