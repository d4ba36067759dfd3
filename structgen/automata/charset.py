"""Sets of Unicode scalar values."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable

MAX_CODE = 0x10FFFF
_BELOW_SURROGATES = 0xD7FF
_ABOVE_SURROGATES = 0xE000


class CharSet:
    """Sorted, disjoint, inclusive ranges of code points. Surrogates are never members: UTF-8 cannot spell them."""

    __slots__ = ("ranges",)

    def __init__(self, ranges: Iterable[tuple[int, int]] = ()) -> None:
        merged: list[tuple[int, int]] = []
        for low, high in sorted(ranges):
            if merged and low <= merged[-1][1] + 1:
                merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
            elif low <= high:
                merged.append((low, high))
        if merged and merged[-1][1] > _BELOW_SURROGATES:
            below = [(low, min(high, _BELOW_SURROGATES)) for low, high in merged]
            above = [(max(low, _ABOVE_SURROGATES), min(high, MAX_CODE)) for low, high in merged]
            merged = [(low, high) for low, high in below + above if low <= high]
        self.ranges = tuple(merged)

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
        return isinstance(other, CharSet) and self.ranges == other.ranges

    def __hash__(self) -> int:
        return hash(self.ranges)

    def __repr__(self) -> str:
        return f"CharSet({list(self.ranges)})"
