"""Checks a value against the graph that the masks are built from, so that both read a schema alike."""

import json
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from structgen.errors import StructgenError
from structgen.frontends.json_schema.faults import Path, pointer
from structgen.frontends.json_schema.formats import has_format
from structgen.frontends.json_schema.shapes import (
    ANYTHING,
    ARRAY,
    FALSE,
    NULL,
    NUMBER,
    OBJECT,
    STRING,
    TRUE,
    ArrayShape,
    Json,
    KeyClass,
    NumberShape,
    ObjectShape,
    StringShape,
    Subschema,
    exact,
    kind_of,
)
from structgen.frontends.regex import schema_pattern

_KIND_NAMES = {
    OBJECT: "an object",
    ARRAY: "an array",
    STRING: "a string",
    NUMBER: "a number",
    TRUE: "true",
    FALSE: "false",
    NULL: "null",
}
_SHOWN = 5
_ENCODER = json.JSONEncoder(ensure_ascii=False, default=repr, skipkeys=True, check_circular=False)


class Problem(NamedTuple):
    path: Path
    """The keys and indexes that lead to the value at fault."""
    message: str

    def __str__(self) -> str:
        return f"{pointer(self.path)}: {self.message}" if self.path else self.message


class ValidationError(StructgenError, ValueError):
    """A value, or the `text` that spells it, does not satisfy its schema or type."""

    def __init__(self, problems: list[Problem], text: str | None = None) -> None:
        super().__init__(problems, text)
        self.problems = problems
        self.text = text

    def __str__(self) -> str:
        more = [f"and {len(self.problems) - _SHOWN} more"] if len(self.problems) > _SHOWN else []
        return "; ".join([*map(str, self.problems[:_SHOWN]), *more])


def find_problems(node: Subschema, value: Json) -> list[Problem]:
    return [] if is_valid(node, value) else list(dict.fromkeys(_Reporter().problems(node, value, ())))


def is_valid(node: Subschema, value: Json) -> bool:
    return _Validator().holds(node, value)


def holds_key(keys: KeyClass, name: str) -> bool:
    if name in keys.other_than or (keys.pattern is not None and not schema_pattern(keys.pattern).search(name)):
        return False
    for pattern in keys.unmatched:
        if schema_pattern(pattern).search(name):
            return False
    return keys.name is ANYTHING or is_valid(keys.name, name)


def identity(value: Json) -> Hashable:
    """Equal for the values that JSON Schema calls equal: 1 and 1.0, but not 1 and true."""
    if isinstance(value, dict):
        return OBJECT, frozenset([(name, identity(item)) for name, item in value.items()])
    if isinstance(value, (list, tuple)):
        return ARRAY, tuple([identity(item) for item in value])
    return kind_of(value), value


def number_fault(shape: NumberShape, number: Json) -> str | None:
    if shape.integer and (number % 1 or (shape.bare and isinstance(number, float))):
        return "is not an integer"
    if number < shape.low or (shape.low_open and number == shape.low):
        return f"is not {'above' if shape.low_open else 'at least'} {shape.low}"
    if number > shape.high or (shape.high_open and number == shape.high):
        return f"is not {'below' if shape.high_open else 'at most'} {shape.high}"
    if shape.step is not None and exact(number) % shape.step:
        return f"is not a multiple of {shape.step if shape.step.denominator == 1 else float(shape.step)}"
    if shape.values is not None and number not in shape.values:
        return f"is not one of {_shown(shape.values)}"
    if number in shape.excluded or any(exact(number) % step == 0 for step in shape.non_steps):
        return "is ruled out"
    return None


def _string_fault(shape: StringShape, text: str) -> str | None:
    if len(text) < shape.low:
        return f"is shorter than {shape.low} characters"
    if len(text) > shape.high:
        return f"is longer than {shape.high} characters"
    for pattern, _ in shape.patterns:
        if not schema_pattern(pattern).search(text):
            return f"does not match {pattern!r}"
    for name, _ in shape.formats:
        if not has_format(text, name):
            return f"is not a valid {name}"
    if text in shape.excluded:
        return "is ruled out"
    return None if shape.values is None or text in shape.values else f"is not one of {_shown(shape.values)}"


def _shown(value: Json) -> str:
    """The start of a value's JSON. Every failing branch asks for it, so the rest is never written."""
    text = ""
    for piece in _ENCODER.iterencode(value):
        text += piece
        if len(text) > 80:
            return text[:77] + "..."
    return text


