"""Finds the keywords that are checked as their value closes. That takes normalising the whole schema."""

from collections.abc import Iterator

from structgen.frontends.json_schema import numbers, strings
from structgen.frontends.json_schema.keys import named_keys
from structgen.frontends.json_schema.keywords import APPLICATORS, KEYWORDS
from structgen.frontends.json_schema.normal_form import Normaliser
from structgen.frontends.json_schema.shapes import (
    ArrayShape,
    NumberShape,
    ObjectShape,
    Shape,
    StringShape,
    Subschema,
)
from structgen.frontends.json_schema.unseen import masks_every_repeat
from structgen.frontends.json_schema.violations import REPEATS_AN_ITEM
from structgen.limits import Budget

_NORMALISATIONS = 4
"""The report may cost as much as so many of the dearest."""
_COMBINATION = 20
"""What a combination of subschemas costs besides its normalisation, in the budget's elementary steps."""


def checked_keywords(root: Subschema) -> set[tuple[int, str]]:
    """The `id` of each source subschema with such a keyword, and the keyword."""
    algebra, budget = Normaliser(), Budget()
    found: set[tuple[int, str]] = set()
    nodes, seen = [root], {root}
    for node in nodes:
        steps = algebra.work.steps
        with algebra.work.job(at_compile_time=True):
            shapes = algebra.shapes(node)
            children = dict.fromkeys([child for shape in shapes for child in _children(algebra, shape)])
            words = {_unmasked_keyword(algebra, shape) for shape in shapes} - {""}
        # The source bounds the number of its own subschemas, but not that of their combinations.
        budget.spend((algebra.work.steps - steps) // _NORMALISATIONS + _COMBINATION * (node.raw is None), "the report")
        nodes += [child for child in children if child not in seen]
        seen.update(children)
        found.update((id(part.raw), word) for word in words for part in node.with_parts())
        for check in {
            check for shape in shapes if isinstance(shape, (ArrayShape, ObjectShape)) for check in shape.checks
        }:
            if check.raw is None:
                found.update((id(part.raw), word) for part in check.with_parts() for word in KEYWORDS)
            else:
                found.update((id(check.raw), word) for word in (APPLICATORS if check.composite else KEYWORDS))
    return found


def _children(algebra: Normaliser, shape: Shape) -> Iterator[Subschema]:
    if isinstance(shape, ObjectShape):
        yield shape.names
        yield from (algebra.value_for(shape, name) for name in named_keys(shape))
        yield from (keys.value for keys in (*shape.rules, *shape.witnesses))
    elif isinstance(shape, ArrayShape):
        yield from (shape.item(index) for index in range(len(shape.prefix) + 1))
        yield from (count.matching for count in shape.counts)


def _unmasked_keyword(algebra: Normaliser, shape: Shape) -> str:
    if isinstance(shape, StringShape):
        return "format" if strings.needs_check(shape) else ""
    if isinstance(shape, NumberShape):
        return "multipleOf" if numbers.needs_check(shape) else ""
    if not isinstance(shape, ArrayShape):
        return ""
    is_checked = REPEATS_AN_ITEM in shape.checks or (shape.unique and not masks_every_repeat(algebra, shape))
    return "uniqueItems" if is_checked else ""
