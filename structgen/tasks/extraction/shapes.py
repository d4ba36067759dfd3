"""What a schema says about the value at a path, as far as selecting, merging and scoring need to know."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, TypeAlias
from urllib.parse import unquote

from structgen.tasks.extraction.results import Path

Schema: TypeAlias = Mapping[str, Any]

_DATE_FORMATS = ("date", "date-time", "iso-date-time", "date-time-local")
_ENTANGLING = {"const", "enum", "if", "not", "contains", "minProperties", "$dynamicRef", "$recursiveRef"}
_ENTANGLING |= {"dependencies", "dependentRequired", "dependentSchemas"}
"""The keywords under which one member's absence may make the whole invalid."""


class Shape:
    """The subschemas that may apply to a value, found through combinations and references within the document."""

    def __init__(self, root: Any, schemas: Iterable[Any] | None = None) -> None:
        self._root = root
        found: dict[int, Schema] = {}
        pending = [root] if schemas is None else list(schemas)
        while pending:
            schema = pending.pop()
            if isinstance(schema, Mapping) and id(schema) not in found:
                found[id(schema)] = schema
                pending += [part for keyword in ("allOf", "anyOf", "oneOf") for part in schema.get(keyword, ())]
                pending.append(self._target(schema.get("$ref", "")))
        self._schemas = list(found.values())
        self._children: dict[str | int, Shape] = {}

    def at(self, path: Path) -> "Shape":
        shape = self
        for step in path:
            key = step if isinstance(step, str) or shape.is_whole else 0
            if key not in shape._children:
                shape._children[key] = Shape(self._root, [_child(schema, step) for schema in shape._schemas])
            shape = shape._children[key]
        return shape

    def requires(self, key: str) -> bool:
        return any(isinstance(names := schema.get("required"), list) and key in names for schema in self._schemas)

    @property
    def is_date(self) -> bool:
        return any(schema.get("format") in _DATE_FORMATS for schema in self._schemas)

    @property
    def is_time(self) -> bool:
        return any(schema.get("format") in ("time", "iso-time") for schema in self._schemas)

    @property
    def takes_local_time(self) -> bool:
        """Whether a time here may go without its offset."""
        formats = {schema.get("format") for schema in self._schemas if "format" in schema or "pattern" in schema}
        return bool(formats) and formats <= {"iso-time", "iso-date-time"} and not self.choices

    @property
    def has_pattern(self) -> bool:
        return any(schema.keys() & {"format", "pattern"} for schema in self._schemas)

    @property
    def max_length(self) -> int | None:
        return max((schema["maxLength"] for schema in self._schemas if "maxLength" in schema), default=None)

    @property
    def is_free(self) -> bool:
        """Whether a string here may be any text."""
        return not (self.has_pattern or self.max_length is not None or self.choices)

    @property
    def is_number(self) -> bool:
        return any("number" in _types(schema) for schema in self._schemas)

    def can_spare(self, step: str | int) -> bool:
        """Whether the value surely stays valid without this item, or with this field left out or null."""
        if self.is_whole or not self._is_known or any(schema.keys() & _ENTANGLING for schema in self._schemas):
            return False
        if isinstance(step, int):
            return all(step >= schema.get("minItems", 0) for schema in self._schemas)
        return not self.requires(step) or self.at((step,))._is_nullable

    @property
    def _is_known(self) -> bool:
        references = [schema["$ref"] for schema in self._schemas if "$ref" in schema]
        return bool(self._schemas) and all(self._target(reference) is not None for reference in references)

    @property
    def _is_nullable(self) -> bool:
        return any("null" in _types(schema) and None in (_listed(schema) or [None]) for schema in self._schemas)

    @property
    def is_set(self) -> bool:
        return any(schema.get("uniqueItems") for schema in self._schemas)

    @property
    def is_whole(self) -> bool:
        """Whether two values cannot be joined: tuples, and objects of which there are several kinds."""
        if any("prefixItems" in schema or isinstance(schema.get("items"), list) for schema in self._schemas):
            return True
        is_union = any("anyOf" in schema or "oneOf" in schema for schema in self._schemas)
        return is_union and sum("properties" in schema for schema in self._schemas) > 1

    @property
    def is_list(self) -> bool:
        return any("array" in _types(schema) for schema in self._schemas) and not self.is_whole

    @property
    def is_container(self) -> bool:
        return any(
            {"object", "array"} & {*_types(schema)} or {"properties", "items"} & {*schema} for schema in self._schemas
        )

    @cached_property
    def choices(self) -> list[Any]:
        """Every value of an enum or a boolean; none if other values are possible too."""
        values: list[Any] = []
        for schema in self._schemas:
            if listed := _listed(schema):
                values += listed
                continue
            for name in _types(schema):
                if name not in ("boolean", "null"):
                    return []
                values += [True, False] if name == "boolean" else [None]
        return [] if any(isinstance(value, Mapping | list) for value in values) else list(dict.fromkeys(values))

    def _target(self, reference: str) -> Any:
        if reference != "#" and not reference.startswith("#/"):
            return None
        target = self._root
        for step in unquote(reference).split("/")[1:]:
            target = target.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(target, Mapping) else None
        return target


def _child(schema: Schema, step: str | int) -> Any:
    if isinstance(step, str):
        return schema.get("properties", {}).get(step, schema.get("additionalProperties"))
    items = schema.get("items")
    leading = items if isinstance(items, list) else schema.get("prefixItems", ())
    return leading[step] if step < len(leading) else items


def _types(schema: Schema) -> list[str]:
    named = schema.get("type", [])
    return [named] if isinstance(named, str) else list(named)


def _listed(schema: Schema) -> list[Any]:
    return [schema["const"]] if "const" in schema else list(schema.get("enum", ()))
