"""The subschema of the values that are not in a list, which is what uniqueItems asks of the next item."""

from collections.abc import Hashable, Iterator

from structgen.frontends.json_schema.assertions import among
from structgen.frontends.json_schema.listing import few_scalars
from structgen.frontends.json_schema.normal_form import Normaliser
from structgen.frontends.json_schema.satisfiability import Satisfiability
from structgen.frontends.json_schema.shapes import (
    ANYTHING,
    ARRAY,
    CONSTANTS,
    EVERY_KIND,
    IMPOSSIBLE,
    NUMBER,
    OBJECT,
    STRING,
    UNBOUNDED,
    ArrayShape,
    Json,
    KeyClass,
    NumberShape,
    ObjectShape,
    StringShape,
    Subschema,
    derived,
    kind_of,
)
from structgen.frontends.json_schema.strings import needs_check
from structgen.frontends.json_schema.validation import identity

MOST_MASKED_SCALARS = 256
"""Once the items of a unique array hold more scalars than this, a repeat is only rejected as it closes."""


def other_than(values: list[Json]) -> Subschema:
    by_kind: dict[int, list[Json]] = {}
    for value in values:
        by_kind.setdefault(kind_of(value), []).append(value)
    node = Subschema(
        kinds=EVERY_KIND & ~(sum(by_kind) & (CONSTANTS | ARRAY | OBJECT)),
        string=StringShape(excluded=frozenset(by_kind[STRING])) if STRING in by_kind else None,
        number=NumberShape(excluded=frozenset(by_kind[NUMBER])) if NUMBER in by_kind else None,
    )
    branches = [*_other_arrays(by_kind[ARRAY])] if ARRAY in by_kind else []
    if OBJECT in by_kind:
        branches += _other_objects(by_kind[OBJECT])
    return derived(any_of=(node, *branches)) if branches else node


def are_like_keys(algebra: Normaliser, shape: ArrayShape) -> bool:
    """Unique strings, or scalars from a short list, can be written like the keys of an object."""
    if shape.prefix or shape.counts:
        return False
    shapes = algebra.shapes(shape.item(0))
    if len(shapes) == 1 and isinstance(shapes[0], StringShape):
        return not needs_check(shapes[0])
    return few_scalars(shapes) is not None


def masks_every_repeat(algebra: Normaliser, shape: ArrayShape) -> bool:
    """Whether the masks alone keep the items of this array unique, with no dead end."""
    if shape.high <= 1 or are_like_keys(algebra, shape):
        return True
    is_short = not shape.prefix and not shape.counts and shape.high <= MOST_MASKED_SCALARS
    return is_short and all(part.kind < ARRAY for part in algebra.shapes(shape.item(0)))


def takes_any_key(shape: ObjectShape) -> bool:
    is_free = shape.high == UNBOUNDED and shape.names is ANYTHING and not shape.checks
    return is_free and all(rule.value.plain for rule in shape.rules)


def has_many_values(satisfiability: Satisfiability, node: Subschema, depth: int = 3) -> bool:
    """True only if the subschema has more values than a list could use up."""
    algebra = satisfiability.algebra
    for shape in algebra.shapes(node) if depth else ():
        inner: list[Subschema] = []
        if not satisfiability.has_value(shape) or (isinstance(shape, StringShape) and satisfiability.span_for(shape)):
            continue
        if isinstance(shape, ObjectShape):
            if takes_any_key(shape):
                return True
            is_free = shape.high == UNBOUNDED and not shape.needs and not shape.checks
            inner = [algebra.value_for(shape, name) for name in shape.properties if is_free]
        elif isinstance(shape, ArrayShape):
            inner = [shape.item(0)] if shape.high and not shape.counts and not shape.checks else []
        elif few_scalars([shape], MOST_MASKED_SCALARS + 1) is None:
            return True
        if any(has_many_values(satisfiability, part, depth - 1) for part in inner):
            return True
    return False


def _grouped(containers: list[Json], key: Json) -> list[list[Json]]:
    groups: dict[Hashable, list[Json]] = {}
    for container in containers:
        groups.setdefault(identity(container[key]), []).append(container)
    return list(groups.values())


def _other_arrays(arrays: list[Json]) -> Iterator[Subschema]:
    """One branch for each place at which an array can first depart from all of these."""
    pending: list[tuple[tuple[Subschema, ...], list[Json]]] = [((), arrays)]
    for start, alike in pending:
        index = len(start)
        longer = [array for array in alike if len(array) > index]
        if len(longer) == len(alike):
            yield derived(kinds=ARRAY, array=ArrayShape(start, None, index, index))
        different = other_than([array[index] for array in longer]) if longer else ANYTHING
        yield derived(kinds=ARRAY, array=ArrayShape((*start, different), None, index + 1))
        pending += [((*start, among([group[0][index]])), group) for group in _grouped(longer, index)]


def _other_objects(objects: list[Json]) -> Iterator[Subschema]:
    """The same, taking the keys in a fixed order."""
    names = list(dict.fromkeys(name for item in objects for name in item))
    pending: list[tuple[dict[str, Subschema], list[Json]]] = [({}, objects)]
    for start, alike in pending:
        present = tuple(name for name, value in start.items() if value is not IMPOSSIBLE)
        if len(start) == len(names):
            further = KeyClass(ANYTHING, other_than=names)
            yield derived(kinds=OBJECT, object=ObjectShape(start, present, witnesses=(further,)))
            continue
        name = names[len(start)]
        having = [item for item in alike if name in item]
        lacking = [item for item in alike if name not in item]
        different = other_than([item[name] for item in having])
        required = (*present, name) if lacking else present
        yield derived(kinds=OBJECT, object=ObjectShape(start | {name: different}, required))
        pending += [(start | {name: among([group[0][name]])}, group) for group in _grouped(having, name)]
        if lacking:
            pending.append((start | {name: IMPOSSIBLE}, lacking))
