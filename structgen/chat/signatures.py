"""What a model is told of a tool, read from a dict, a function or a Pydantic model, and remembered."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Annotated, Any
from weakref import WeakKeyDictionary

from structgen.chat.formats.patterns import NAME
from structgen.errors import GrammarError, StructgenError, UsageError
from structgen.frontends.json_schema import JsonSchema
from structgen.frontends.python_types import TypeSchema

MOST_REMEMBERED_TOOLS = 4096

_LONGEST_NAME = 128
_NO_PARAMETERS = {"type": "object", "properties": {}, "additionalProperties": False}
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


@dataclass(frozen=True, eq=False)
class Signature:
    """There is one for each distinct tool, so all that is compiled for it serves every later turn."""

    name: str
    description: str
    schema: JsonSchema
    parameters: dict[str, Any]

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(NAME, self.name) or len(self.name) > _LONGEST_NAME:
            raise UsageError(
                f"a tool's name has 1 to {_LONGEST_NAME} letters, digits and _ . / -, unlike {self.name!r}"
            )
        if not isinstance(self.description, str):
            raise UsageError(f"the description of the tool {self.name} must be a string")

    @property
    def spec(self) -> dict[str, Any]:
        """The tool as chat templates and OpenAI's API expect it."""
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}


def schema_signature(name: str, description: str, parameters: Mapping[str, Any] | None) -> Signature:
    try:
        source = json.dumps([name, description, parameters or _NO_PARAMETERS])
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"the tool {name} is not plain JSON: {error}") from None
    return _schema_signature(source)


@lru_cache(maxsize=MOST_REMEMBERED_TOOLS)
def _schema_signature(source: str) -> Signature:
    name, description, parameters = json.loads(source)
    if not isinstance(parameters, dict) or parameters.get("type", "object") != "object":
        raise UsageError(f"the parameters of the tool {name} must be the JSON Schema of an object")
    parameters = {"type": "object", **parameters}
    try:
        return Signature(name, description, JsonSchema(parameters), parameters)
    except GrammarError as error:
        raise type(error)(f"{error.reason} (in the parameters of the tool {name})", pointer=error.pointer) from error


_known: WeakKeyDictionary[object, dict[object, Signature]] = WeakKeyDictionary()


def python_signature(source: Callable[..., Any], name: str | None, description: str | None) -> Signature:
    """Of a function or a Pydantic model. The arguments that a `partial` fixes are hidden from the model."""
    inner = source.func if isinstance(source, partial) else source
    fixed = (len(source.args), *source.keywords) if isinstance(source, partial) else ()
    owner = inner if inspect.isroutine(inner) or inspect.isclass(inner) else type(inner)
    try:
        known = _known.setdefault(getattr(owner, "__func__", owner), {})
    except TypeError:  # a built-in
        known = {}
    key = (name, description, fixed, type(inner))
    if key not in known:
        known[key] = _python_signature(source, owner, owner.__name__ if name is None else name, description)
    return known[key]


def _python_signature(source: Callable[..., Any], owner: Any, name: str, description: str | None) -> Signature:
    import docstring_parser
    import pydantic

    documentation = docstring_parser.parse(inspect.cleandoc(owner.__doc__ or ""))
    notes = {entry.arg_name: entry.description for entry in documentation.params}
    try:
        is_model = inspect.isclass(source) and issubclass(source, pydantic.BaseModel)
        schema = TypeSchema(source if is_model else _arguments_model(source, name))
    except (StructgenError, pydantic.PydanticUserError, NameError, ValueError) as error:
        raise UsageError(f"cannot make a tool of {name}: {error}") from error
    assert isinstance(schema.source, Mapping)
    parameters = {key: value for key, value in schema.source.items() if key not in ("title", "description")}
    if parameters.get("type", "object") != "object":
        raise UsageError(f"cannot make a tool of {name}: its arguments are not an object")
    if "properties" in parameters:
        parameters["properties"] = {
            key: _shown(value, notes.get(key)) for key, value in parameters["properties"].items()
        }
    summary = (documentation.description or "").strip()
    return Signature(name, summary if description is None else description, schema, parameters)


def _shown(schema: Mapping[str, Any], note: str | None) -> dict[str, Any]:
    """Pydantic's titles only repeat the names."""
    return {key: value for key, value in schema.items() if key != "title"} | (
        {"description": note} if note and "description" not in schema else {}
    )


def open_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """The parameters that the model fills in."""
    fixed = function.keywords if isinstance(function, partial) else {}
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    return [parameter for parameter in parameters if parameter.kind not in _VARIADIC and parameter.name not in fixed]


def _arguments_model(function: Callable[..., Any], name: str) -> type:
    import pydantic

    # Aliases, because a parameter may have a name that no field can, such as _id or model_config.
    fields: dict[str, Any] = {
        f"argument_{index}": (
            Annotated[
                Any if parameter.annotation is parameter.empty else parameter.annotation,
                pydantic.Field(alias=parameter.name),
            ],
            ... if parameter.default is parameter.empty else parameter.default,
        )
        for index, parameter in enumerate(open_parameters(function))
    }
    return pydantic.create_model(name, __config__=pydantic.ConfigDict(extra="forbid"), **fields)
