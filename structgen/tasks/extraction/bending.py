"""Finding out what a model meant where the grammar overruled it.

A model that copies 150 under a maximum of 100 is stopped at 15, and one that copies "12 March" into a date has to
finish it as a year. Neither is its answer. The token that it was refused tells which words it was copying.
"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from structgen.engine import TokenTable
from structgen.runtime import Origin, Token
from structgen.tasks.extraction.grounding import Source, as_number
from structgen.tasks.extraction.mentions import Mention, has_am_or_pm
from structgen.tasks.extraction.shapes import Shape
from structgen.tasks.extraction.trees import Leaf, quoted

_OPENERS, _CLOSERS = ' ",:[{', ' ",]}\n'
_GUESSED_DATE = 0.1
"""A date that is less likely than this, and is none of those in the text, was miscopied rather than worked out."""
_FARTHEST_YEARS = 100
_MORNING = re.compile(r"(?:^|(?<=T))(0\d|1[01])(:\d\d:\d\d)")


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


def _wanted(token: Token, vocabulary: TokenTable) -> bytes:
    """The text that the model wanted in the token's place, if any."""
    favourite = token.favourite
    return b"" if favourite is None or favourite in vocabulary.control_tokens else vocabulary.pieces[favourite]


def _has_stray_year(value: str, chunk: Source) -> bool:
    """A model that has begun to copy 23 October or 18.01. goes on with a year such as 2300 or 1801, and is sure."""
    year = value[:4]
    if not year.isdecimal() or chunk.occurrences(year):
        return False
    years = {int(date[:4]) for mention in chunk.dates for date in mention.values}
    is_far = bool(years) and all(abs(int(year) - known) > _FARTHEST_YEARS for known in years)
    return is_far or any(re.sub(r"[-/.]", "", mention.words).startswith(year) for mention in chunk.dates)


class Bending:
    """One finished leaf. `tokens` wrote it, and include the one that ended it."""

    def __init__(self, leaf: Leaf, shape: Shape, tokens: Sequence[Token], vocabulary: TokenTable) -> None:
        self._leaf, self._shape, self._tokens = leaf, shape, tokens
        self._refused = [_wanted(token, vocabulary) for token in tokens]

    def meaning(self, chunk: Source) -> Meaning | None:
        """The number, date or time of the text that the model was copying, if it wrote something else."""
        value, shape = self._leaf.value, self._shape
        if shape.choices:
            return None
        if (number := as_number(value)) is not None and (shape.is_number or not isinstance(value, str)):
            return self._meant_number(number, chunk)
        if not isinstance(value, str) or not (shape.is_date or shape.is_time):
            return None
        mentions, start = (chunk.times, value[:8]) if shape.is_time else (chunk.dates, value[:10])
        for wish in self._wishes():
            meant = {option for mention in mentions if wish.begins(mention) for option in mention.values}
            if len(meant) == 1 and start not in meant:
                return Meaning(quoted(meant.pop() + value.removeprefix(start)), wish.probability)
        return self._meant_afternoon(value, chunk)

    def _meant_afternoon(self, value: str, chunk: Source) -> Meaning | None:
        """A time has no room for the "pm" that follows the digits that the model copied."""
        if morning := _MORNING.search(value):
            later = f"{int(morning[1]) + 12}{morning[2]}"
            times = {time.values[0]: time for time in chunk.times}
            if morning[0] not in times and later in times and has_am_or_pm(times[later]):
                return Meaning(quoted(value.replace(morning[0], later)), self._leaf.probability)
        return None

    def _meant_number(self, number: str, chunk: Source) -> Meaning | None:
        wish = next((wish for wish in self._wishes() if any(map(wish.begins, chunk.numbers))), None)
        if wish is not None:
            copied = list(filter(wish.begins, chunk.numbers))
        else:
            wish = _Wish("", False, self._leaf.probability)
            copied = [] if chunk.occurrences(self._leaf.value) else self._cut_or_forced(chunk)
        if not copied or any(number in mention.values for mention in copied):
            return None
        return Meaning(copied[0].values[0], wish.probability)

    def _cut_or_forced(self, chunk: Source) -> list[Mention]:
        """No token is refused where 1.299,50 loses its comma or ends there, nor where a range dictates a digit."""
        digits, numbers = self._leaf.literal.strip('"'), chunk.numbers
        for index, token in enumerate(self._tokens):
            if token.origin is Origin.FORCED and token.piece.strip().isdigit():
                start = self._words(index)
                return [one for one in numbers if one.words.startswith(start) and len(one.words) == len(digits)]
        if self._shape.is_number and self._tokens[-1].piece.startswith(b","):
            cut = [one for one in numbers if one.words.startswith(f"{digits},") and one.words in chunk.glosses]
            if cut:
                return cut
        grouped = [one for one in numbers if 0 < one.words.find(".") < one.words.find(",") <= len(digits)]
        return [one for one in grouped if one.words.replace(",", "").startswith(digits)]

    def is_bent_string(self, chunk: Source) -> bool:
        """For a value that the text does not hold: whether it was made to fit a format, a pattern or a length."""
        value, shape = self._leaf.value, self._shape
        if not isinstance(value, str) or shape.is_free or shape.choices:
            return False
        if shape.is_date and chunk.dates and (self._leaf.probability < _GUESSED_DATE or _has_stray_year(value, chunk)):
            return True
        # At its greatest length a string is closed without asking the model. A code may well be just that long.
        if len(value) == shape.max_length and (" " in value or value in chunk.text):
            return True
        # A model that wanted to stop before a time's seconds, or a date's day, has said what it meant.
        may_stop = shape.is_date or shape.is_time or not shape.has_pattern
        return any(
            refused and self._words(index) and not (may_stop and b'"' in refused)
            for index, refused in enumerate(self._refused)
        )

    def probability_as_spelt(self) -> float:
        """That the model would rather have written "$4.50" or "High" says nothing against 4.5 or "high"."""
        is_text = isinstance(self._leaf.value, str) and self._shape.is_free
        logprob = 0.0
        for index, (token, refused) in enumerate(zip(self._tokens, self._refused, strict=True)):
            # In free text only the opening mark is a matter of spelling.
            is_spelling = refused and b"null" not in refused and not (is_text and self._words(index, refused))
            logprob += token.logprob if is_spelling else token.raw_logprob
        return math.exp(logprob)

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
