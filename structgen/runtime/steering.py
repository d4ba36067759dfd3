"""Keeping a constrained answer valid when its tokens run out, and leading it out of endless runs."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Sequence

from structgen.engine import Matcher

_BYTES_IN_A_CHARACTER = 6
"""At most, in a JSON escape."""
_LONGEST_ITEM = 96
_COPIES = 4
_RUN_TOKENS = 48
"""A run is endless once it has this many tokens and, if it repeats an item, `_COPIES` copies."""


def can_finish(matcher: Matcher, tokens_left: int) -> bool:
    """Whether the shortest completion fits."""
    if (matcher.remaining_length() + 1) * _BYTES_IN_A_CHARACTER <= tokens_left:
        return True  # even at a token for each byte
    return len(matcher.completion()) <= tokens_left


class RunWatch:
    """Notices an answer that goes round in circles: one item over and over, or nothing but digits or whitespace.

    The item may nest, so that the end gets ever further away. A run that the grammar demands brings the end
    nearer, and one that the prompt holds too is being copied. Neither counts.
    """

    def __init__(self, prompt: Sequence[int], pieces: Sequence[bytes]) -> None:
        self._prompt, self._pieces = prompt, pieces
        self._prompt_counts: Counter[int] | None = None
        self._tokens: list[int] = []
        self._places: defaultdict[int, deque[int]] = defaultdict(deque)
        self._streaks: dict[int, int] = {}
        """For each period, how many of the latest tokens equal the token that far back."""
        self._filler = 0
        self._distances: dict[int, int] = {}
        """At each choice, by the answer's length then: the characters that the shortest ending needs."""

    def add(self, token: int) -> None:
        here, places = len(self._tokens), self._places[token]
        while places and here - places[0] > _LONGEST_ITEM:
            places.popleft()
        self._streaks = {here - place: self._streaks.get(here - place, 0) + 1 for place in places}
        places.append(here)
        self._tokens.append(token)
        self._filler = self._filler + 1 if _is_filler(self._pieces[token]) else 0

    def endless_from(self, distance: int) -> int | None:
        """If the answer is in an endless run, at its point nearest to an ending: the least distance within the run."""
        here, distances = len(self._tokens), self._distances
        distances[here] = distance
        runs = [
            (period, streak + period)
            for period, streak in self._streaks.items()
            if streak + period >= max(_RUN_TOKENS, _COPIES * period) and not self._is_copied(period, streak + period)
        ]
        if self._filler >= _RUN_TOKENS and self._filler > self._longest_filler_in_prompt():
            runs.append((_RUN_TOKENS // 2, _RUN_TOKENS // 2))
        for period, length in runs:
            before = distances.get(here - period, math.inf)
            if before <= distance and all(
                distances.get(place, before) >= before for place in range(here - period, here)
            ):
                return min(distances.get(place, distance) for place in range(here - period, here - length - 1, -period))
        return None

    def _is_copied(self, period: int, length: int) -> bool:
        if self._prompt_counts is None:
            self._prompt_counts = Counter(self._prompt)
        item = self._tokens[-period:]
        words = [token for token in item if self._pieces[token].strip().isalnum()] or item
        return length // period <= max(self._prompt_counts[token] for token in words)

    def _longest_filler_in_prompt(self) -> int:
        flags = bytes(_is_filler(self._pieces[token]) for token in self._prompt)
        return max(map(len, flags.split(b"\0")))


def _is_filler(piece: bytes) -> bool:
    return piece.isdigit() or piece.isspace()


def way_out(matcher: Matcher, distance: int) -> list[int]:
    """The start of the shortest ending, up to the token that comes nearer than this. The matcher does not move."""
    ending, probe = matcher.completion(), matcher.copy()
    for count, token in enumerate(ending, 1):
        probe.accept_token(token)
        if probe.remaining_length() < distance:
            return ending[:count]
    return ending
