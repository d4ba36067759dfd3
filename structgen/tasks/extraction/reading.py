"""An answer's scalars as leaves: each with its probability, the value that the model meant, and its span."""

import json
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from structgen.runtime import Origin, Token
from structgen.tasks.extraction.bending import Bending
from structgen.tasks.extraction.grounding import Source
from structgen.tasks.extraction.plan import Plan
from structgen.tasks.extraction.questions import Form
from structgen.tasks.extraction.results import Path, Span
from structgen.tasks.extraction.shapes import Shape
from structgen.tasks.extraction.trees import Leaf, Tree, grown
from structgen.tasks.generation.partial import PartialJson

_SPACED = re.compile(r'" \w')
"""A word that was copied as its token, with the space before it."""
_IN_UTC = re.compile(r'(\d\d:\d\d):[\d.]+Z"\Z')
_NAMES_UTC = re.compile(r"\d ?Z\b|[+-]00:?00|(?i:\b(?:utc|gmt|zulu|greenwich|universal time))")


class Reading:
    """Takes an answer whole, or piece by piece as it is written."""

    def __init__(self, plan: Plan, chunk: Source, form: Form, answer: int) -> None:
        self._plan, self._chunk, self._form, self._answer = plan, chunk, form, answer
        self._parser, self._text = PartialJson(), ""
        self._tokens: list[Token] = []
        self._ends = [0]
        """The bytes before each token, and before the next one to come."""
        self._taken: set[Span] = set()
        self._previous: Span | None = None
        self.leaves: dict[Path, Leaf] = {}
        self.closed: set[Path] = set()
        """The paths of the finished values, containers included."""

    @property
    def tree(self) -> Tree:
        return grown(self._parser.value, self.leaves)

    def feed(self, text: str, tokens: Sequence[Token], *, final: bool = False) -> None:
        self._text += text
        self._tokens += tokens
        for token in tokens:
            self._ends.append(self._ends[-1] + len(token.piece))
        known = len(self._parser.spans)
        self._parser.feed(text, final=final)
        for path, value, start, end in self._parser.spans[known:]:
            self.closed.add(path)
            if not isinstance(value, dict | list):
                self.leaves[path] = self._leaf(value, self._plan.shape.at(path), start, end)

    def _leaf(self, value: Any, shape: Shape, start: int, end: int) -> Leaf:
        literal, before = self._text[start:end], len(self._text[:start].encode())
        first, after = bisect_right(self._ends, before) - 1, bisect_left(self._ends, before + len(literal.encode()))
        is_forced = all(token.origin is Origin.FORCED for token in self._tokens[first:after])
        # A lone space is where the model passed over null, and a number ends only with the token after it.
        first -= first > 0 and self._tokens[first - 1].piece == b" "
        tokens = self._tokens[first : after + literal[-1].isdigit()]
        leaf = Leaf(value, literal, 0.0, None, is_forced, self._answer, start, is_choice=bool(shape.choices))
        leaf.is_whole = all(token.origin is not Origin.STEERED for token in tokens)
        if leaf.is_whole:
            self._judge(leaf, shape, tokens)
        if shape.takes_local_time and self._has_invented_zone(leaf):
            leaf.literal, leaf.value = leaf.literal.removesuffix('Z"') + '"', leaf.value.removesuffix("Z")
        self._place(leaf)
        return leaf

    def _judge(self, leaf: Leaf, shape: Shape, tokens: Sequence[Token]) -> None:
        leaf.presence = math.exp(tokens[0].raw_logprob)
        leaf.probability = math.exp(sum(token.raw_logprob for token in tokens))
        bending = Bending(leaf, shape, tokens, self._plan.model.vocabulary)
        if meaning := bending.meaning(self._chunk):
            # A value that the schema forbids keeps its low probability, so an optional field goes without it.
            before, after = self._text[: leaf.start], self._text[leaf.start + len(leaf.literal) :]
            if self._form.parser.matches(before + meaning.literal + after):
                leaf.probability = meaning.probability
            leaf.literal, leaf.value = meaning.literal, json.loads(meaning.literal)
        elif self._chunk.occurrences(leaf.value):
            leaf.probability = bending.probability_as_spelt()
            if shape.is_free and _SPACED.match(leaf.literal):
                leaf.literal, leaf.value = leaf.literal.replace(" ", "", 1), leaf.value[1:]
        else:
            leaf.is_bent = bending.is_bent_string(self._chunk)

    def _has_invented_zone(self, leaf: Leaf) -> bool:
        """Models end a time with Z from habit, which makes a local time another instant."""
        clock = _IN_UTC.search(leaf.literal)
        if clock is None or self._chunk.has_only_other_times(clock[1]):  # Another time may be one converted to UTC.
            return False
        return not self._prompt_names_utc

    @cached_property
    def _prompt_names_utc(self) -> bool:
        messages = self._plan.conversation.about(self._chunk.text)
        return any(_NAMES_UTC.search(message["content"]) for message in messages)

    def _place(self, leaf: Leaf) -> None:
        """A value that recurs takes its spans in turn."""
        if spans := self._chunk.occurrences(leaf.value):
            free = [span for span in spans if span not in self._taken]
            leaf.span = self._previous = self._chunk.likeliest(free or spans, self._previous)
            leaf.is_repeat = not free
            self._taken.add(leaf.span)
