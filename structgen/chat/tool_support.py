"""Finds out what a template can do with tools, by rendering a call with it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import regex

from structgen.chat.formats import patterns
from structgen.chat.formats.calls import CALL_FORMATS, FALLBACK, CallFormat
from structgen.chat.grammar.pattern_nodes import pattern_node
from structgen.chat.messages import Message, as_messages
from structgen.chat.templates import Prompter, TemplateError
from structgen.ir import NEVER

_PARAMETERS = {"type": "object", "properties": {"zq_key": {"type": "integer", "description": ""}}, "required": []}
_TOOLS = [{"type": "function", "function": {"name": "zq_tool", "description": "Zq use", "parameters": _PARAMETERS}}]
_QUESTION = {"role": "user", "content": "Zq question"}
_RESULT = {"role": "tool", "content": "Zq result"}
_FIRST, _SECOND = 4817, 9263


@dataclass(frozen=True, slots=True)
class ToolSupport:
    format: CallFormat = FALLBACK
    lists_tools: bool = False
    writes_calls: bool = False
    """With their results. Otherwise both are written into the content of messages."""
    parallel: bool = True
    arguments_as_text: bool = False

    @classmethod
    def of(cls, prompter: Prompter) -> "ToolSupport":
        lists_tools = "Zq use" in _render(prompter, [_QUESTION])
        for as_text in (False, True):
            exchange = _render(prompter, [_QUESTION, _calling(_FIRST), _RESULT], as_text)
            if found := _format_of(exchange, prompter):
                both = _render(prompter, [_QUESTION, _calling(_FIRST, _SECOND), _RESULT, _RESULT], as_text)
                accented = _render(prompter, [_QUESTION, _calling("Zqé"), _RESULT], as_text)
                if found.pairs is None and r"Zq\u00e9" in accented:
                    found = replace(found, escapes=True)
                return cls(found, lists_tools, _RESULT["content"] in exchange, str(_SECOND) in both, as_text)
            if str(_FIRST) in exchange:
                return cls()  # a format that is not in the table
        for known in CALL_FORMATS.values():
            if known.sign and known.sign in prompter.template.source and _can_write(known, prompter):
                return cls(known, lists_tools)
        return cls()


def with_arguments_as_text(messages: Sequence[Message]) -> list[dict[str, Any]]:
    def as_text(call: dict[str, Any]) -> dict[str, Any]:
        arguments = json.dumps(call["function"]["arguments"], ensure_ascii=False)
        return call | {"function": call["function"] | {"arguments": arguments}}

    return [
        {**message, "tool_calls": list(map(as_text, message["tool_calls"]))} if "tool_calls" in message else {**message}
        for message in messages
    ]


def _calling(*values: object) -> Message:
    calls = [{"function": {"name": "zq_tool", "arguments": {"zq_key": value}}} for value in values]
    return {"role": "assistant", "tool_calls": calls}


def _render(prompter: Prompter, messages: Sequence[Message], as_text: bool = False) -> str:
    checked = as_messages(messages)
    try:
        return prompter.lay_out(with_arguments_as_text(checked) if as_text else checked, tools=_TOOLS)
    except TemplateError:
        return ""


def _format_of(exchange: str, prompter: Prompter) -> CallFormat | None:
    """The format that accounts for most of the text around the call."""
    best, longest = None, 0
    for known in CALL_FORMATS.values():
        pairs = known.pairs
        arguments = f'{{~"zq_key":~{_FIRST}~}}' if pairs is None else f"{pairs.before}{_FIRST}{pairs.after}"
        for head, tail in product(known.heads, known.tails):
            pattern = known.opening + head + arguments + tail + known.closing
            pattern = pattern.replace("$name", "zq_tool").replace("$key", "zq_key")
            if all(part in exchange for part in patterns.parts(pattern) if part[0] not in "~$"):
                match = regex.search(patterns.expression(pattern), exchange)
                if match and len(match[0]) > longest and _can_write(known, prompter):
                    best, longest = known, len(match[0])
    return best


def _can_write(known: CallFormat, prompter: Prompter) -> bool:
    return pattern_node(known.opening + known.head + known.tail + known.closing, prompter.vocabulary) is not NEVER
