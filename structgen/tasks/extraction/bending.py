"""Finding out what a model meant where the grammar overruled it.

A model that copies 150 under a maximum of 100 is stopped at 15, and one that copies "12 March" into a date has to
finish it as a year. Neither is its answer. The token that it was refused tells which words it was copying.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from structgen.engine import TokenTable
from structgen.runtime import Origin, Token
from structgen.tasks.extraction.grounding import Source, as_number
from structgen.tasks.extraction.mentions import Mention
from structgen.tasks.extraction.shapes import Shape
from structgen.tasks.extraction.trees import Leaf, quoted

_OPENERS, _CLOSERS = ' ",:[{', ' ",]}\n'


class Meaning(NamedTuple):
    literal: str
    probability: float
    """That the model set out to copy these words."""


class _Wish(NamedTuple):
    """The value as the model would have begun it."""

    words: str
    is_whole: bool
    probability: float

    def begins(self, mention: Mention) -> bool:
        words = mention.words.casefold()
        return words == self.words if self.is_whole else words.startswith(self.words)


class Bending:
    """One finished leaf. `tokens` wrote it, and include the one that ended it."""

    def __init__(self, leaf: Leaf, shape: Shape, tokens: Sequence[Token], vocabulary: TokenTable) -> None:
        self._leaf, self._shape, self._tokens = leaf, shape, tokens
        self._refused = [
            b""
            if token.favourite is None or token.favourite in vocabulary.control_tokens
            else vocabulary.pieces[token.favourite]
            for token in tokens
        ]
        """Beside each token, the text that the model wanted in its place, if any."""

    def meaning(self, chunk: Source) -> Meaning | None:
        """The number, date or time of the text that the model was copying, if it wrote something else."""
        value, formats = self._leaf.value, self._shape.formats
        if self._shape.choices:
            return None
        if (number := as_number(value)) is not None and (self._shape.is_number or not isinstance(value, str)):
            return self._meant_number(number, chunk)
        if not isinstance(value, str) or not formats & {"date", "date-time", "time"}:
            return None
        mentions, start = (chunk.times, value[:8]) if "time" in formats else (chunk.dates, value[:10])
        for wish in self._wishes():
            meant = {option for mention in mentions if wish.begins(mention) for option in mention.values}
            if len(meant) == 1 and start not in meant:
                return Meaning(quoted(meant.pop() + value.removeprefix(start)), wish.probability)
        return None

    def _meant_number(self, number: str, chunk: Source) -> Meaning | None:
        wish = next((wish for wish in self._wishes() if any(map(wish.begins, chunk.numbers))), None)
        if wish is not None:
            copied = list(filter(wish.begins, chunk.numbers))
        else:
            wish = _Wish("", False, self._leaf.probability)
            copied = [] if chunk.occurrences(self._leaf.value) else self._cut_or_forced(chunk.numbers)
        if not copied or any(number in mention.values for mention in copied):
            return None
        return Meaning(copied[0].values[0], wish.probability)

    def _cut_or_forced(self, numbers: Sequence[Mention]) -> list[Mention]:
        """No token is refused where JSON ends 1.299,00 at its comma, nor where a range of years dictates the 9."""
        digits = self._leaf.literal.strip('"')
        for index, token in enumerate(self._tokens):
            if token.origin is Origin.FORCED and token.piece.strip().isdigit():
                start = self._words(index)
                return [one for one in numbers if one.words.startswith(start) and len(one.words) == len(digits)]
        return [one for one in numbers if "." in digits and one.words.startswith(digits + ",")]

    def is_bent_string(self, chunk: Source) -> bool:
        """Whether a format, a pattern or a length decided the value, which the text must not hold."""
        value, shape = self._leaf.value, self._shape
        if not isinstance(value, str) or shape.is_free or shape.choices:
            return False
        # At its greatest length a string is closed without asking the model. A code may well be just that long.
        if len(value) == shape.max_length and (" " in value or value in chunk.text):
            return True
        # A model that wanted to stop before a time's seconds, or a date's day, has said what it meant.
        may_stop = bool(shape.formats & {"date", "date-time", "time"}) or not shape.has_pattern
        return any(
            refused and self._words(index) and not (may_stop and b'"' in refused)
            for index, refused in enumerate(self._refused)
        )

    def probability_as_spelt(self) -> float:
        """That the model would rather have written "$4.50" or "High" says nothing against 4.5 or "high"."""
        pairs = zip(self._tokens, self._refused, strict=True)
        return math.exp(
            sum(token.logprob if refused and b"null" not in refused else token.raw_logprob for token, refused in pairs)
        )

    def _wishes(self) -> Iterator[_Wish]:
        logprob = 0.0
        for index, (token, refused) in enumerate(zip(self._tokens, self._refused, strict=True)):
            if refused and (words := self._words(index, refused)):
                forbidden = -math.expm1(min(token.raw_logprob - token.logprob, 0.0))
                bare = words.rstrip(_CLOSERS)
                is_whole = bare != words.rstrip(" ")
                yield _Wish((bare if is_whole else words).casefold(), is_whole, math.exp(logprob) * forbidden)
            logprob += token.raw_logprob

    def _words(self, count: int, following: bytes = b"") -> str:
        written = b"".join(token.piece for token in self._tokens[:count]) + following
        return written.decode(errors="ignore").lstrip(_OPENERS)
