"""Tying values to the text: the spans that a verbatim field may take, and where a value stands."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from structgen.automata import NOTHING, Term, machine
from structgen.tasks.extraction.results import Span

_NUMERAL = re.compile(r"\d+(?:[.,'’]\d+)*")
_SPACED_NUMERAL = re.compile(r"(?<![\d.,])\d{1,3}(?:[ \u00a0\u202f]\d{3})+(?:[.,]\d+)?(?!\d)")
_ONE_READING = re.compile(r"\d+(?:\.\d+)?")


def is_edge(text: str, offset: int) -> bool:
    """Whether a span may start or end here. Scripts without case often have no spaces, so they split anywhere."""
    if not 0 < offset < len(text):
        return True
    before, after = text[offset - 1], text[offset]
    if unicodedata.combining(after):
        return False
    in_word = (_has_case(before) or unicodedata.combining(before)) and _has_case(after)
    return not (in_word or (before.isdigit() and after.isdigit()))


def _has_case(character: str) -> bool:
    return character.islower() or character.isupper()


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


class Source:
    """A text, or one chunk of it, in which values are looked up. Spans count from the start of the whole text."""

    def __init__(self, text: str, offset: int = 0) -> None:
        self.text, self.offset = text, offset
        self._found: dict[str, list[Span]] = {}

    @property
    def span(self) -> Span:
        return Span(self.offset, self.offset + len(self.text))

    def occurrences(self, value: Any) -> list[Span]:
        """Where the value stands, in order: exactly if it can be, or else with other case and spacing."""
        if isinstance(value, str) and value.strip():
            if value not in self._found:
                loosely = r"(?i)" + r"\s+".join(map(re.escape, value.split()))
                self._found[value] = self._find(re.escape(value)) or self._find(loosely)
            return self._found[value]
        if isinstance(value, int | float) and not isinstance(value, bool):
            return self._numbers.get(abs(value), [])
        return []

    def likeliest(self, spans: list[Span], previous: Span | None) -> Span:
        """Values tend to come in the text's order, so take the first span from the previous value's line on."""
        line = 0 if previous is None else self.offset + self.text.rfind("\n", 0, previous.start - self.offset) + 1
        return spans[min(bisect_left(spans, (line,)), len(spans) - 1)]

    def _find(self, pattern: str) -> list[Span]:
        spans, search, start = [], re.compile(pattern).search, 0
        while match := search(self.text, start):
            if is_edge(self.text, match.start()) and is_edge(self.text, match.end()):
                spans.append(self._span_of(match))
            start = match.start() + 1
        return spans

    @cached_property
    def _numbers(self) -> dict[float, list[Span]]:
        """Each numeral under every reading of its separators: 1.234 may be about one, or over a thousand."""
        numbers = defaultdict(list)
        for match in (*_NUMERAL.finditer(self.text), *_SPACED_NUMERAL.finditer(self.text)):
            for number in _readings(match[0]):
                numbers[number].append(self._span_of(match))
        return {number: sorted(spans) for number, spans in numbers.items()}

    def _span_of(self, match: re.Match[str]) -> Span:
        return Span(self.offset + match.start(), self.offset + match.end())


def _readings(numeral: str) -> set[float]:
    plain = (re.sub(rf"[^\d{point}](?=\d{{3}}(?!\d))", "", numeral).replace(point, ".") for point in ".,")
    return {float(digits) for digits in plain if _ONE_READING.fullmatch(digits)}
