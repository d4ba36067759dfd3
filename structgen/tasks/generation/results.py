"""A finished generation, parsed and validated."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from structgen.errors import StructgenError
from structgen.grammar import Grammar
from structgen.runtime import Completion, FinishReason, Token, Usage
from structgen.tasks.generation.fields import Field, read_fields, read_values
from structgen.tasks.generation.partial import Path

T = TypeVar("T")

_FIELDS_NAMED = 6


@dataclass(frozen=True)
class Result(Generic[T]):
    value: T
    """The parsed output, or the text itself. None if a limit cut it and no valid value could be made of it."""
    text: str
    finish_reason: FinishReason
    """With "length", a limit ended the answer or a part of it: see `cut_fields`."""
    usage: Usage
    completion: Completion = field(repr=False)
    is_json: bool = field(default=False, repr=False)

    @property
    def tokens(self) -> tuple[Token, ...]:
        return self.completion.tokens

    @cached_property
    def fields(self) -> dict[Path, Field]:
        """Each leaf of a JSON output, by its path."""
        return read_fields(self.completion) if self.is_json else {}

    @cached_property
    def cut_fields(self) -> tuple[Path, ...]:
        """The values that a limit wrote or ended. The empty path, the output itself, is named if no other is."""
        if self.finish_reason == "stop":
            return ()
        values = read_values(self.completion) if self.is_json else []
        return tuple(value.path for value in values if value.cut and value.path) or ((),)

    def require_finished(self) -> T:
        """The value, if all of it is the model's own answer."""
        if self.finish_reason == "length":
            raise TruncatedError(self)
        return self.value


class TruncatedError(StructgenError):
    """A limit ended the answer. `result` has what was written, and names the fields that the limit decided."""

    def __init__(self, result: Result[Any]) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        names = [".".join(map(str, path)) or "the output" for path in self.result.cut_fields]
        more = f" and {len(names) - _FIELDS_NAMED} more" * (len(names) > _FIELDS_NAMED)
        cause = (
            "the model kept repeating itself"
            if self.result.completion.curbed
            else f"the answer ran out of tokens after {self.result.usage.completion_tokens}"
        )
        advice = "bound it in the schema" if self.result.completion.curbed else "raise max_tokens or context_size"
        return f"{cause}, which cut {', '.join(names[:_FIELDS_NAMED])}{more}: {advice}"


class InvalidOutputError(StructgenError, ValueError):
    """The text follows the grammar, but a validator rejects its value. `result` has the text."""

    def __init__(self, result: Result[None], reason: str) -> None:
        super().__init__(result, reason)
        self.result, self.reason = result, reason

    def __str__(self) -> str:
        return f"the model's answer is not valid: {self.reason}"


def read_result(completion: Completion, grammar: Grammar | None) -> Result[Any]:
    def result(value: T) -> Result[T]:
        is_json = grammar is not None and grammar.schema is not None
        return Result(value, completion.text, completion.finish_reason, completion.usage, completion, is_json)

    if grammar is None:
        return result(completion.text)
    try:
        # A finished text has been matched already, and with its tokens.
        read = grammar.value_of if completion.finish_reason == "stop" else grammar.parse
        return result(read(completion.text))
    except StructgenError as error:
        if completion.finish_reason == "length":
            return result(None)
        raise InvalidOutputError(result(None), str(error)) from error
