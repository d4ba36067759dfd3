"""Tasks that read the model without writing: scoring a given continuation, and saving an evaluated prompt."""

import dataclasses
from collections.abc import Sequence

from structgen.backends.context import Context, Logits
from structgen.engine import Matcher, TokenTable
from structgen.runtime.options import Options
from structgen.runtime.records import Completion, Origin, Token, Usage
from structgen.runtime.sampling import log_total
from structgen.runtime.task import Guess, Task


class Scorer(Task):
    """Follows a script, noting the log-probability of each token."""

    def __init__(
        self,
        prompt: list[int],
        script: list[int],
        matcher: Matcher | None,
        vocabulary: TokenTable,
        options: Options,
        first_row: list[Logits],
    ) -> None:
        """`first_row` is shared by the scorers of one prompt: whichever gets its logits first leaves them there."""
        super().__init__([prompt], len(script), options)
        self._script, self._matcher, self._vocabulary, self._first_row = script, matcher, vocabulary, first_row
        self._tokens: list[Token] = []
        self.finished = not script
        self.may_ride = False  # Waiting gets it the first row as well.

    def prepare(self) -> None:
        if self._first_row and not self.answer and not self.finished:
            self.step([self._first_row[0].copy()], None)

    def script(self, room: int) -> list[Guess]:
        return [Guess((token,), 1.0) for token in self._script[len(self.answer) : -1][:room]]

    def step(self, rows: Sequence[Logits], drafted: int | None) -> None:
        [logits], token = rows, self._script[len(self.answer)]
        if not self._first_row:
            self._first_row.append(logits.copy())
        logprob = raw_logprob = min(float(logits[token]) - log_total(logits), 0.0)
        if self._matcher is not None:
            self._matcher.sample_grammar(logits)
            self._matcher.accept_token(token)
            logprob = min(float(logits[token]) - log_total(logits), 0.0)
        self._tokens.append(Token(token, self._vocabulary.pieces[token], Origin.FORCED, logprob, raw_logprob))
        self.answer.append(token)
        self.finished = len(self.answer) == len(self._script)

    def completion(self, usage: Usage) -> Completion:
        text = b"".join(token.piece for token in self._tokens).decode(errors="replace")
        usage = dataclasses.replace(usage, completion_tokens=len(self._tokens), forced_tokens=len(self._tokens))
        return Completion(text, tuple(self._tokens), "stop", usage)


class Exporter(Task):
    """Evaluates a prompt and takes the model's memory of it."""

    def __init__(self, prompt: list[int], context: Context, options: Options) -> None:
        super().__init__([prompt], 0, options)
        self._context = context
        self.data = b""

    def step(self, rows: Sequence[Logits], drafted: int | None) -> None:
        self.finished = True

    def keep(self, sequence: int) -> None:
        self.data = self._context.export(sequence)

    def completion(self, usage: Usage) -> Completion:
        return Completion("", (), "stop", usage)
