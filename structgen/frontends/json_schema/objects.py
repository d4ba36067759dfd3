"""Object shapes as unordered members."""

from __future__ import annotations

import json
from functools import partial
from typing import TYPE_CHECKING

from structgen.automata import any_of, quoted
from structgen.frontends.json_schema.keys import named_keys, required_names
from structgen.frontends.json_schema.members import (
    Cell,
    covers,
    has_enough_keys,
    other_cells,
    usable_members,
)
from structgen.frontends.json_schema.normal_form import Normaliser
from structgen.frontends.json_schema.satisfiability import Satisfiability
from structgen.frontends.json_schema.shapes import (
    ANYTHING,
    ARRAY,
    UNBOUNDED,
    ObjectShape,
    Shape,
    StringShape,
    Subschema,
)
from structgen.frontends.json_schema.spelling import spelt
from structgen.frontends.json_schema.strings import needs_check
from structgen.frontends.json_schema.validation import holds_key, is_valid
from structgen.ir import Extra, Member, Members, Node, checked, choice, sequence

if TYPE_CHECKING:
    from structgen.frontends.json_schema.lowering import Lowering


def lower_object(lowering: Lowering, shape: ObjectShape, name: str) -> Node:
    """The node for a shape that has a value."""
    style = lowering.style
    node = sequence(style.open_object, _members(lowering, shape, name), style.close_object)
    if (shape.names is not ANYTHING or shape.witnesses) and _has_unmasked_names(lowering, shape):
        return checked(node, partial(_has_valid_names, shape))
    return node


def _members(lowering: Lowering, shape: ObjectShape, name: str) -> Node:
    style, algebra, satisfiable = lowering.style, lowering.algebra, lowering.satisfiability.holds
    values = usable_members(algebra, shape, satisfiable)
    cells = other_cells(algebra, shape, satisfiable, not style.undeclared_keys)
    if shape.declares and not style.undeclared_keys:
        values, cells = _declared_only(algebra, shape, values, cells)
    if shape.low:  # a completion makes up the count from the first class, which must not lead back here
        cells = sorted(cells, key=lambda cell: not _is_grounded(algebra, cell.value))
    required = set(required_names(shape))
    needs = _needed_places(shape, values) if shape.needs else {}
    members = [
        Member(spelt(key, style.generation), lowering.member_value(value, key), key in required, needs.get(key, ()))
        for key, value in values.items()
    ]
    extras = []
    if cells:
        named = any_of(named_keys(shape))
        for cell in cells:
            keys = quoted(cell.keys, excluded=named, all_escapes=not style.generation)
            extras.append((keys, lowering.member_value(cell.value, f"{name}-value")))
    high = None if shape.high == UNBOUNDED else shape.high
    options = []
    for cover in covers(shape, cells):
        others = [Extra(keys, value, index in cover) for index, (keys, value) in enumerate(extras)]
        options.append(Members(members, others, style.quote, style.comma_quote, shape.low, high, style.key_order))
    return options[0] if len(options) == 1 else choice(*options)


def _needed_places(shape: ObjectShape, values: dict[str, Subschema]) -> dict[str, list[int]]:
    places = {key: index for index, key in enumerate(values)}
    needs: dict[str, list[int]] = {}
    for key, needed in shape.needs:
        if key in places:
            needs.setdefault(key, []).append(places[needed])
    return needs


def _declared_only(
    algebra: Normaliser, shape: ObjectShape, values: dict[str, Subschema], cells: list[Cell]
) -> tuple[dict[str, Subschema], list[Cell]]:
    """Leaves out the keys that the schema merely tolerates, unless minProperties needs them."""
    unwanted = set(shape.stray).difference(shape.required, *shape.needs)
    declared = {key: value for key, value in values.items() if key not in unwanted} if unwanted else values
    asked_for = [cell for cell in cells if cell.is_asked_for]
    if shape.low > len(shape.required):
        sure = sum(_is_grounded(algebra, value) for value in declared.values())
        if not has_enough_keys(shape, sure, [cell for cell in asked_for if _is_grounded(algebra, cell.value)]):
            return values, cells
    return declared, asked_for


def without_stray_keys(shapes: list[Shape], satisfiability: Satisfiability) -> list[Shape]:
    """Leaves out objects that escape a negation only through an undeclared key, if some other object will do."""
    algebra = satisfiability.algebra
    kept = [shape for shape in shapes if not _needs_stray_key(shape)]
    for shape in kept if len(kept) < len(shapes) else ():
        if isinstance(shape, ObjectShape) and not shape.low and satisfiability.has_value(shape):
            needed = [algebra.value_for(shape, name) for name in required_names(shape)]
            if all(_is_grounded(algebra, value) for value in needed):
                return kept
    return shapes


def _is_grounded(algebra: Normaliser, node: Subschema) -> bool:
    """Whether a satisfiable subschema surely stays so without undeclared keys, which may be what ends a recursion."""
    return node.plain or all(shape.kind < ARRAY for shape in algebra.shapes(node))


def _needs_stray_key(shape: Shape) -> bool:
    if not isinstance(shape, ObjectShape) or not shape.declares or any(rule.value.kinds for rule in shape.rules):
        return False
    return bool(shape.witnesses) or any(name in shape.required for name in shape.stray)


def _has_unmasked_names(lowering: Lowering, shape: ObjectShape) -> bool:
    schemas = [shape.names, *[witness.name for witness in shape.witnesses]]
    shapes = [part for schema in schemas for part in lowering.algebra.shapes(schema)]
    return any(isinstance(part, StringShape) and needs_check(part) for part in shapes)


def _has_valid_names(shape: ObjectShape, spelling: str) -> bool:
    names = json.loads(spelling)
    return all(is_valid(shape.names, name) for name in names) and all(
        any(holds_key(witness, name) for name in names) for witness in shape.witnesses
    )
