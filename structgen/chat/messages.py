"""OpenAI-shaped messages, checked and put in the one shape that templates read."""

import json
from collections.abc import Mapping, Sequence
from itertools import count, groupby
from typing import Any, TypeAlias

from structgen.errors import UsageError

Message: TypeAlias = Mapping[str, Any]

FAILURE_PREFIX = "Error: "
"""How the result of a call that failed begins."""

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant", "tool": "tool"}


def as_messages(prompt: str | Sequence[Message]) -> list[dict[str, Any]]:
    """New messages whose content is a string and whose calls have their arguments as a dict."""
    if isinstance(prompt, str):
        return [{"role": "user", "content": prompt}]
    if not isinstance(prompt, Sequence) or not prompt:
        raise UsageError(f"a prompt is a string or a list of one or more messages, not {prompt!r:.80}")
    messages = [_message(message, f"messages[{index}]") for index, message in enumerate(prompt)]
    return _with_results_paired(messages)


def with_system(messages: str | Sequence[Message], text: str) -> list[dict[str, Any]]:
    """The messages with `text` at the end of the system message, which is added if there is none."""
    first, *rest = as_messages(messages)
    if first["role"] != "system":
        return [{"role": "system", "content": text}, first, *rest]
    return [first | {"content": paragraphs(first["content"], text)}, *rest]


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def merge_neighbours(messages: Sequence[Message], roles: Sequence[str]) -> list[dict[str, Any]]:
    """Joins each run of messages that have the same one of these roles."""
    merged: list[dict[str, Any]] = []
    for role, neighbours in groupby(messages, key=lambda message: message["role"]):
        run = [dict(message) for message in neighbours]
        merged += [_joined(run)] if role in roles and len(run) > 1 else run
    return merged


def _joined(run: Sequence[Message]) -> dict[str, Any]:
    joined = {key: value for message in run for key, value in message.items()}
    joined["content"] = paragraphs(*(message["content"] for message in run))
    if calls := [call for message in run for call in message.get("tool_calls", ())]:
        joined["tool_calls"] = calls
    return joined


def _message(given: object, where: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise UsageError(f'{where} must be a dict like {{"role": "user", "content": "..."}}, not {given!r:.80}')
    role = given.get("role")
    if not isinstance(role, str) or role not in _ROLES:
        raise UsageError(f"{where} has the role {role!r}; the roles are {', '.join(_ROLES)}")
    if given.get("content") is None and role != "assistant":
        raise UsageError(f"{where} has no content")
    message: dict[str, Any] = {"role": _ROLES[role], "content": _text(given.get("content"), f"{where}.content")}
    for key in ("name", "tool_call_id", "reasoning_content"):
        if given.get(key) is not None:
            message[key] = _text(given[key], f"{where}.{key}")
    if calls := given.get("tool_calls"):
        if role != "assistant" or not isinstance(calls, Sequence):
            raise UsageError(f"{where}.tool_calls must be a list, in an assistant's message")
        message["tool_calls"] = [_call(call, f"{where}.tool_calls[{index}]") for index, call in enumerate(calls)]
    return message


def _text(content: object, where: str) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list | tuple):
        raise UsageError(f"{where} must be a string or a list of text parts, not {type(content).__name__}")
    texts = []
    for part in content:
        match part:
            case {"type": "text", "text": str(text)}:
                texts.append(text)
            case _:
                raise UsageError(f"{where} has a part that is not text: {part!r:.60}")
    return "\n".join(texts)


def _call(given: object, where: str) -> dict[str, Any]:
    match given:
        case {"function": {"name": str(name), **function}, **call}:
            arguments = function.get("arguments") or {}
        case _:
            raise UsageError(f"{where} must have a function with a name")
    try:
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError) as error:
        raise UsageError(f"the arguments of {where} are not valid JSON: {error}") from None
    if not isinstance(arguments, Mapping):
        raise UsageError(f"the arguments of {where} must be an object")
    call_id = _text(call.get("id"), f"{where}.id")
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": dict(arguments)}}


def _with_results_paired(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Names each result after its call, and renumbers the ids: some templates insist on nine letters or digits."""
    waiting: list[tuple[str, dict[str, Any]]] = []
    numbers = count()
    for index, message in enumerate(messages):
        if "tool_calls" in message:
            waiting = [(call["id"], call) for call in message["tool_calls"]]
            for _, call in waiting:
                call["id"] = f"call{next(numbers):05}"
        elif message["role"] == "tool" and waiting:
            wanted, ids = message.get("tool_call_id"), [given for given, _ in waiting]
            if wanted and wanted not in ids and len(ids) > 1 and all(ids):
                raise UsageError(f"messages[{index}] answers the call {wanted!r}, but the open calls are {ids}")
            _, call = waiting.pop(ids.index(wanted) if wanted in ids else 0)
            message |= {"tool_call_id": call["id"], "name": call["function"]["name"]}
    # Most templates write no ids, so only its place tells the model which call a result belongs to.
    return [
        message
        for are_results, run in groupby(messages, key=lambda message: message["role"] == "tool")
        for message in (sorted(run, key=lambda result: result.get("tool_call_id", "")) if are_results else run)
    ]
