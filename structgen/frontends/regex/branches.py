r"""Stepping several terms at once, by sets of characters instead of single ranges.

Every operation on sets is remembered, since a few such as `\w` have hundreds of ranges and recur.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from structgen.automata import NOTHING, CharSet, Term


@lru_cache(maxsize=8192)
def branches(term: Term) -> Sequence[tuple[CharSet, Term]]:
    """Splits all characters by the derivative that they give."""
    ranges = defaultdict(list)
    for low, high, target in term.moves():
        ranges[target].append((low, high))
    live = [(_char_set(tuple(spans)), target) for target, spans in ranges.items()]
    dead = _others(frozenset(allowed for allowed, _ in live))
    return [*live, (dead, NOTHING)] if dead else live


@lru_cache(maxsize=4096)
def first_chars(term: Term) -> CharSet:
    return merged(frozenset(allowed for allowed, rest in branches(term) if rest is not NOTHING))


@lru_cache(maxsize=4096)
def merged(sets: frozenset[CharSet]) -> CharSet:
    return CharSet([span for allowed in sets for span in allowed.ranges]) if len(sets) != 1 else next(iter(sets))


@lru_cache(maxsize=65536)
def overlap(first: CharSet, second: CharSet) -> CharSet:
    return first & second


@lru_cache(maxsize=4096)
def _others(sets: frozenset[CharSet]) -> CharSet:
    return ~merged(sets)


_char_set = lru_cache(maxsize=4096)(CharSet)


@lru_cache(maxsize=4096)
def split_alphabet(
    sets: tuple[CharSet, ...], terms: tuple[Term, ...]
) -> Sequence[tuple[CharSet, frozenset[CharSet], Mapping[Term, Term]]]:
    """Cuts the union of `sets` into parts, each with the sets that hold it and the terms' derivatives by it."""
    parts: list[tuple[CharSet, frozenset[CharSet], dict[Term, Term]]]
    parts = [(allowed, members, {}) for allowed, members in _regions(frozenset(sets))]
    for term in terms:
        parts = [
            (common, members, {**derivatives, term: derivative})
            for allowed, members, derivatives in parts
            for branch, derivative in branches(term)
            if (common := overlap(allowed, branch))
        ]
    return parts


@lru_cache(maxsize=1024)
def region_bits(sets: frozenset[CharSet]) -> Mapping[CharSet, int]:
    """Each set as the regions of their Venn diagram that it covers, so that a union is one `|`."""
    bits = dict.fromkeys(sets, 0)
    for index, (_, members) in enumerate(_regions(sets)):
        for member in members:
            bits[member] |= 1 << index
    return bits


@lru_cache(maxsize=4096)
def _regions(sets: frozenset[CharSet]) -> Sequence[tuple[CharSet, frozenset[CharSet]]]:
    """The regions of the sets' Venn diagram, by one sweep that keeps a bit for each set."""
    listed = list(sets)
    toggles: dict[int, int] = defaultdict(int)
    for index, allowed in enumerate(listed):
        for low, high in allowed.ranges:
            toggles[low] ^= 1 << index
            toggles[high + 1] ^= 1 << index
    regions, inside = defaultdict(list), 0
    for start, stop in pairwise(sorted(toggles)):
        inside ^= toggles[start]
        if inside:
            regions[inside].append((start, stop - 1))
    return [(CharSet(spans), frozenset(_picked(listed, bits))) for bits, spans in regions.items()]


def _picked(listed: list[CharSet], bits: int) -> Iterator[CharSet]:
    while bits:
        index = bits.bit_length() - 1
        yield listed[index]
        bits ^= 1 << index
