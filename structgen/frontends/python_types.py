"""Python types as schemas, through Pydantic, which is imported when the first type is used."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from structgen.errors import GrammarError
from structgen.frontends.json_schema import JsonSchema, Problem, ValidationError
from structgen.frontends.json_schema.faults import too_deep
from structgen.ir import Node
from structgen.limits import LIMITS, Budget

_TYPE_ARGUMENT = 50
"""What Pydantic spends on one argument of a generic type, in the budget's elementary steps."""


class _VerbatimMark:
    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        return {**handler(schema), "x-verbatim": True}

    def __repr__(self) -> str:
        return "verbatim"


Verbatim = Annotated[str, _VerbatimMark()]
"""A string that extraction can only copy from its source text."""


class TypeSchema(JsonSchema):
    """The schema of any type that Pydantic can validate. `parse` gives an instance of the type."""

    def __init__(self, annotation: Any) -> None:
        from pydantic import PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter
        from pydantic_core import SchemaError

        from structgen.frontends.pydantic_patterns import linear_validator
        from structgen.frontends.pydantic_schema import ExactJsonSchema
        from structgen.frontends.typed_dicts import backported

        try:
            self.adapter: TypeAdapter[Any] = TypeAdapter(backported(annotation, {}))
            source = self.adapter.json_schema(schema_generator=ExactJsonSchema)
            self._validator = linear_validator(self.adapter)
        except (PydanticUserError, PydanticUndefinedAnnotation, NameError, TypeError) as error:
            cause = str(error).partition("\n")[0]
            raise GrammarError(f"{annotation!r} has no JSON form: {cause}") from error
        except SchemaError as error:
            raise GrammarError(f"Pydantic refuses {annotation!r}: {error}") from error
        except RecursionError:
            raise too_deep() from None
        super().__init__(source)

    def validate(self, value: Any) -> None:
        self.parse(json.dumps(value))

    def parse(self, text: str) -> Any:
        import pydantic

        try:
            value = self._validator.validate_json(text)
        except pydantic.ValidationError as error:
            raise ValidationError(_problems(error.errors(include_url=False), text), text) from error
        super().parse(text)  # Pydantic is laxer than the masks, and does not know json_schema_extra
        return value


def _check_size(annotation: Any) -> None:
    """Hashing, printing and Pydantic all go through a type's arguments as a tree, however many of them are shared."""
    budget, pending = Budget(), [(annotation, 0)]
    while pending:
        part, depth = pending.pop()
        budget.spend(_TYPE_ARGUMENT, "the type")
        if depth > LIMITS.nesting:
            raise LIMITS.exceeded("nesting", "the type")
        if get_origin(part) is not Literal:
            pending += [(argument, depth + 1) for argument in get_args(part)]


def _problems(errors: list[Any], text: str) -> list[Problem]:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        data = None
    return list(dict.fromkeys(Problem(_json_path(data, error), error["msg"]) for error in errors))


def _json_path(data: Any, error: Any) -> tuple[str | int, ...]:
    """Pydantic's location without the labels that it gives to the branches of unions."""
    path = []
    for step in error["loc"]:
        is_index = isinstance(data, list) and isinstance(step, int) and step < len(data)
        if is_index or (isinstance(data, dict) and step in data):
            path.append(step)
            data = data[step]
    return (*path, *error["loc"][-1:]) if error["type"] == "missing" else tuple(path)


@lru_cache(maxsize=256)
def _cached_schema(annotation: Any, spelling: str) -> TypeSchema:
    """The spelling tells apart types that compare equal, such as unions in another order."""
    return TypeSchema(annotation)


def _type_schema(annotation: Any) -> TypeSchema:
    _check_size(annotation)
    try:
        hash(annotation)
    except TypeError:
        return TypeSchema(annotation)
    return _cached_schema(annotation, repr(annotation))


def schema_for(output: Any) -> JsonSchema:
    """The schema of an output that is given as a JSON Schema or as a Python type."""
    if isinstance(output, JsonSchema):
        return output
    return JsonSchema(output) if isinstance(output, (Mapping, bool, str, Path)) else _type_schema(output)


def compile_type(annotation: Any, **options: Any) -> tuple[TypeSchema, Node]:
    schema = _type_schema(annotation)
    return schema, schema.lower(**options)
