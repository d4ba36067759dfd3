"""Quick tests that spare most real subschemas from being normalised."""

import cython

from structgen.frontends.json_schema.shapes import (
    ANYTHING,
    ARRAY,
    CONSTANTS,
    EVERY_KIND,
    NUMBER,
    OBJECT,
    STRING,
    UNBOUNDED,
    ArrayShape,
    NumberShape,
    ObjectShape,
    StringShape,
    Subschema,
)


@cython.cfunc
def is_plain(node: Subschema) -> cython.bint:
    """True only if some value surely satisfies the subschema, given which of its children are plain."""
    kinds = node.kinds
    if node.composite:
        return is_wrapper(node) and _is_plain_wrapper(node)
    if kinds & CONSTANTS:
        return True
    if kinds & OBJECT and (node.object is None or _is_plain_object(node.object)):
        return True
    if kinds & STRING and (node.string is None or _is_plain_string(node.string)):
        return True
    if kinds & ARRAY and (node.array is None or _is_plain_array(node.array)):
        return True
    return bool(kinds & NUMBER) and (node.number is None or _is_plain_number(node.number))


@cython.cfunc
def is_simple(node: Subschema) -> cython.bint:
    """Whether a subschema can be lowered without the algebra."""
    if node.composite:
        return False
    kinds, members, items = node.kinds, node.object, node.array
    if members is not None and kinds & OBJECT and not (_has_evident_members(members) and _is_plain_object(members)):
        return False
    if items is not None and kinds & ARRAY:
        is_uniform = not (items.prefix or items.counts or items.unique)
        return is_uniform and (items.rest is None or _is_evident(items.rest)) and _is_plain_array(items)
    return True


@cython.cfunc
def _has_evident_members(shape: ObjectShape) -> cython.bint:
    if not shape.is_simple or (shape.rules and not _is_evident(shape.rules[0].value)):
        return False
    for value in shape.properties.values():  # noqa: SIM110
        if not _is_evident(value):
            return False
    return True


@cython.cfunc
def _is_evident(node: Subschema) -> cython.bint:
    return node.plain or not node.kinds


@cython.cfunc
def is_wrapper(node: Subschema) -> cython.bint:
    """Whether the subschema is one reference, anyOf, oneOf or part of an allOf, and nothing else."""
    if node.kinds != EVERY_KIND or node.object or node.array or node.string or node.number:
        return False
    if node.negated or node.conditions or node.unevaluated_items or node.unevaluated_properties:
        return False
    return len(node.all_of) + bool(node.any_of) + bool(node.one_of) == 1


@cython.cfunc
def _is_plain_wrapper(node: Subschema) -> cython.bint:
    taken = 0
    branch: Subschema
    for branch in node.one_of:
        if branch.kinds & taken:
            return False
        taken |= branch.kinds
    return any([branch.plain for branch in node.all_of or node.any_of or node.one_of])  # noqa: C419


@cython.cfunc
def _is_plain_object(shape: ObjectShape) -> cython.bint:
    if shape.low > len(shape.required) or shape.high < len(shape.required):
        return False
    if not shape.required:
        return True
    if shape.needs or shape.names is not ANYTHING or (shape.rules and shape.rules[0].pattern is not None):
        return False
    undeclared = shape.rules[0].value if shape.rules else ANYTHING
    name: str
    for name in shape.required:
        value: Subschema = shape.properties.get(name, undeclared)
        if not (name.isascii() and value.plain):
            return False
    return True


@cython.cfunc
def _is_plain_string(shape: StringShape) -> cython.bint:
    if shape.values is not None:
        return shape.values[0].isascii()
    if shape.formats:
        return not shape.patterns and shape.low == 0 and shape.high == UNBOUNDED
    return not shape.patterns and shape.low <= shape.high


@cython.cfunc
def _is_plain_array(shape: ArrayShape) -> cython.bint:
    if shape.counts or shape.low > shape.high or (shape.unique and shape.low > 1):
        return False
    return shape.low == 0 or (not shape.prefix and (shape.rest is None or shape.rest.plain))


@cython.cfunc
def _is_plain_number(shape: NumberShape) -> cython.bint:
    return bool(shape.step is None and shape.low < 1e15 and shape.high > -1e15 and shape.low + 2 <= shape.high)
