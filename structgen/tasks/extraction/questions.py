"""A schema as questions that the model answers side by side: one for the required fields, one for each other field.

Asked for a whole object, a small model walks down the schema and fills in every key. Asked for one key at a time,
its probabilities tell the values that it read from those that it made up.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from structgen.automata import Term
from structgen.engine import Parser
from structgen.errors import GrammarError, LimitError
from structgen.frontends.json_schema import JsonSchema
from structgen.ir import NEVER, Node, choice, literal, sequence
from structgen.tasks.extraction.shapes import Shape
from structgen.tasks.extraction.trees import quoted

_INDEPENDENT = {"type", "properties", "required", "additionalProperties", "$defs", "definitions", "$schema", "$id"}
_INDEPENDENT |= {"title", "description", "examples", "default", "$comment"}
"""The keywords of an object whose fields do not constrain one another."""


@dataclass(frozen=True)
class Form:
    """A question's grammar."""

    parser: Parser


@dataclass(frozen=True)
class Question:
    schema: JsonSchema
    keys: tuple[str, ...] = ()
    """The fields asked for; with none, the whole value."""
    optional: bool = False
    """There is one field, and the text may lack it."""
    _plain_forms: dict[bool, Form | None] = field(default_factory=dict, compare=False)

    @cached_property
    def is_guess(self) -> bool:
        """Whether the answer is one optional scalar, which must earn its place."""
        return self.optional and not Shape(self.schema.source).at(self.keys).is_container

    def form(self, phrases: Term | None, *, verbatim: bool, in_chunk: bool) -> Form | None:
        """None if no value can be made of the phrases. One chunk of several may lack even a required field."""
        if phrases is not None:
            return self._built(phrases, verbatim, in_chunk)
        if in_chunk not in self._plain_forms:
            self._plain_forms[in_chunk] = self._built(None, False, in_chunk)
        return self._plain_forms[in_chunk]

    def _built(self, phrases: Term | None, verbatim: bool, in_chunk: bool) -> Form | None:
        values = [_value(self.schema, key, phrases, verbatim) for key in self.keys or [None]]
        if NEVER in values and (self.optional or not in_chunk):
            return None
        if self.optional or in_chunk:
            shapes = [Shape(self.schema.source).at((key,)) for key in self.keys] or [Shape(self.schema.source)]
            nothing = [literal("[]" if shape.is_list and in_chunk else "null") for shape in shapes]
            values = [choice(*options) for options in zip(values, nothing, strict=True)]
        if not self.keys:
            return Form(Parser(values[0]))
        leads = [literal(f"{', ' if index else '{'}{quoted(key)}: ") for index, key in enumerate(self.keys)]
        members = [node for member in zip(leads, values, strict=True) for node in member]
        # The model expects the other fields to follow. Denied its comma, it would run on inside the last value.
        return Form(Parser(sequence(*members, choice(literal("}"), literal(",")))))


def questions_for(schema: JsonSchema) -> list[Question]:
    source = schema.source
    if not isinstance(source, Mapping) or (keys := fixed_keys(source)) is None:
        return [Question(schema)]
    nodes = {key: _value(schema, key, None, verbatim=False) for key in keys}
    required = tuple(key for key in nodes if key in source.get("required", ()) and not _takes_null(nodes[key]))
    optional = [Question(schema, (key,), optional=True) for key in nodes if key not in required]
    return [Question(schema, required), *optional] if required else optional


def fixed_keys(source: Any) -> list[str] | None:
    """The keys of an object that has no others, and whose fields do not constrain one another."""
    is_plain = (
        isinstance(source, Mapping)
        and all(keyword in _INDEPENDENT or keyword.startswith("x-") for keyword in source)
        and source.get("type", "object") == "object"
        and source.get("additionalProperties", False) is False
        and bool(source.get("properties"))
        and source["properties"].keys() >= set(source.get("required", ()))
    )
    return list(source["properties"]) if is_plain else None


def _takes_null(node: Node) -> bool:
    return bool(Parser(node).matches("null"))


def _value(schema: JsonSchema, key: str | None, phrases: Term | None, verbatim: bool) -> Node:
    pointer = "" if key is None else "/properties/" + key.replace("~", "~0").replace("/", "~1")
    try:
        return schema.lower(generation=True, whitespace="spaced", span=phrases, verbatim=verbatim, pointer=pointer)
    except GrammarError as error:
        if isinstance(error, LimitError) or (key is None and phrases is None):
            raise
        return NEVER
