"""Three decisions that an untrained model makes badly: whether to call, which tool, and whether to call again.

Each gets a bias of a few nats from the shortlist. A model that is sure of itself overrides it.
"""

import re

import numpy as np
from numpy.typing import NDArray

from structgen.backends.context import Logits
from structgen.backends.vocabulary import Vocabulary
from structgen.chat.fallback.shortlist import Shortlist
from structgen.chat.messages import FAILURE_PREFIX, Message

_CALL_OFFSET = -1.5
"""With examples in the prompt, models lean to calling by about this much."""
_AFTER_RESULTS = -3.0
_FOR_BEST_TOOL = 4.0
_FOR_UNUSED_VALUES = 3.5
_OUT_OF_REACH = 10.0
"""A token that is this far below the likeliest is not worth a nudge."""
_NUMBER = re.compile(r"(?<![^\W\d])\d+(?:[.,]\d+)*")
_PROPER_NAME = re.compile(r"(?<=[\w,] )['\"]?([A-Z][a-z]{2,})")
_ESCAPE = re.compile(r"\\.")

_Tokens = NDArray[np.intp]


class Punctuation:
    """The tokens with which `[f(a=1), g()]` opens, and pairs of those with which it goes on and ends."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        pieces = [(token, piece) for token, piece in enumerate(vocabulary.pieces) if b"[" in piece or b")" in piece]

        def having(pattern: bytes) -> _Tokens:
            return np.array([token for token, piece in pieces if re.search(pattern, piece)], np.intp)

        self.spell = vocabulary.spell
        self.opening = having(rb"^\s*\[")
        self.after_call = np.array(vocabulary.spell(b",")), np.array(vocabulary.spell(b"]"))
        self.in_call = having(rb"\),"), having(rb"\)\]")
        self.in_string = having(rb'^[^\\]*".*\),'), having(rb'^[^\\]*".*\)\]')

    def forks(self, written: str) -> tuple[_Tokens, _Tokens]:
        """A bracket inside a string is the argument's own text, which no nudge may change."""
        if _ESCAPE.sub("", written).count('"') % 2:
            return self.in_string
        return self.after_call if written.endswith(")") else self.in_call


class Nudges:
    """Each method changes the logits in place, given the answer that is `written` so far."""

    def __init__(self, punctuation: Punctuation, shortlist: Shortlist, last: Message) -> None:
        self._punctuation = punctuation
        self._to_call = shortlist.evidence + _CALL_OFFSET
        if last["role"] == "tool":
            self._to_call = 0.0 if last["content"].startswith(FAILURE_PREFIX) else _AFTER_RESULTS
        self._to_name = {
            tool.name: max(score - shortlist.evidence + _FOR_BEST_TOOL, 0) for score, tool in shortlist.ranked
        }
        self._numbers = _numbers(shortlist.request)
        best_tool = str(shortlist.ranked[0][1].spec).lower()
        names = {name.lower() for name in _PROPER_NAME.findall(shortlist.request)}
        self._names = [name for name in names if name not in best_tool]
        self._between_calls = re.compile(rf"(?<=\)), (?=(?:{'|'.join(map(re.escape, self._to_name))})\()")

    def before_answer(self, logits: Logits) -> None:
        logits[self._punctuation.opening] += self._to_call

    def before_name(self, logits: Logits, written: str) -> None:
        start = written.rpartition("),")[2].lstrip().removeprefix("[")
        space = " " if written.endswith("),") else ""
        favours: dict[int, float] = {}
        for name, favour in reversed(self._to_name.items()):  # the best is last, and wins a shared token
            if name.startswith(start):
                rest = f"{space}{name}(".removeprefix(start)
                favours[self._punctuation.spell(rest.encode())[0]] = favour
        logits[list(favours)] += np.array(list(favours.values()), np.float32)

    def within_calls(self, logits: Logits, written: str) -> None:
        """Moves probability between going on and ending, and leaves that of closing the call as it is."""
        more, end = self._punctuation.forks(written)
        both = np.concatenate([more, end])
        total = np.logaddexp.reduce(logits[both])
        if total > logits.max() - _OUT_OF_REACH and np.isfinite(logits[end]).any():
            logits[more] += self._to_go_on(written)
            logits[both] += total - np.logaddexp.reduce(logits[both])

    def _to_go_on(self, written: str) -> float:
        *earlier, current = self._between_calls.split(written.lstrip().removeprefix("["))
        if any(call.rstrip('")]}') == current.rstrip('")]}') for call in earlier):
            return -np.inf
        text = written.lower()
        has_unused = self._numbers - _numbers(text) or any(name not in text for name in self._names)
        return _FOR_UNUSED_VALUES if has_unused else 0.0


def _numbers(text: str) -> set[str]:
    """By their significant digits, so that 5% is found in 0.05 and 1,200 in 1200."""
    return {re.sub(r"\D", "", number).strip("0") or "0" for number in _NUMBER.findall(text)}
