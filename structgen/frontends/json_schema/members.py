"""Works out which members an object shape can have: its usable names, and its classes of other keys."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from structgen.automata import ANY_TEXT, NOTHING, Term, any_of, complement, intersection, quoted, union
from structgen.frontends.json_schema.keys import is_closed, named_keys, reached, required_names
from structgen.frontends.json_schema.normal_form import Normaliser
from structgen.frontends.json_schema.shapes import ANYTHING, IMPOSSIBLE, KeyClass, ObjectShape, StringShape, Subschema
from structgen.frontends.json_schema.strings import few_texts, is_encodable, string_language
from structgen.frontends.regex import schema_pattern
from structgen.limits import Budget

Satisfiable = Callable[[Subschema], bool]

_MOST_COUNTED_KEYS = 100_000
_SPLITTING = "telling the patterns of keys apart"
_SPLIT = 100
"""What splitting a class of keys costs, in the budget's elementary steps."""


class Cell(NamedTuple):
    """Keys without a name of their own that all take the same values."""

    keys: Term
    value: Subschema
    is_asked_for: bool
    """Some keyword speaks of these keys."""
    witnesses: frozenset[int] = frozenset()


def usable_members(algebra: Normaliser, shape: ObjectShape, satisfiable: Satisfiable) -> dict[str, Subschema]:
    """The named keys that can appear, each with the schema of its value."""
    members = {}
    for name in named_keys(shape):
        value = algebra.value_for(shape, name)
        if satisfiable(value) and is_encodable(name):
            members[name] = value
    lacking = [needed for _, needed in shape.needs if needed not in members]
    for name in reached(lacking, [(needed, name) for name, needed in shape.needs]):
        members.pop(name, None)
    return members


def other_cells(algebra: Normaliser, shape: ObjectShape, satisfiable: Satisfiable, generation: bool) -> list[Cell]:
    """Classes of the other keys. Two share a key only if no value fits both. The named keys are not taken out."""
    if is_closed(shape):
        return []
    if not shape.rules and not shape.witnesses and shape.names is ANYTHING:
        return [_EVERY_KEY]
    budget = Budget()
    cells = [Cell(_name_language(algebra, shape.names), ANYTHING, False)]
    for rule in shape.rules:
        budget.spend(_SPLIT * len(cells), _SPLITTING)
        inside, outside = _languages(algebra, rule)
        split = []
        for cell in cells:
            algebra.work.check_time(_SPLITTING)
            value = algebra.both(cell.value, rule.value)
            if value is cell.value and (cell.is_asked_for or not generation):
                split.append(cell)
                continue
            if satisfiable(value):
                split.append(Cell(intersection(cell.keys, inside), value, True))
            split.append(cell._replace(keys=intersection(cell.keys, outside)))
        cells = [cell for cell in split if cell.keys is not NOTHING]
    for index, witness in enumerate(shape.witnesses):
        budget.spend(_SPLIT * len(cells), _SPLITTING)
        cells = [part for cell in cells for part in _split_by_witness(algebra, cell, witness, index)]
        cells = [cell for cell in cells if cell.keys is not NOTHING and satisfiable(cell.value)]
    named = any_of(named_keys(shape))
    return [cell for cell in cells if cell.keys is ANY_TEXT or quoted(cell.keys, excluded=named) is not NOTHING]


_EVERY_KEY = Cell(ANY_TEXT, ANYTHING, False)


def _split_by_witness(algebra: Normaliser, cell: Cell, witness: KeyClass, index: int) -> list[Cell]:
    algebra.work.check_time(_SPLITTING)
    inside, outside = _languages(algebra, witness)
    keys = intersection(cell.keys, inside)
    if keys is NOTHING:
        return [cell]
    return [
        Cell(keys, algebra.both(cell.value, witness.value), True, cell.witnesses | {index}),
        cell._replace(keys=keys, value=algebra.both(cell.value, algebra.negation(witness.value))),
        cell._replace(keys=intersection(cell.keys, outside)),
    ]


def _languages(algebra: Normaliser, keys: KeyClass) -> tuple[Term, Term]:
    """The keys within the class and those outside it. A key that regex dialects disagree on is in neither."""
    inside = [schema_pattern(pattern).failing for pattern in keys.unmatched]
    outside = [schema_pattern(pattern).matching for pattern in keys.unmatched]
    if keys.pattern is not None:
        inside.append(schema_pattern(keys.pattern).matching)
        outside.append(schema_pattern(keys.pattern).failing)
    if keys.name is not ANYTHING:
        inside.append(_name_language(algebra, keys.name))
        outside.append(complement(inside[-1]))
    return intersection(*inside), union(*outside)


def _name_language(algebra: Normaliser, names: Subschema) -> Term:
    if names is ANYTHING or names is IMPOSSIBLE:
        return ANY_TEXT if names is ANYTHING else NOTHING
    return union(*[string_language(shape, False) for shape in algebra.shapes(names) if isinstance(shape, StringShape)])


def covers(shape: ObjectShape, cells: list[Cell]) -> list[frozenset[int]]:
    """The smallest sets of cells such that a member from each provides every witness."""
    if not shape.witnesses:
        return [frozenset()]
    room = shape.high - len(required_names(shape))
    options = [[i for i, cell in enumerate(cells) if index in cell.witnesses] for index in range(len(shape.witnesses))]
    budget = Budget()
    found: list[frozenset[int]] = []
    for picks in product(*options):
        budget.spend(1 + len(found), "negating a subschema")
        cover = frozenset(picks)
        if len(cover) <= room and not any(known <= cover for known in found):
            found = [*[known for known in found if not cover <= known], cover]
    return found


def has_enough_keys(shape: ObjectShape, named: int, cells: list[Cell]) -> bool:
    """Whether `named` members and the keys of these cells can reach minProperties."""
    if named >= shape.low:
        return True
    names = named_keys(shape)
    keys = few_texts(union(*[cell.keys for cell in cells]), min(shape.low + len(names), _MOST_COUNTED_KEYS))
    return keys is None or named + len(set(keys) - set(names)) >= shape.low
