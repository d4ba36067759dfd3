"""Counting a forbidden token's probability towards the allowed token that means the same.

A model says that a number is over with a line break or a comma. If the grammar wants `}` there, a plain mask leaves
the choice to the faint rest of the distribution, and 4 becomes 400000.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from structgen.backends.context import Logits
from structgen.engine import Matcher, TokenTable
from structgen.errors import TokenError
from structgen.runtime.forcing import allows_all, next_bytes
from structgen.runtime.sampling import likeliest

_MARGIN = 3.0
"""A forbidden token this many nats behind the best allowed one changes too little to look at."""
_MOST_FOLDED = 16
_MOST_HEIRS = 64
_PUNCTUATION = b'{}[],:"'
_OPENERS = (b"{", b"[")
_BEFORE_A_VALUE = (b"", b",", b":", *_OPENERS)
_CLOSERS = (b"}", b"]")
_DIGITS = tuple(b"%d" % digit for digit in range(10))
_DIGIT_JOINERS = (b"-", b"_", b"/", b":")
"""More digits follow these, as in 555-1234, so they do not end a number."""


def fold_forbidden(logits: Logits, raw: Logits, matcher: Matcher, vocabulary: TokenTable, after: Sequence[int]) -> None:
    """Add to the masked `logits` what the `raw` ones give to other spellings of the same step."""
    if (best := logits.max()) == -np.inf:
        return
    likely = np.flatnonzero(raw > best - _MARGIN)
    forbidden = likely[logits[likely] == -np.inf]
    if not len(forbidden):
        return
    place = _Place(logits, matcher, vocabulary, after)
    for token in forbidden[likeliest(raw[forbidden], _MOST_FOLDED)].tolist():
        if heirs := place.heirs(token):
            _share(logits, heirs, raw[token])


def join_opening(logits: Logits, raw: Logits, matcher: Matcher, vocabulary: TokenTable) -> None:
    """If the likeliest token is a bare `{` or `[` that the grammar lets no line break follow, join it to its sequel.

    Denied the line break, a model often takes `}`, or begins a string with an odd token such as `"./`.
    """
    token = int(logits.argmax())
    piece = vocabulary.pieces[token]
    if logits[token] == -np.inf or token in vocabulary.control_tokens or not piece.endswith(_OPENERS):
        return
    matcher.accept_token(token)
    following = next_bytes(matcher, vocabulary)
    matcher.rollback(1)
    spellings = {byte: vocabulary.spell(piece + byte, ()) for byte in following}
    # For an empty container the model would have chosen `{}` or `[]`, if the vocabulary has that token.
    joined = [spelt[0] for byte, spelt in spellings.items() if byte not in _CLOSERS]
    if joined and all(len(spelt) == 1 and logits[spelt[0]] > -np.inf for spelt in spellings.values()):
        for row in (logits, raw):  # The model did choose this text, so it must not look unlikely.
            _share(row, joined, row[token])
            row[token] = -np.inf


def _share(logits: Logits, heirs: list[int], logit: float) -> None:
    """Add a probability to these tokens, in their own proportions."""
    total = np.logaddexp.reduce(logits[heirs])
    logits[heirs] += np.logaddexp(total, logit) - total


class _Place:
    """One point of an answer."""

    def __init__(self, logits: Logits, matcher: Matcher, vocabulary: TokenTable, after: Sequence[int]) -> None:
        self._logits, self._matcher, self._vocabulary, self._after = logits, matcher, vocabulary, after[-8:]
        self._last = b"".join([vocabulary.pieces[token] for token in self._after]).rstrip()[-1:]

    def heirs(self, token: int) -> list[int]:
        """The allowed tokens that do what this one was meant to do."""
        vocabulary = self._vocabulary
        if token in vocabulary.control_tokens or token in vocabulary.end_tokens:
            return []
        piece = vocabulary.pieces[token]
        if respelt := self._respelt(piece):
            return self._beginning_with(respelt)
        if self._last in _BEFORE_A_VALUE:
            if piece == b" ":  # It stands alone only before what the vocabulary never joins to it.
                return self._beginning_with(self._allowed(_DIGITS))
            return self._items if piece.isspace() and self._last in _OPENERS else []
        if piece.isspace() or piece.lstrip().startswith(_CLOSERS):
            return self._beginning_with(self._closers or self._commas)
        if piece.lstrip().startswith(b","):
            return self._beginning_with(self._brackets)
        if self._last.isdigit() and not piece.startswith((*_DIGITS, *_DIGIT_JOINERS)):
            return self._beginning_with(self._closers + self._commas)
        return []

    def _respelt(self, piece: bytes) -> list[int]:
        """Its first token without whitespace, and without as much of its closing punctuation as the grammar refuses."""
        text = piece.strip()
        for length in range(len(text), max(len(text.rstrip(_PUNCTUATION)), 1) - 1, -1):
            tokens = self._spell(text[:length]) if length < len(piece) else []
            if tokens and self._logits[tokens[0]] > -np.inf and allows_all(self._matcher, tokens):
                return tokens[:1]
        return []

    def _beginning_with(self, tokens: list[int]) -> list[int]:
        """These and the longer tokens that begin like them. To a model, a bare `}` also says that no comma follows."""
        if not tokens:
            return []
        starts = tuple(self._vocabulary.pieces[token] for token in tokens)
        empty = tuple(start + closer for start in starts if start.endswith(_OPENERS) for closer in _CLOSERS)
        longer = [token for token, piece in self._likely if piece.startswith(starts) and not piece.startswith(empty)]
        return list({*tokens, *longer})

    @cached_property
    def _likely(self) -> list[tuple[int, bytes]]:
        allowed = np.flatnonzero(self._logits > -np.inf)
        best = allowed[likeliest(self._logits[allowed], _MOST_HEIRS)].tolist()
        return [(token, self._vocabulary.pieces[token]) for token in best]

    @cached_property
    def _items(self) -> list[int]:
        """A line break after `[` announces an item, so anything but `]`."""
        return [token for token, piece in self._likely if not piece.startswith(_CLOSERS)] if self._brackets else []

    @cached_property
    def _brackets(self) -> list[int]:
        return self._closing(_CLOSERS)

    @cached_property
    def _closers(self) -> list[int]:
        ends = [token for token in self._vocabulary.end_tokens if self._logits[token] > -np.inf]
        return self._brackets or ([] if self._is_in_prose else ends)

    @cached_property
    def _commas(self) -> list[int]:
        return self._allowed([b","]) if self._brackets else self._closing([b","])

    @cached_property
    def _is_in_prose(self) -> bool:
        return bool(self._allowed([b" "]))

    def _closing(self, marks: Sequence[bytes]) -> list[int]:
        """The marks that bring the end nearer, as they would not inside a string."""
        matcher, closing = self._matcher, []
        for token in [] if self._is_in_prose else self._allowed(marks):
            distance = matcher.remaining_length()
            matcher.accept_token(token)
            closing += [token] * (matcher.remaining_length() < distance)
            matcher.rollback(1)
        return closing

    def _allowed(self, texts: Sequence[bytes]) -> list[int]:
        return [spelt[0] for spelt in map(self._spell, texts) if len(spelt) == 1 and self._logits[spelt[0]] > -np.inf]

    def _spell(self, text: bytes) -> list[int]:
        try:
            return self._vocabulary.spell(text, self._after)
        except TokenError:  # Some vocabularies lack single bytes.
            return []
