"""Where a value stands in a text."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from typing import Any

from structgen.tasks.extraction.glosses import number_glosses
from structgen.tasks.extraction.mentions import Mention, dates_in, numbers_in, spelled, times_in
from structgen.tasks.extraction.results import Span

_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_DATE_OR_TIME = re.compile(r"(\d{4}-\d\d-\d\d(?=T|$)|\d\d:\d\d:\d\d)(?:[T.Z+-][\d:.Z+-]*)?")
_SHORTEST_CODE, _LONGEST_CODE = 4, 60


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


def as_number(value: Any) -> str | None:
    """The plain spelling of a number, or of a string that is one."""
    is_number = _DECIMAL.fullmatch(value) if isinstance(value, str) else type(value) in (int, float)
    return spelled(Decimal(str(value))) if is_number else None


class Source:
    """A text, or one chunk of it, in which values are looked up. Spans count from the start of the whole text."""

    def __init__(self, text: str, offset: int = 0) -> None:
        self.text, self.offset = text, offset
        self._found: dict[str, list[Span]] = {}

    @property
    def span(self) -> Span:
        return Span(self.offset, self.offset + len(self.text))

    @cached_property
    def numbers(self) -> list[Mention]:
        return [mention for mention in numbers_in(self.text) if mention.values]

    @cached_property
    def glosses(self) -> dict[str, str]:
        return number_glosses(self.text)

    @cached_property
    def dates(self) -> list[Mention]:
        return list(dates_in(self.text))

    @cached_property
    def times(self) -> list[Mention]:
        return list(times_in(self.text))

    def occurrences(self, value: Any) -> list[Span]:
        """Where the value stands, in order: exactly if it can be, or else written in another way."""
        if not isinstance(value, str):
            return self._respelled(value)
        if value.strip() and value not in self._found:
            loosely = r"(?i)" + r"\s+".join(map(re.escape, value.split()))
            self._found[value] = self._find(re.escape(value)) or self._find(loosely) or self._respelled(value)
        return self._found.get(value, [])

    def has_only_other_times(self, clock: str) -> bool:
        """Whether the text gives times, and none that begins with this, such as "14:30"."""
        return bool(self.times) and not any(time.values[0].startswith(clock) for time in self.times)

    def likeliest(self, spans: list[Span], previous: Span | None) -> Span:
        """Values tend to come in the text's order, so take the first span from the previous value's line on."""
        line = 0 if previous is None else self.offset + self.text.rfind("\n", 0, previous.start - self.offset) + 1
        return spans[min(bisect_left(spans, (line,)), len(spans) - 1)]

    def _respelled(self, value: Any) -> list[Span]:
        if (number := as_number(value)) and (spans := self._numbers.get(number.removeprefix("-"))):
            return spans
        if not isinstance(value, str):
            return []
        if moment := _DATE_OR_TIME.fullmatch(value):
            clock = value[len(moment[1]) + 1 :][:5]
            is_other_time = "-" in moment[1] and self.has_only_other_times(clock)
            return [] if is_other_time else self._dates_and_times.get(moment[1], [])
        # A code that has lost its dashes, or a choice that is spelt like an identifier.
        letters = re.sub(r"[_+-]", "", value)
        is_code = letters.isalnum() and _SHORTEST_CODE <= len(letters) <= _LONGEST_CODE
        return self._find("(?i)" + r"[\s()_/-]{0,2}".join(letters)) if is_code else []

    def _find(self, pattern: str) -> list[Span]:
        spans, search, start = [], re.compile(pattern).search, 0
        while match := search(self.text, start):
            if is_edge(self.text, match.start()) and is_edge(self.text, match.end()):
                spans.append(Span(self.offset + match.start(), self.offset + match.end()))
            start = match.start() + 1
        return spans

    @cached_property
    def _numbers(self) -> dict[str, list[Span]]:
        return self._by_value(self.numbers)

    @cached_property
    def _dates_and_times(self) -> dict[str, list[Span]]:
        return self._by_value(self.dates + self.times)

    def _by_value(self, mentions: Iterable[Mention]) -> dict[str, list[Span]]:
        """Without signs, since a text may put a loss in brackets or in words."""
        spans = defaultdict(list)
        for mention in sorted(mentions):
            for value in mention.values:
                spans[value.removeprefix("-")].append(Span(self.offset + mention.start, self.offset + mention.end))
        return spans
