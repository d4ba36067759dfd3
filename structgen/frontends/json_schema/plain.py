"""A quick test that most real subschemas are satisfiable, which spares them from being normalised early."""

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


def is_plain(node: Subschema) -> bool:
    """True only if some value surely satisfies the subschema, given which of its children are plain."""
    kinds = node.kinds
    if node.composite:
        return _is_plain_wrapper(node)
    if kinds & CONSTANTS:
        return True
    if kinds & OBJECT and (node.object is None or _is_plain_object(node.object)):
        return True
    if kinds & STRING and (node.string is None or _is_plain_string(node.string)):
        return True
    if kinds & ARRAY and (node.array is None or _is_plain_array(node.array)):
        return True
    return bool(kinds & NUMBER) and (node.number is None or _is_plain_number(node.number))


def _is_plain_wrapper(node: Subschema) -> bool:
    if node.kinds != EVERY_KIND or node.object or node.array or node.string or node.number:
        return False
    if node.negated or node.conditions or node.unevaluated_items or node.unevaluated_properties:
        return False
    if len(node.all_of) + bool(node.any_of) + bool(node.one_of) != 1:
        return False
    taken = 0
    for branch in node.one_of:
        if branch.kinds & taken:
            return False
        taken |= branch.kinds
    return any([branch.plain for branch in node.all_of or node.any_of or node.one_of])  # noqa: C419


def _is_plain_object(shape: ObjectShape) -> bool:
    if shape.low > len(shape.required) or shape.high < len(shape.required):
        return False
    if not shape.required:
        return True
    if shape.needs or shape.names is not ANYTHING or (shape.rules and shape.rules[0].pattern is not None):
        return False
    undeclared = shape.rules[0].value if shape.rules else ANYTHING
    for name in shape.required:  # noqa: SIM110 (a generator costs more than the loop)
        if not (name.isascii() and shape.properties.get(name, undeclared).plain):
            return False
    return True


def _is_plain_string(shape: StringShape) -> bool:
    if shape.values is not None:
        return shape.values[0].isascii()
    if shape.formats:
        return not shape.patterns and shape.low == 0 and shape.high == UNBOUNDED
    return not shape.patterns and shape.low <= shape.high


def _is_plain_array(shape: ArrayShape) -> bool:
    if shape.counts or shape.low > shape.high or (shape.unique and shape.low > 1):
        return False
    return shape.low == 0 or (not shape.prefix and (shape.rest is None or shape.rest.plain))


def _is_plain_number(shape: NumberShape) -> bool:
    return bool(shape.step is None and shape.low < 1e15 and shape.high > -1e15 and shape.low + 2 <= shape.high)
