"""Three decisions that an untrained model makes badly: whether to call, which tool, and whether to call again.

Each gets a bias of a few nats from the words of the request. A model that is sure of itself overrides it.
"""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from structgen.backends.vocabulary import Vocabulary
from structgen.chat.fallback.prompt import Shortlist
from structgen.chat.messages import FAILURE_PREFIX, Message

_CALL_OFFSET = -1.5
"""With examples in the prompt, models lean to calling by about this much."""
_AFTER_RESULTS = -3.0
_FOR_BEST_TOOL = 4.0
_FOR_UNUSED_VALUES = 3.5
_NUMBER = re.compile(r"(?<![^\W\d])\d+(?:[.,]\d+)*")
_PROPER_NAME = re.compile(r"(?<=[\w,] )['\"]?([A-Z][a-z]{2,})")


class PunctuationTokens:
    """The tokens with which `[f(a=1), g()]` opens, goes on and ends."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        pieces = [(token, piece) for token, piece in enumerate(vocabulary.pieces) if b"[" in piece or b")" in piece]

        def having(pattern: bytes) -> NDArray[np.intp]:
            return np.array([token for token, piece in pieces if re.search(pattern, piece)], np.intp)

        self.opening, self.going_on, self.ending = having(rb"^\s*\["), having(rb"\),"), having(rb"\)\]")
        self.spell = vocabulary.spell
        self.comma, self.bracket = np.array(vocabulary.spell(b",")), np.array(vocabulary.spell(b"]"))


class Nudges:
    def __init__(self, tokens: PunctuationTokens, shortlist: Shortlist, last: Message) -> None:
        self._tokens = tokens
        self._to_call = shortlist.evidence + _CALL_OFFSET
        if last["role"] == "tool":
            self._to_call = 0.0 if last["content"].startswith(FAILURE_PREFIX) else _AFTER_RESULTS
        best = shortlist.ranked[0][0]
        self._to_name = {tool.name: max(score - best + _FOR_BEST_TOOL, 0) for score, tool in shortlist.ranked}
        self._values = _values(shortlist.request)
        self._known = "".join(str(tool.spec) for _, tool in shortlist.ranked[:1]).lower()
        self._next_call = re.compile(rf"(?<=\)), (?=(?:{'|'.join(re.escape(t.name) for _, t in shortlist.ranked)})\()")

    def before_answer(self, logits: NDArray[np.float32]) -> None:
        logits[self._tokens.opening] += self._to_call

    def before_name(self, logits: NDArray[np.float32], written: str) -> None:
        start = written[written.rfind("),") + 2 :] if ")," in written else written.lstrip().removeprefix("[")
        space = " " if written.endswith("),") else ""
        favours: dict[int, float] = {}
        for name, favour in reversed(self._to_name.items()):  # the best is last, and wins a shared token
            if name.startswith(start.lstrip()):
                rest = f"{space}{name}(".removeprefix(start.lstrip())
                favours[self._tokens.spell(rest.encode())[0]] = favour
        logits[list(favours)] += np.array(list(favours.values()), np.float32)

    def within_calls(self, logits: NDArray[np.float32], written: str) -> None:
        """Moves probability between going on and ending, and leaves that of closing the call as it is."""
        tokens = self._tokens
        more, end = (tokens.comma, tokens.bracket) if written.endswith(")") else (tokens.going_on, tokens.ending)
        both = np.concatenate([more, end])
        if not len(end) or logits[end].max() == -np.inf:
            return
        total = np.logaddexp.reduce(logits[both])
        logits[more] += self._to_go_on(written)
        logits[both] += total - np.logaddexp.reduce(logits[both])

    def _to_go_on(self, written: str) -> float:
        *earlier, current = self._next_call.split(written.lstrip().removeprefix("["))
        if any(call.startswith(current) for call in earlier):
            return -np.inf
        used = _numbers(written)
        text = written.lower() + self._known
        unused = any(value not in (used if value.isdigit() else text) for value in self._values)
        return _FOR_UNUSED_VALUES if unused else 0.0


def _values(request: str) -> Sequence[str]:
    return [*_numbers(request), *(name.lower() for name in _PROPER_NAME.findall(request))]


def _numbers(text: str) -> set[str]:
    """By their significant digits, so that 5% is found in 0.05 and 1,200 in 1200."""
    return {re.sub(r"\D", "", number).strip("0") or "0" for number in _NUMBER.findall(text)}
