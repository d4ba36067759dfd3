"""The values of a JSON answer, each with the tokens that wrote it."""

import bisect
import codecs
import math
from dataclasses import dataclass, field
from typing import Any

from structgen.runtime import Completion, Origin, Token
from structgen.tasks.generation.partial import PartialJson, Path


@dataclass(frozen=True, slots=True)
class Field:
    path: Path
    value: Any
    start: int
    end: int
    """With `start`, the characters of the value in the answer's text."""
    tokens: tuple[Token, ...] = field(repr=False)
    cut: bool
    """A limit wrote it or ended it, so it is not the model's answer."""

    @property
    def probability(self) -> float:
        """Of its tokens, among those that the grammar allowed; 0 if it is cut. It is not calibrated."""
        return 0.0 if self.cut else math.exp(sum(token.logprob for token in self.tokens))

    @property
    def forced(self) -> bool:
        """The grammar left the model no choice within it."""
        return all(token.origin is Origin.FORCED for token in self.tokens)

    @property
    def is_leaf(self) -> bool:
        return not (self.value and isinstance(self.value, dict | list))


def read_fields(completion: Completion) -> dict[Path, Field]:
    """The leaves of a JSON answer: its scalars and its empty containers."""
    return {found.path: found for found in read_values(completion) if found.is_leaf}


def read_values(completion: Completion) -> list[Field]:
    """Every finished value of a JSON answer, inner ones before the container that holds them."""
    parser, tokens = PartialJson(), completion.tokens
    try:
        parser.feed(completion.text, final=True)
    except ValueError:  # It was cut, unsteered, in the middle of a word or a number.
        if completion.finish_reason == "stop":
            raise
    starts, ends = _character_ranges(tokens)
    steered = [token.origin is Origin.STEERED for token in tokens] + [completion.finish_reason == "length"]
    values = []
    for path, value, start, end in parser.spans:
        first, after = bisect.bisect_right(ends, start), bisect.bisect_left(starts, end)
        if isinstance(value, dict | list):
            cut = steered[after - 1]
        else:
            # A number has no closing mark: whoever wrote the next character decided where it ends.
            is_number = isinstance(value, int | float) and not isinstance(value, bool)
            cut = any(steered[first : bisect.bisect_right(ends, end) + 1 if is_number else after])
        values.append(Field(path, value, start, end, tokens[first:after], cut))
    return values


def _character_ranges(tokens: tuple[Token, ...]) -> tuple[list[int], list[int]]:
    """For each token, the first character that it touches and the one after the last."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    starts, ends, offset = [], [], 0
    for token in tokens:
        starts.append(offset)
        offset += len(decoder.decode(token.piece))
        ends.append(offset + bool(decoder.getstate()[0]))
    return starts, ends
