"""One question put to the model about one chunk, and what it wrote."""

import dataclasses
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, dropwhile

from structgen.chat.messages import Message
from structgen.runtime import Completion, Token
from structgen.tasks.extraction.grounding import Source
from structgen.tasks.extraction.questions import Form, Question
from structgen.tasks.extraction.results import Path, Span
from structgen.tasks.extraction.trees import Leaf, Tree, grown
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
        return grown(json.loads(self.completion.text), dict(self.leaves(self.completion)))

    def leaves(self, completion: Completion) -> Iterator[tuple[Path, Leaf]]:
        """The finished scalars, each with its probability and its span. A value that recurs takes its spans in turn."""
        text, tokens = completion.text, completion.tokens
        places = {id(token): index for index, token in enumerate(tokens)}
        taken: set[Span] = set()
        previous = None
        for path, found in read_fields(completion).items():
            if isinstance(found.value, dict | list):
                continue
            first, after = places[id(found.tokens[0])], places[id(found.tokens[-1])] + 1
            # A lone space is where the model passed over null, and a number ends only with the token after it.
            first -= first > 0 and tokens[first - 1].piece == b" "
            after += text[found.end - 1].isdigit()
            probability = 0.0 if found.cut else math.exp(sum(token.raw_logprob for token in tokens[first:after]))
            leaf = Leaf(
                found.value, text[found.start : found.end], probability, None, found.forced, self.number, found.start
            )
            leaf.is_whole = not found.cut
            begun = list(dropwhile(lambda token: token.piece.endswith(b'"'), found.tokens))[1:]
            leaf.refused = tuple(token.favourite for token in begun if token.favourite is not None and token.overruled)
            if spans := self.chunk.occurrences(leaf.value):
                free = [span for span in spans if span not in taken]
                leaf.span = previous = self.chunk.likeliest(free or spans, previous)
                taken.add(leaf.span)
            yield path, leaf
