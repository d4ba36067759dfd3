"""Masks for a decode loop that is not ours, and shows only each sequence's tokens so far."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from structgen.engine import Matcher, TokenTable, fill_bitmasks
from structgen.errors import DeadEndError, UsageError
from structgen.grammar import Grammar

Rows: TypeAlias = NDArray[np.integer[Any]]


class Follower:
    """Between two calls the rows may grow by a token, change places (beams) or go back (drafts).

    Any other change starts a new generation, whose prompts are the rows as they then stand.
    """

    def __init__(self, output: Any, vocabulary: TokenTable) -> None:
        self._grammar, self._vocabulary = Grammar.of(output, generation=True).for_generation(), vocabulary
        self._ends = sorted(vocabulary.end_tokens)
        self._rows: Rows = np.empty((0, 0), np.int64)
        self._prompt_length = 0
        self._matchers: list[Matcher] = []
        Matcher(self._grammar, vocabulary).allowed_tokens()  # A grammar that this vocabulary cannot run fails here.

    def allowed(self, rows: Rows, width: int) -> NDArray[np.bool_]:
        """For each row, which of `width` tokens may come next. A row that is over may only end."""
        if width <= self._ends[0]:
            raise UsageError(f"the logits have {width:,} entries, which leaves out the tokenizer's end tokens")
        matchers = self._follow(rows)
        if matchers is None:
            self._prompt_length = rows.shape[1]
            self._matchers = [Matcher(self._grammar, self._vocabulary) for _ in rows]
            matchers = list(self._matchers)
        self._rows = rows.copy()
        bitmask = np.zeros((len(rows), self._vocabulary.bitmask_words), "<i4")
        fill_bitmasks(matchers, bitmask)
        allowed = np.unpackbits(bitmask.view(np.uint8), axis=1, count=width, bitorder="little").view(np.bool_)
        for row, matcher in zip(allowed, matchers, strict=True):
            if matcher is None:
                row[:] = False
                row[[token for token in self._ends if token < width]] = True
            elif not row.any():
                raise DeadEndError("no token of this model can continue the text")
        return allowed

    def _follow(self, rows: Rows) -> list[Matcher | None] | None:
        """Each row's matcher, or None for a row that is over; no list at all if these are new prompts."""
        length, known = rows.shape[1], self._rows
        if not len(known) or not self._prompt_length < length <= known.shape[1] + 1:
            return None
        parents = {row[: length - 1].tobytes(): index for index, row in enumerate(known.astype(rows.dtype))}
        lineage = [parents.get(row[:-1].tobytes(), -1) for row in rows]
        if -1 in lineage:
            return None
        self._matchers = [self._matchers[parent].copy() for parent in lineage]
        answers = rows[:, self._prompt_length :].tolist()
        is_open = [self._catch_up(matcher, answer) for matcher, answer in zip(self._matchers, answers, strict=True)]
        # Beam search keeps beams that took a forbidden token, but never only those.
        if not any(is_open) and not any(self._vocabulary.end_tokens.intersection(answer) for answer in answers):
            return None
        return [matcher if goes_on else None for matcher, goes_on in zip(self._matchers, is_open, strict=True)]

    def _catch_up(self, matcher: Matcher, answer: list[int]) -> bool:
        """Give the parent's matcher the answer's last token. False once the answer has ended or left the grammar."""
        ahead = len(matcher.tokens) - (len(answer) - 1)
        if ahead < 0:
            return False
        matcher.rollback(ahead)
        token = answer[-1]
        if token in self._vocabulary.end_tokens or token >= len(self._vocabulary) or not matcher.allows(token):
            return False
        matcher.accept_token(token)
        return True
