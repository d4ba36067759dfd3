"""A tool: a signature for the model, and perhaps a function to run."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

from structgen.chat.signatures import Signature, open_parameters, python_signature, schema_signature
from structgen.errors import UsageError
from structgen.frontends.python_types import TypeSchema


@dataclass(frozen=True, slots=True)
class Tool:
    """Needed only to rename a tool, or to give a JSON Schema a function."""

    signature: Signature
    function: Callable[..., Any] | None

    @classmethod
    def of(cls, source: "ToolSource", *, name: str | None = None, description: str | None = None) -> "Tool":
        """From a plain or async function, a Pydantic model, an OpenAI-shaped dict or another tool."""
        if isinstance(source, Tool):
            given = {"name": name, "description": description}
            changes: dict[str, Any] = {key: text for key, text in given.items() if text is not None}
            return cls(replace(source.signature, **changes), source.function) if changes else source
        if isinstance(source, Mapping):
            spec = source.get("function", source)
            if source.get("type", "function") != "function" or not isinstance(spec, Mapping) or "name" not in spec:
                raise UsageError(
                    f'a tool is like {{"type": "function", "function": {{"name": ...}}}}, not {source!r:.80}'
                )
            if "input_schema" in spec or "inputSchema" in spec:
                raise UsageError(f'the schema of the tool {spec["name"]} must be under "parameters"')
            summary = description or spec.get("description") or ""
            return cls.from_schema(name or spec["name"], summary, spec.get("parameters"))
        if not callable(source):
            raise UsageError(f"a tool is a function, a Pydantic model or a dict, not {source!r:.80}")
        can_run = not _is_model(source) or "__call__" in dir(source)
        return cls(python_signature(source, name, description), source if can_run else None)

    @classmethod
    def from_schema(
        cls,
        name: str,
        description: str,
        parameters: Mapping[str, Any] | None,
        function: Callable[..., Any] | None = None,
    ) -> "Tool":
        """The function gets the arguments as keywords."""
        return cls(schema_signature(name, description, parameters), function)

    @property
    def name(self) -> str:
        return self.signature.name

    def bind(self, arguments_json: str) -> Callable[[], Any]:
        """The function with these arguments, validated and converted to the types that it declares."""
        assert self.function is not None
        parsed = self.signature.schema.parse(arguments_json)
        if not isinstance(self.signature.schema, TypeSchema):
            return partial(self.function, **parsed)
        if _is_model(self.function):
            return partial(parsed.__call__)
        values = list(zip(open_parameters(self.function), vars(parsed).values(), strict=True))
        by_position = [value for parameter, value in values if parameter.kind is parameter.POSITIONAL_ONLY]
        return partial(self.function, *by_position, **{p.name: value for p, value in values[len(by_position) :]})


ToolSource: TypeAlias = Tool | Callable[..., Any] | Mapping[str, Any]
ToolChoice: TypeAlias = str | Mapping[str, Any] | None


def as_tools(sources: Iterable[ToolSource] | None) -> list[Tool]:
    if isinstance(sources, str | Mapping) or not isinstance(sources, Iterable | None):
        raise UsageError(f"tools must be a list, not {type(sources).__name__}")
    tools = [Tool.of(source) for source in sources or ()]
    for name, count in Counter(tool.name for tool in tools).items():
        if count > 1:
            raise UsageError(f"{count} tools have the name {name}")
    return tools


def apply_choice(choice: ToolChoice, offered: tuple[Signature, ...]) -> tuple[tuple[Signature, ...], bool]:
    """The tools that may be called, and whether one must be."""
    match choice:
        case None | "auto":
            return offered, False
        case "none":
            return (), False
        case "required" if offered:
            return offered, True
        case str(name) | {"type": "function", "function": {"name": str(name)}}:
            if named := tuple(signature for signature in offered if signature.name == name):
                return named, True
            known = ", ".join(signature.name for signature in offered)
            raise UsageError(
                f"tool_choice is {name!r}, but " + (f"the tools are {known}" if known else "no tool is given")
            )
    raise UsageError(f'tool_choice must be "auto", "none", "required" or a tool\'s name, not {choice!r:.80}')


def _is_model(source: object) -> bool:
    return inspect.isclass(source) and hasattr(source, "model_fields")
