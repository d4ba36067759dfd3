"""A JSON Schema as a short outline for the prompt. Each token costs time, and the grammar does the enforcing."""

import json
import re
from collections import Counter, deque
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from structgen.limits import Budget

_STEPS_FOR_A_PART = 8
_DEEPEST = 24
_LONGEST_CHOICE = 40
_PLAIN_KEY = re.compile(r"[\w$@-]+")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\sA-Za-z_.]")
_ARTICLE = re.compile(r"^(?:The|An?) (?=[a-z])")
_FILLERS = {"a", "an", "the", "of", "for"}
"""A description made of these and the key's own words, like "The name of the client" for client_name, says nothing."""
_LOOKS = {
    "date": '"YYYY-MM-DD"',
    "time": '"HH:MM:SSZ"',
    "date-time": '"YYYY-MM-DDTHH:MM:SSZ"',
    "iso-time": '"HH:MM:SS"',
    "iso-date-time": '"YYYY-MM-DDTHH:MM:SS"',
    "date-time-local": '"YYYY-MM-DDTHH:MM:SS"',
}
"""A small model that knows only the format's name starts with the day, and the grammar then makes a year of it."""
_BOUNDS = {
    "minimum": ">= {}",
    "exclusiveMinimum": "> {}",
    "maximum": "<= {}",
    "exclusiveMaximum": "< {}",
    "multipleOf": "multiple of {}",
    "maxLength": "max {} chars",
    "pattern": "/{}/",
    "minItems": "min {} items",
    "maxItems": "max {} items",
}


def describe_schema(schema: Mapping[str, Any] | bool) -> str:
    """An outline in the manner of TypeScript, with the schema's descriptions."""
    return _Outline(schema).text()


class _Outline:
    def __init__(self, root: Any) -> None:
        self._root = root
        self._uses: Counter[str] = Counter()
        self._named: set[str] = set()
        self._undefined: deque[str] = deque()
        self._budget = Budget()

    def text(self) -> str:
        self._count_references()
        lines = [self._described(self._root, 0)]
        while self._undefined:
            reference = self._undefined.popleft()
            lines.append(f"{_name(reference)} = {self._described(self._target(reference), 0)}")
        return "\n".join(lines)

    def _count_references(self) -> None:
        unvisited, seen = [self._root], set()
        while unvisited:
            part = unvisited.pop()
            if isinstance(part, dict | list) and id(part) not in seen:
                seen.add(id(part))
                if isinstance(part, dict) and isinstance(reference := part.get("$ref"), str):
                    self._uses[reference] += 1
                unvisited += part.values() if isinstance(part, dict) else part

    def _target(self, reference: str) -> Any:
        """What a pointer into this document names; anything for other references."""
        if reference != "#" and not reference.startswith("#/"):
            return True
        target = self._root
        try:
            for step in unquote(reference).split("/")[1:]:
                target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            return True
        return target

    def _described(self, schema: Any, depth: int, name: str = "") -> str:
        if not isinstance(schema, Mapping) or depth > _DEEPEST:
            return "any"
        # A dict that is shared between parts is spelt out at each, which can double the text at every level.
        self._budget.spend(_STEPS_FOR_A_PART, "the schema's outline, which show_schema=False leaves out,")
        notes = [
            form.format(schema[key]) for key, form in _BOUNDS.items() if not isinstance(schema.get(key, True), bool)
        ]
        if isinstance(description := schema.get("description"), str) and _words(description) - _words(name) - _FILLERS:
            notes.insert(0, _ARTICLE.sub("", " ".join(description.split())).removesuffix("."))
        return self._type(schema, depth + 1) + f" ({'; '.join(notes)})" * bool(notes)

    def _type(self, schema: Mapping[str, Any], depth: int) -> str:
        if "const" in schema or "enum" in schema:
            values = [schema["const"]] if "const" in schema else schema["enum"]
            shown = [json.dumps(value, ensure_ascii=False, default=str) for value in values[:_LONGEST_CHOICE]]
            return "|".join(shown + ["..."] * (len(values) > _LONGEST_CHOICE))
        if schema.get("format") == "decimal" and "anyOf" in schema:
            return "number"  # The branches only count its digits, at great length.
        parts = [self._reference(schema["$ref"], depth)] if "$ref" in schema else []
        types = schema.get("type") or ["object"] * ("properties" in schema) + ["array"] * ("items" in schema)
        parts.append(
            "|".join(self._of_type(name, schema, depth) for name in ([types] if isinstance(types, str) else types))
        )
        parts += [self._described(part, depth) for part in schema.get("allOf", ())]
        for keyword in ("anyOf", "oneOf"):
            parts.append("|".join(dict.fromkeys(self._described(part, depth) for part in schema.get(keyword, ()))))
        return " & ".join(dict.fromkeys(part for part in parts if part not in ("", "any"))) or "any"

    def _reference(self, reference: str, depth: int) -> str:
        if reference == "#":
            return "the same as the whole"
        if self._uses[reference] == 1:
            return self._described(self._target(reference), depth)
        if reference not in self._named:
            self._named.add(reference)
            self._undefined.append(reference)
        return _name(reference)

    def _of_type(self, name: Any, schema: Mapping[str, Any], depth: int) -> str:
        if name == "object":
            return self._object(schema, depth)
        if name == "array":
            items = schema.get("items", ())
            parts = [*schema.get("prefixItems", ()), *(items if isinstance(items, list | tuple) else [items])]
            return f"[{', '.join(self._described(part, depth) for part in parts if part is not False)}]"
        shown = str(schema.get("format", name) if name == "string" else name)
        return _LOOKS.get(shown, shown)

    def _object(self, schema: Mapping[str, Any], depth: int) -> str:
        required = schema["required"] if isinstance(schema.get("required"), list) else ()
        members = [
            _member(key, key in required, self._described(part, depth, key))
            for key, part in schema.get("properties", {}).items()
            if part is not False
        ]
        members += [
            f"/{key}/: {self._described(part, depth)}" for key, part in schema.get("patternProperties", {}).items()
        ]
        if isinstance(extra := schema.get("additionalProperties"), Mapping) and extra:
            members.append(f"[key]: {self._described(extra, depth)}")
        return f"{{{', '.join(members)}}}" if members else "object"


def _member(key: str, required: bool, outline: str) -> str:
    """A member with no type is a string."""
    name = (key if _PLAIN_KEY.fullmatch(key) else json.dumps(key, ensure_ascii=False)) + "?" * (not required)
    return name + outline.removeprefix("string") if outline.partition(" (")[0] == "string" else f"{name}: {outline}"


def _words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)}


def _name(reference: str) -> str:
    return unquote(reference).rpartition("/")[2]
