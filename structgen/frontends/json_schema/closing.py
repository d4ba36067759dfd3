"""Finds the keywords that are checked as their value closes. That takes normalising the whole schema."""

from collections.abc import Iterator

from structgen.frontends.json_schema import numbers, strings
from structgen.frontends.json_schema.keywords import DEPENDENCIES, KEYWORDS, LOGIC, UNEVALUATED
from structgen.frontends.json_schema.normal_form import Normaliser, named_keys
from structgen.frontends.json_schema.shapes import (
    ARRAY,
    OBJECT,
    ArrayShape,
    NumberShape,
    ObjectShape,
    Shape,
    StringShape,
    Subschema,
)
from structgen.frontends.json_schema.violations import REPEATS_AN_ITEM
from structgen.limits import Budget

_APPLICATORS = [word for word, keyword in KEYWORDS.items() if keyword.group & (LOGIC | DEPENDENCIES | UNEVALUATED)]


def checked_keywords(root: Subschema) -> set[tuple[int, str]]:
    """The `id` of each source subschema with such a keyword, and the keyword."""
    algebra, budget = Normaliser(), Budget()
    found: set[tuple[int, str]] = set()
    nodes, seen = [root], {root}
    for node in nodes:
        for shape in algebra.shapes(node):
            children = [child for child in dict.fromkeys(_children(algebra, shape)) if child not in seen]
            budget.spend(1 + len(children), "the report")
            nodes += children
            seen.update(children)
            word = _unmasked_keyword(algebra, shape)
            if word:
                found.update((id(part.raw), word) for part in node.with_parts())
            for check in shape.checks if isinstance(shape, (ArrayShape, ObjectShape)) else ():
                words = _APPLICATORS if check.composite and check.raw is not None else KEYWORDS
                parts = [check] if check.raw is not None else check.with_parts()
                found.update((id(part.raw), word) for part in parts for word in words)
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
    items = [shape.item(index) for index in range(len(shape.prefix) + 1)]
    has_compounds = any(part.kind in (ARRAY, OBJECT) for item in items for part in algebra.shapes(item))
    return "uniqueItems" if REPEATS_AN_ITEM in shape.checks or (shape.unique and has_compounds) else ""
