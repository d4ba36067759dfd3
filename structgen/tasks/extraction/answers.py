"""One question put to the model about one chunk, and what it wrote."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from structgen.runtime import Completion, Origin, Token
from structgen.tasks.extraction.evidence import Evidence
from structgen.tasks.extraction.grounding import Source
from structgen.tasks.extraction.plan import Plan
from structgen.tasks.extraction.questions import Form, Question
from structgen.tasks.extraction.reading import Reading
from structgen.tasks.extraction.trees import Tree, quoted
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
        reading = self.reading()
        reading.feed(text, self.completion.tokens, final=True)
        self.tree = reading.tree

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
        evidence = Evidence(self.chunk, self.plan.settings.threshold)
        return len(value) > _PATIENCE * patient and evidence.is_hopeless(value)

    def tokens_before(self, start: int) -> tuple[Token, ...]:
        """The tokens that end no later than this character."""
        tokens, limit = self.completion.tokens, len(self.completion.text[:start].encode())
        return tokens[: sum(end <= limit for end in accumulate(len(token.piece) for token in tokens))]

    def reading(self) -> Reading:
        return Reading(self.plan, self.chunk, self.form, self.number)
