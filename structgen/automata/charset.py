"""Sets of Unicode scalar values."""

from __future__ import annotations

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from operator import itemgetter

MAX_CODE = 0x10FFFF
_NO_CHARACTERS = (0xD800, 0xDFFF), (MAX_CODE + 1, sys.maxsize)


class CharSet:
    """Sorted, disjoint, inclusive ranges of code points. Surrogates are never members: UTF-8 cannot spell them."""

    __slots__ = ("_hash", "ranges")

    def __init__(self, ranges: Iterable[tuple[int, int]] = ()) -> None:
        merged: list[tuple[int, int]] = []
        for low, high in sorted(ranges):
            if merged and low <= merged[-1][1] + 1:
                merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
            elif low <= high:
                merged.append((low, high))
        for low, high in _NO_CHARACTERS:
            if merged and merged[-1][1] >= low:
                start, stop = bisect_left(merged, low, key=itemgetter(1)), bisect_right(merged, high, key=itemgetter(0))
                edges = [(merged[start][0], low - 1), (high + 1, merged[stop - 1][1])] if start < stop else []
                merged[start:stop] = [edge for edge in edges if edge[0] <= edge[1]]
        self.ranges = tuple(merged)
        self._hash = hash(self.ranges)

    @classmethod
    def of(cls, characters: str) -> CharSet:
        return cls([(ord(character), ord(character)) for character in characters])

    def __or__(self, other: CharSet) -> CharSet:
        return CharSet(self.ranges + other.ranges)

    def __invert__(self) -> CharSet:
        gaps, start = [], 0
        for low, high in self.ranges:
            if start < low:
                gaps.append((start, low - 1))
            start = high + 1
        return CharSet([*gaps, (start, MAX_CODE)])

    def __and__(self, other: CharSet) -> CharSet:
        return ~(~self | ~other)

    def __sub__(self, other: CharSet) -> CharSet:
        return ~(~self | other)

    def __contains__(self, code: int) -> bool:
        index = bisect_right(self.ranges, (code, MAX_CODE))
        return index > 0 and code <= self.ranges[index - 1][1]

    def __bool__(self) -> bool:
        return bool(self.ranges)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CharSet) and self._hash == other._hash and self.ranges == other.ranges

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"CharSet({list(self.ranges)})"
