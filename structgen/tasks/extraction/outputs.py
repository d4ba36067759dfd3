"""An output's schema, and its values as plain JSON data."""

import json
from contextlib import suppress
from functools import lru_cache
from typing import Any

from structgen.frontends.json_schema import JsonSchema
from structgen.frontends.python_types import TypeSchema, schema_for


@lru_cache(maxsize=64)
def _schema_in(text: str) -> JsonSchema:
    return JsonSchema(text)


def schema_of(output: Any) -> JsonSchema:
    """Equal schemas give one object, so that a loop over `extract` compiles once."""
    if isinstance(output, dict):
        with suppress(TypeError, ValueError, RecursionError):  # Not JSON: the front end says why.
            output = json.dumps(output, allow_nan=False)
    return _schema_in(output) if isinstance(output, str) else schema_for(output)


def plain_value(schema: JsonSchema, value: Any) -> Any:
    if isinstance(schema, TypeSchema):
        return schema.adapter.dump_python(value, mode="json", by_alias=True, warnings=False)
    return value


def plain_schema(schema: JsonSchema) -> Any:
    """The schema of what `plain_value` gives: a type may write other keys than it reads."""
    return schema.adapter.json_schema(mode="serialization") if isinstance(schema, TypeSchema) else schema.source