class _Validator:
    def __init__(self) -> None:
        # Without this, unions in a recursive schema would judge a deep value an exponential number of times.
        self._verdicts: dict[tuple[Subschema, int], bool] = {}

    def holds(self, node: Subschema, value: Json) -> bool:
        key = (node, id(value))
        verdict = self._verdicts.get(key)
        if verdict is None:
            verdict = bool(node.kinds & kind_of(value)) and next(self.problems(node, value, ()), None) is None
            self._verdicts[key] = verdict
        return verdict

    def problems(self, node: Subschema, value: Json, path: Path) -> Iterator[Problem]:
        kind = kind_of(value)
        fault = None
        if not node.kinds & kind:
            expected = " or ".join(name for bit, name in _KIND_NAMES.items() if bit & node.kinds)
            fault = "is not JSON" if not kind else f"is not {expected}" if expected else "is not allowed here"
        elif kind == STRING and node.string is not None:
            fault = _string_fault(node.string, value)
        elif kind == NUMBER and node.number is not None:
            fault = number_fault(node.number, value)
        elif kind == OBJECT and node.object is not None:
            yield from self._object_problems(node.object, value, path)
        elif kind == ARRAY and node.array is not None:
            yield from self._array_problems(node.array, value, path)
        if fault is not None:
            yield Problem(path, f"{_shown(value)} {fault}")
        elif node.composite:
            yield from self._applicator_problems(node, value, path)

    def _object_problems(self, shape: ObjectShape, value: dict[str, Json], path: Path) -> Iterator[Problem]:
        for name in shape.required:
            if name not in value:
                yield Problem((*path, name), "is required")
        for name, needed in shape.needs:
            if name in value and needed not in value:
                yield Problem((*path, needed), f"is required with {name!r}")
        if len(value) < shape.low:
            yield Problem(path, f"has fewer than {shape.low} properties")
        if len(value) > shape.high:
            yield Problem(path, f"has more than {shape.high} properties")
        for keys in shape.witnesses:
            if not any(holds_key(keys, name) and self.holds(keys.value, item) for name, item in value.items()):
                yield Problem(path, "is ruled out")
        for name, item in value.items():
            if not isinstance(name, str) or not (shape.names is ANYTHING or self.holds(shape.names, name)):
                yield Problem((*path, name), "is not a valid property name")
                continue
            if name in shape.properties:
                yield from self.problems(shape.properties[name], item, (*path, name))
            for rule in shape.rules:
                if holds_key(rule, name):
                    yield from self.problems(rule.value, item, (*path, name))

    def _array_problems(self, shape: ArrayShape, value: list[Json], path: Path) -> Iterator[Problem]:
        if len(value) < shape.low:
            yield Problem(path, f"has fewer than {shape.low} items")
        if len(value) > shape.high:
            yield Problem(path, f"has more than {shape.high} items")
        for index, item in enumerate(value):
            yield from self.problems(shape.item(index), item, (*path, index))
        for count in shape.counts:
            found = sum(self.holds(count.matching, item) for item in value[count.start :])
            if not count.low <= found <= count.high:
                yield Problem(path, f"has too {'few' if found < count.low else 'many'} items that match `contains`")
        first_places: dict[Hashable, int] = {}
        for index, item in enumerate(value if shape.unique else ()):
            if first_places.setdefault(identity(item), index) != index:
                yield Problem((*path, index), f"{_shown(item)} repeats an earlier item")

    def _applicator_problems(self, node: Subschema, value: Json, path: Path) -> Iterator[Problem]:
        outcomes = [then if self.holds(test, value) else otherwise for test, then, otherwise in node.conditions]
        for part in (*node.all_of, *outcomes):
            if not self.holds(part, value):
                yield from self.problems(part, value, path)
        if node.any_of and not any(self.holds(branch, value) for branch in node.any_of):
            yield from self._union_problems(node.any_of, value, path)
        if node.one_of:
            matches = sum(self.holds(branch, value) for branch in node.one_of)
            if matches > 1:
                yield Problem(path, f"{_shown(value)} matches {matches} branches of `oneOf`")
            elif not matches:
                yield from self._union_problems(node.one_of, value, path)
        if node.negated is not None and self.holds(node.negated, value):
            yield Problem(path, f"{_shown(value)} is ruled out by `not`")
        unevaluated = node.unevaluated(kind_of(value))
        if unevaluated is not None:
            evaluated = self._evaluated(node, value)
            for key in _keys(value):
                if key not in evaluated:
                    yield from self.problems(unevaluated, value[key], (*path, key))

    def _union_problems(self, branches: tuple[Subschema, ...], value: Json, path: Path) -> Iterator[Problem]:
        """If only one branch is for this kind of value, its problems say more than the union's."""
        fitting = [branch for branch in branches if branch.kinds & kind_of(value)]
        if len(fitting) == 1:
            yield from self.problems(fitting[0], value, path)
        else:
            yield Problem(path, f"{_shown(value)} matches none of the alternatives")

    def _evaluated(self, root: Subschema, value: Json) -> set[Json]:
        """The keys or indexes that a subschema's keywords look at, its own unevaluated keyword aside."""
        keys: set[Json] = set()
        nodes, seen = [root], {root}
        for node in nodes:
            if node is not root and node.unevaluated(kind_of(value)):
                return set(_keys(value))
            if isinstance(value, dict) and node.object is not None:
                keys.update(node.object.properties)
                keys.update(name for rule in node.object.rules for name in value if holds_key(rule, str(name)))
            elif not isinstance(value, dict) and node.array is not None:
                keys.update(range(len(value if node.array.rest is not None else node.array.prefix)))
                for count in node.array.counts:
                    keys.update(
                        i for i, item in enumerate(value) if count.evaluates and self.holds(count.matching, item)
                    )
            parts = [*node.all_of, *node.any_of, *node.one_of]
            for test, then, otherwise in node.conditions:
                parts += [test, then] if self.holds(test, value) else [otherwise]
            nodes += [part for part in set(parts) - seen if part.evaluates and self.holds(part, value)]
            seen.update(parts)
        return keys


class _Reporter(_Validator):
    """Lists all problems, and so must not go through a subschema again for each reference that leads to it."""

    def __init__(self) -> None:
        self._judge = _Validator()
        self._visited: set[tuple[Subschema, Path]] = set()

    def holds(self, node: Subschema, value: Json) -> bool:
        return self._judge.holds(node, value)

    def problems(self, node: Subschema, value: Json, path: Path) -> Iterator[Problem]:
        if (node, path) not in self._visited:
            self._visited.add((node, path))
            yield from super().problems(node, value, path)


def _keys(value: Json) -> list[Json]:
    return list(value if isinstance(value, dict) else range(len(value)))
