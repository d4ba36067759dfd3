"""One question put to the model about one chunk, and what it wrote."""

import dataclasses
import json
import math
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from structgen.chat.messages import Message
from structgen.runtime import Completion, Token
from structgen.tasks.extraction.grounding import Source
from structgen.tasks.extraction.questions import Form, Question
from structgen.tasks.extraction.results import Path, Span
from structgen.tasks.extraction.trees import Leaf, Tree, leaves
from structgen.tasks.generation.fields import read_fields


@dataclass(eq=False)
class Answer:
    number: int
    chunk: Source
    question: Question
    form: Form
    messages: list[Message]
    prompt: list[int]
    completion: Completion = dataclasses.field(init=False)

    def take(self, completion: Completion, kept: tuple[Token, ...]) -> None:
        """The tokens that a repair kept still have the probabilities with which the model first chose them."""
        text = completion.text.removesuffix(",") + "}" if completion.text.endswith(",") else completion.text
        self.completion = dataclasses.replace(completion, text=text, tokens=kept + completion.tokens[len(kept) :])

    def tokens_before(self, start: int) -> tuple[Token, ...]:
        """The tokens that end no later than this character."""
        tokens, limit = self.completion.tokens, len(self.completion.text[:start].encode())
        return tokens[: sum(end <= limit for end in accumulate(len(token.piece) for token in tokens))]

    def tree(self) -> Tree:
        text, fields = self.completion.text, read_fields(self.completion)

        def grown(value: Any, path: Path) -> Tree:
            if isinstance(value, dict):
                return {key: grown(child, (*path, key)) for key, child in value.items()}
            if isinstance(value, list):
                return [grown(child, (*path, index)) for index, child in enumerate(value)]
            found = fields[path]
            probability = 0.0 if found.cut else math.exp(sum(token.raw_logprob for token in found.tokens))
            return Leaf(value, text[found.start : found.end], probability, None, found.forced, self.number, found.start)

        tree = grown(json.loads(text), ())
        _locate(tree, self.chunk)
        return tree


def _locate(tree: Tree, chunk: Source) -> None:
    """A value that recurs takes its occurrences in turn."""
    taken: set[Span] = set()
    previous = None
    for _, leaf in leaves(tree):
        if spans := chunk.occurrences(leaf.value):
            leaf.span = previous = chunk.likeliest([span for span in spans if span not in taken] or spans, previous)
            taken.add(leaf.span)
