"""The spans that a verbatim field may take, as an automaton."""

from collections import defaultdict
from collections.abc import Iterator

from structgen.automata import NOTHING, Term, machine
from structgen.tasks.extraction.grounding import is_edge


class _Phrases:
    """An automaton whose state is the offsets at which the phrase so far ends in the text."""

    def __init__(self, text: str, starts: tuple[int, ...]) -> None:
        self._text, self._starts = text, starts

    def accepts(self, ends: tuple[int, ...] | None) -> bool:
        text = self._text
        return ends is not None and not text[ends[0] - 1].isspace() and any(is_edge(text, end) for end in ends)

    def moves(self, ends: tuple[int, ...] | None) -> Iterator[tuple[int, int, tuple[int, ...]]]:
        onward = defaultdict(list)
        for end in self._starts if ends is None else ends:
            if end < len(self._text):
                onward[ord(self._text[end])].append(end + 1)
        return ((code, code, tuple(later)) for code, later in onward.items())


def phrases_of(text: str) -> Term:
    """The spans of the text that neither cut a word or a number nor have white space at an end."""
    starts = tuple(start for start, first in enumerate(text) if not first.isspace() and is_edge(text, start))
    return machine(_Phrases(text, starts), None) if starts else NOTHING
