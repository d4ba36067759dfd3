"""Watches one reply on the decode thread: closes thinking at its budget, and applies the fallback's nudges."""

import codecs
from collections.abc import Sequence

from structgen.chat.fallback.nudges import Nudges
from structgen.chat.formats import patterns
from structgen.chat.grammar.reply import ReplyShape, Thinking
from structgen.chat.reading.reader import ReplyReader
from structgen.runtime import Hook, Step

_DEFAULT_BUDGET = 2048


class Coach:
    """A `Hook`. Thinking never gets more than `budget` tokens, nor by default half of all that the limit allows."""

    def __init__(self, shape: ReplyShape, budget: int | None, nudges: Nudges | None, then: Hook | None) -> None:
        self._shape, self._budget, self._nudges, self._then = shape, budget, nudges, then
        self._reader = ReplyReader(shape)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._read = 0
        self.cut_thinking = False

    @property
    def is_needed(self) -> bool:
        return self._shape.thinking is not Thinking.OFF or self._nudges is not None or self._then is not None

    def __call__(self, step: Step) -> int | Sequence[int] | None:
        reader = self._reader
        if not reader.is_answering:
            reader.feed(self._decoder.decode(step.text[self._read :]))
            self._read = len(step.text)
        if reader.is_thinking and self._is_over_budget(step):
            self.cut_thinking = True
            return self._closing()
        if self._nudges is not None and not reader.is_thinking and not reader.is_answering:
            self._nudge(self._nudges, step)
        return None if self._then is None else self._then(step)

    def _is_over_budget(self, step: Step) -> bool:
        if self._budget is None:
            self._budget = min(_DEFAULT_BUDGET, (len(step.tokens) + step.remaining) // 2)
        inside_a_character = bool(self._decoder.getstate()[0])
        return len(step.tokens) >= self._budget and not inside_a_character

    def _nudge(self, nudges: Nudges, step: Step) -> None:
        written = step.text.decode(errors="ignore")
        if self._shape.thinking is not Thinking.OFF:
            written = written.split(patterns.write(self._shape.speech.turn.thinking_end), 1)[-1]
        if not written.strip():
            nudges.before_answer(step.logits)
        elif self._reader.is_calling or written.endswith(")"):
            nudges.within_calls(step.logits, written)
        else:
            nudges.before_name(step.logits, written)

    def _closing(self) -> list[int]:
        vocabulary = self._shape.speech.vocabulary
        parts = vocabulary.marker_pattern.split(patterns.write(self._shape.speech.turn.thinking_end))
        return [
            token
            for index, part in enumerate(parts)
            for token in ([vocabulary.markers[part]] if index % 2 else vocabulary.spell(part.encode()))
        ]
