"""One question put to the model about one chunk, and what it wrote."""

import dataclasses
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from structgen.runtime import Completion, Origin, Token
from structgen.tasks.extraction.bending import Bending
from structgen.tasks.extraction.evidence import Evidence
from structgen.tasks.extraction.grounding import Source
from structgen.tasks.extraction.plan import Plan
from structgen.tasks.extraction.questions import Form, Question
from structgen.tasks.extraction.results import Path, Span
from structgen.tasks.extraction.shapes import Shape
from structgen.tasks.extraction.trees import Leaf, Tree, grown, quoted
from structgen.tasks.generation import Result, TruncatedError
from structgen.tasks.generation.fields import read_fields

_PATIENCE = 16
"""Tokens."""


@dataclass(eq=False)
class Answer:
    plan: Plan
    number: int
    chunk: Source
    question: Question
    form: Form
    prompt: list[int]
    notes: list[str] = dataclasses.field(default_factory=list)
    """Why earlier versions of it were rejected."""
    completion: Completion = dataclasses.field(init=False)
    tree: Tree = dataclasses.field(init=False)

    def take(self, completion: Completion, kept: tuple[Token, ...]) -> None:
        """The tokens that a repair kept still have the probabilities with which the model first chose them."""
        if completion.finish_reason != "stop" and not self._is_dropped(completion):
            raise TruncatedError(Result(None, completion.text, "length", completion.usage, completion, True))
        text = completion.text.removesuffix(",") + "}" if completion.text.endswith(",") else completion.text
        self.completion = dataclasses.replace(completion, text=text, tokens=kept + completion.tokens[len(kept) :])
        self.tree = grown(json.loads(text), dict(self.leaves(self.completion)))

    def _is_dropped(self, cut: Completion) -> bool:
        """A guess that was given up, or went round in circles, is no value, and is left out like any unlikely one."""
        is_scalar = self.question.is_guess and list(read_fields(cut)) == [self.question.keys]
        return is_scalar and (cut.curbed or self.is_hopeless([t for t in cut.tokens if t.origin is not Origin.STEERED]))

    def is_hopeless(self, tokens: Sequence[Token], *, patient: bool = False) -> bool:
        """Whether this is a guess that will be left out. With `patient`, a brief one may end, so as to be reported."""
        if not (self.question.is_guess and self.plan.shape.at(self.question.keys).is_free):
            return False
        lead = len(f"{{{quoted(self.question.keys[0])}: ".encode())
        ends = accumulate(len(token.piece) for token in tokens)
        value = [token for token, end in zip(tokens, ends, strict=True) if end >= lead]
        if b"".join(token.piece for token in value).strip() == b"null":
            return True  # Only the choice between a comma and a brace is left, which is not worth a pass.
        evidence = Evidence(self.chunk, self.plan.settings.threshold)
        return len(value) > _PATIENCE * patient and evidence.is_hopeless(value)

    def tokens_before(self, start: int) -> tuple[Token, ...]:
        """The tokens that end no later than this character."""
        tokens, limit = self.completion.tokens, len(self.completion.text[:start].encode())
        return tokens[: sum(end <= limit for end in accumulate(len(token.piece) for token in tokens))]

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
            leaf = Leaf(found.value, text[found.start : found.end], 0.0, None, found.forced, self.number, found.start)
            leaf.is_whole = not found.cut
            if leaf.is_whole:
                self._judge(leaf, self.plan.shape.at(path), tokens[first:after], text)
            if spans := self.chunk.occurrences(leaf.value):
                free = [span for span in spans if span not in taken]
                leaf.span = previous = self.chunk.likeliest(free or spans, previous)
                leaf.is_repeat = not free
                taken.add(leaf.span)
            yield path, leaf

    def _judge(self, leaf: Leaf, shape: Shape, tokens: Sequence[Token], text: str) -> None:
        """Give the leaf its probability, and the value that the model meant."""
        leaf.is_choice = bool(shape.choices)
        leaf.presence = math.exp(tokens[0].raw_logprob)
        leaf.probability = math.exp(sum(token.raw_logprob for token in tokens))
        bending = Bending(leaf, shape, tokens, self.plan.model.vocabulary)
        if meaning := bending.meaning(self.chunk):
            if self.form.parser.matches(text[: leaf.start] + meaning.literal + text[leaf.start + len(leaf.literal) :]):
                leaf.probability = meaning.probability
            leaf.literal, leaf.value = meaning.literal, json.loads(meaning.literal)
        elif not self.chunk.occurrences(leaf.value):
            leaf.is_bent = bending.is_bent_string(self.chunk)
        elif not (isinstance(leaf.value, str) and shape.is_free):
            leaf.probability = bending.probability_as_spelt()
