"""The Arrow type of a schema's values. A part that no one type fits is kept as JSON text."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import pyarrow

from structgen.limits import Budget

_SCALARS = {
    "string": pyarrow.string(),
    "integer": pyarrow.int64(),
    "number": pyarrow.float64(),
    "boolean": pyarrow.bool_(),
}
_TYPE_NAMES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_BRING_MORE_KEYS = {
    *("allOf", "anyOf", "oneOf", "$ref", "$dynamicRef", "$recursiveRef", "if", "not", "const", "enum"),
    *("dependencies", "dependentRequired", "dependentSchemas", "patternProperties", "minProperties"),
}
_DEEPEST = 16


class Column(NamedTuple):
    type: pyarrow.DataType
    convert: Callable[[Any], Any]

    def cell(self, value: Any) -> Any:
        """The JSON value in the form that Arrow takes for this type."""
        return None if value is None else self.convert(value)


_JSON_TEXT = Column(pyarrow.string(), partial(json.dumps, ensure_ascii=False))


def column_for(root: Any) -> Column:
    budget = Budget()

    def visit(schema: Any, outer: tuple[int, ...]) -> Column:
        budget.spend(1, "laying the schema out in columns")
        if not isinstance(schema, Mapping) or id(schema) in outer or len(outer) > _DEEPEST:
            return _JSON_TEXT
        inner = partial(visit, outer=(*outer, id(schema)))
        match sorted(_types(schema) - {"null"}):
            case []:
                return inner(_stands_for(schema, root))
            case ["integer"]:
                return Column(_SCALARS["integer"], int)  # JSON Schema counts 2.0 as one
            case [name] | ["integer", "number" as name] if name in _SCALARS:
                return Column(_SCALARS[name], lambda value: value)
            case ["array"] if "prefixItems" not in schema:
                return _list(inner(schema.get("items")))
            case ["object"] if _has_fixed_keys(schema):
                return _struct({key: inner(value) for key, value in schema["properties"].items()})
        return _JSON_TEXT

    return visit(root, ())


def _types(schema: Mapping[str, Any]) -> set[str]:
    if "type" in schema:
        return {schema["type"]} if isinstance(schema["type"], str) else set(schema["type"])
    values = [schema["const"]] if "const" in schema else schema.get("enum", ())
    return {_TYPE_NAMES.get(type(value), "other") for value in values}


def _stands_for(schema: Mapping[str, Any], root: Any) -> Any:
    """The one subschema, null aside, that a reference or a combination comes down to; None if there is none."""
    parts = [part for keyword in ("allOf", "anyOf", "oneOf") for part in schema.get(keyword, ())]
    parts = [part for part in parts if not isinstance(part, Mapping) or part.get("type") != "null"]
    if "$ref" in schema:
        match schema["$ref"].split("/"):
            case ["#", "$defs" | "definitions" as shelf, name]:
                parts.append(root.get(shelf, {}).get(name))
            case _:
                return None
    return parts[0] if len(parts) == 1 and "properties" not in schema else None


def _has_fixed_keys(schema: Mapping[str, Any]) -> bool:
    keys = schema.get("properties", {}).keys()
    is_closed = all(
        schema.get(keyword, False) is False for keyword in ("additionalProperties", "unevaluatedProperties")
    )
    return bool(keys) and is_closed and keys >= set(schema.get("required", ())) and _BRING_MORE_KEYS.isdisjoint(schema)


def _list(item: Column) -> Column:
    return Column(pyarrow.list_(item.type), lambda values: [item.cell(value) for value in values])


def _struct(fields: Mapping[str, Column]) -> Column:
    kind = pyarrow.struct([(key, field.type) for key, field in fields.items()])
    return Column(kind, lambda members: {key: fields[key].cell(value) for key, value in members.items()})
