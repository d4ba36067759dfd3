"""Tools, calls and results as plain text, for a template that cannot write them itself."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from structgen.chat.formats import patterns
from structgen.chat.formats.calls import CallFormat
from structgen.chat.guard import Guard, Markup
from structgen.chat.messages import Message, merge_neighbours, paragraphs
from structgen.chat.signatures import Signature

_PYTHON_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "null"}
_SHOWN_KEYWORDS = ("format", "pattern", "minimum", "maximum", "default")
_MOST_CHOICES, _DEEPEST = 40, 4


def describe_tool(tool: Signature, *, briefly: bool = False) -> str:
    """A line for the tool and one for each parameter; or `briefly`, one in all."""
    name, parameters, summary = tool.name, tool.parameters, " ".join(tool.description.split())
    properties = parameters.get("properties", {})
    if briefly:
        return f"{name}({', '.join(properties)}): {summary}"
    lines = [f"{name}: {summary}" if summary else name]
    for key, schema in properties.items():
        optional = "" if key in parameters.get("required", ()) else ", optional"
        line = f"- {key} ({_type(schema, parameters, 0)}{optional})"
        lines.append(f"{line}: {note}" if (note := _note(schema)) else line)
    return "\n".join(lines)


def _note(schema: object) -> str:
    return " ".join(str(schema.get("description", "")).split()) if isinstance(schema, Mapping) else ""


def _type(schema: object, root: Mapping[str, Any], depth: int) -> str:
    if not isinstance(schema, Mapping) or depth > _DEEPEST:
        return "any"
    if "$ref" in schema:
        target = root.get("$defs", root.get("definitions", {})).get(schema["$ref"].rpartition("/")[2])
        return _type(target, root, depth + 1)
    if "enum" in schema or "const" in schema:
        values = schema.get("enum", [schema.get("const")])
        return " | ".join([_json(value) for value in values[:_MOST_CHOICES]] + ["..."] * (len(values) > _MOST_CHOICES))
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(_type(option, root, depth + 1) for option in options)
    kinds = schema.get("type", "any")
    shown = " | ".join(
        _of_kind(kind, schema, root, depth + 1) for kind in ([kinds] if isinstance(kinds, str) else kinds)
    )
    return shown + "".join(f", {key} {_json(schema[key])}" for key in _SHOWN_KEYWORDS if schema.get(key) is not None)


def _of_kind(kind: str, schema: Mapping[str, Any], root: Mapping[str, Any], depth: int) -> str:
    if kind == "array":
        return f"list[{_type(schema['items'], root, depth)}]" if "items" in schema else "list"
    if kind != "object":
        return _PYTHON_TYPES.get(kind, "any")
    members = [
        f"{_json(key)}: {_type(value, root, depth)}" + (f" ({_note(value)})" if _note(value) else "")
        for key, value in schema.get("properties", {}).items()
    ]
    return f"{{{', '.join(members)}}}" if members else "dict"


def write_calls(calls: Sequence[tuple[str, Mapping[str, Any]]], layout: CallFormat, guard: Guard) -> Markup:
    """For formats whose values are JSON. The format's own markers are the only ones in the result."""
    written = []
    for name, arguments in calls:
        if (pairs := layout.pairs) is None:
            body = _json(arguments)
        else:
            body = pairs.separator.join(
                patterns.write(pairs.before, key=key) + _json(value) + pairs.after for key, value in arguments.items()
            )
        head = patterns.write(layout.head, name=guard.wedged(name))
        written.append(head + guard.wedged(body) + patterns.write(layout.tail))
    separator = patterns.write(layout.separator)
    return Markup(patterns.write(layout.opening) + separator.join(written) + patterns.write(layout.closing))


def as_plain_turns(messages: Sequence[Message], layout: CallFormat, guard: Guard) -> list[dict[str, Any]]:
    """Calls go into the assistant's content, and results are said by the user."""
    turns = []
    for message in merge_neighbours([_quoted(m) if m["role"] == "tool" else m for m in messages], ("tool",)):
        if message["role"] == "tool":
            message = {"role": "user", "content": message["content"]}
        elif calls := message.pop("tool_calls", None):
            made = [(call["function"]["name"], call["function"]["arguments"]) for call in calls]
            message["content"] = Markup(paragraphs(guard.wedged(message["content"]), write_calls(made, layout, guard)))
        turns.append(message)
    return turns


def _quoted(result: Message) -> Message:
    """As one line of JSON, a result cannot pose as a second result, a list of tools or a request."""
    try:
        json.loads(result["content"])
        line = " ".join(part.strip() for part in result["content"].split("\n"))
    except (ValueError, RecursionError):
        line = _json(result["content"])
    return {"role": "tool", "content": f"Result of {result.get('name', 'the call')}: {line}"}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
