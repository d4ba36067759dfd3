"""What a chat gives back: a reply, and the events that lead up to it."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from structgen.runtime import Completion, Token, Usage


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]
    arguments_json: str = field(repr=False, compare=False)
    """The call's `ArgumentsDelta` texts, joined."""


@dataclass(frozen=True, slots=True)
class Reply:
    content: str
    tool_calls: list[ToolCall]
    """Only calls that the model finished."""
    finish_reason: Literal["stop", "tool_calls", "length"]
    value: Any
    """The content as the `output` type, if one was given and the model answered in place of calling."""
    cut_fields: tuple[tuple[str | int, ...], ...]
    """The paths in `value` that a limit decided."""
    thinking: str
    thinking_cut: bool
    """The thinking reached its budget, and was closed for the model."""
    completion: Completion = field(repr=False)
    """The text and the tokens as the model wrote them, with all markers."""
    logprobs: tuple[Token, ...] = field(repr=False)
    """The tokens of the content."""

    @property
    def usage(self) -> Usage:
        return self.completion.usage

    @property
    def message(self) -> dict[str, Any]:
        """The reply as an OpenAI-shaped message, to append to the conversation."""
        message: dict[str, Any] = {"role": "assistant", "content": self.content}
        if self.thinking:
            message["reasoning_content"] = self.thinking
        if self.tool_calls:
            message["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments_json}}
                for call in self.tool_calls
            ]
        return message


@dataclass(frozen=True, slots=True)
class _Event:
    sample: int = field(default=0, kw_only=True, repr=False)
    """Which of the `n` replies this belongs to."""


@dataclass(frozen=True, slots=True)
class TextDelta(_Event):
    text: str
    logprobs: tuple[Token, ...] = field(default=(), repr=False)


@dataclass(frozen=True, slots=True)
class ThinkingDelta(_Event):
    text: str


@dataclass(frozen=True, slots=True)
class CallStarted(_Event):
    """A limit may still cut this call. Run only those of the final reply."""

    index: int
    id: str
    name: str


@dataclass(frozen=True, slots=True)
class ArgumentsDelta(_Event):
    """The next part of a call's arguments, as JSON whatever the model's own format."""

    index: int
    text: str


@dataclass(frozen=True, slots=True)
class ReplyDone(_Event):
    reply: Reply


ChatEvent: TypeAlias = TextDelta | ThinkingDelta | CallStarted | ArgumentsDelta | ReplyDone
