"""The vocabulary as a flat trie over code points."""

from __future__ import annotations

import cython
from cython.cimports.libcpp.algorithm import lower_bound
from cython.cimports.libcpp.vector import vector

if not cython.compiled:  # for type checkers: the compiler reads trie.pxd
    from structgen.engine.horizon import class_of
    from structgen.engine.utf8 import completions_of, split_characters

UNFINISHED = 0x110000
"""Labels from here on stand for the first bytes of a character, which a token may end with."""


@cython.final
@cython.no_gc
@cython.cclass
class Trie:
    """Node 0 is the root. The children of node n are first_child[n] to below first_child[n + 1], in label order.

    The tokens under a node are tokens[begin[n] : end[n]], and those before own_end[n] end at it. `height` and
    `classes_` describe its label and everything below it, for comparison with a term's horizon.
    """

    tokens: vector[cython.int]
    labels: vector[cython.int]
    first_child: vector[cython.int]
    begin: vector[cython.int]
    own_end: vector[cython.int]
    end: vector[cython.int]
    height: vector[cython.int]
    classes_low: vector[cython.ulonglong]
    classes_high: vector[cython.ulonglong]
    unfinished_low: vector[cython.int]
    unfinished_high: vector[cython.int]

    def __init__(self, pieces: list[bytes]) -> None:
        """Empty pieces, and those that cannot start a UTF-8 text, are left out."""
        keys: dict[int, bytes] = {}
        tails: set[bytes] = set()
        for token, piece in enumerate(pieces):
            split = split_characters(piece) if piece else None
            if split is not None:
                # No UTF-8 has 0xFF, so unfinished characters sort after whole ones, as their labels do.
                keys[token] = split[0].encode() + b"\xff" + split[1] if split[1] else piece
                tails.add(split[1])
        label_of = {tail: UNFINISHED + index for index, tail in enumerate(sorted(tails - {b""}))}
        for tail in label_of:
            low, high = completions_of(tail)
            self.unfinished_low.push_back(low)
            self.unfinished_high.push_back(high)
        spellings: vector[cython.int] = vector[cython.int]()
        starts: vector[cython.int] = vector[cython.int](1, 0)
        for token in sorted(keys, key=keys.__getitem__):
            whole, _, tail = keys[token].partition(b"\xff")
            characters: str = whole.decode()
            for character in characters:
                spellings.push_back(ord(character))
            if tail:
                spellings.push_back(label_of[tail])
            starts.push_back(spellings.size())
            self.tokens.push_back(token)
        self._grow(cython.address(spellings), cython.address(starts))
        self._summarise()

    @cython.cfunc
    def _grow(
        self, spellings: cython.pointer[vector[cython.int]], starts: cython.pointer[vector[cython.int]]
    ) -> cython.void:
        """Split the sorted tokens breadth first, which puts siblings side by side."""
        depths: vector[cython.int] = vector[cython.int](1, 0)
        self.labels.push_back(0)
        self.begin.push_back(0)
        self.end.push_back(self.tokens.size())
        node: cython.size_t = 0
        while node < self.labels.size():
            depth: cython.int = depths[node]
            rank: cython.int = self.begin[node]
            while rank < self.end[node] and starts[0][rank] + depth == starts[0][rank + 1]:
                rank += 1
            self.own_end.push_back(rank)
            self.first_child.push_back(self.labels.size())
            while rank < self.end[node]:
                label: cython.int = spellings[0][starts[0][rank] + depth]
                self.labels.push_back(label)
                self.begin.push_back(rank)
                depths.push_back(depth + 1)
                while rank < self.end[node] and spellings[0][starts[0][rank] + depth] == label:
                    rank += 1
                self.end.push_back(rank)
            node += 1
        self.first_child.push_back(self.labels.size())

    @cython.cfunc
    def _summarise(self) -> cython.void:
        count: cython.int = self.labels.size()
        self.height.resize(count, 1)
        self.classes_low.resize(count, 0)
        self.classes_high.resize(count, 0)
        for node in range(count - 1, -1, -1):
            own_class: cython.int = class_of(self.labels[node])
            bit: cython.ulonglong = cython.cast(cython.ulonglong, 1) << (own_class & 63)
            self.classes_low[node], self.classes_high[node] = bit * (own_class < 64), bit * (own_class >= 64)
            for child in range(self.first_child[node], self.first_child[node + 1]):
                self.height[node] = max(self.height[node], self.height[child] + 1)
                self.classes_low[node] |= self.classes_low[child]
                self.classes_high[node] |= self.classes_high[child]

    @cython.cfunc
    @cython.exceptval(check=False)
    def child(self, node: cython.int, label: cython.int) -> cython.int:
        """The child with this label, or -1."""
        labels: cython.p_int = self.labels.data()
        last: cython.int = self.first_child[node + 1]
        found: cython.int = lower_bound(labels + self.first_child[node], labels + last, label) - labels
        return found if found < last and labels[found] == label else -1

    @cython.cfunc
    def follow(self, characters: str) -> cython.int:
        """The node that spells the text, or -1."""
        node: cython.int = 0
        for character in characters:
            node = self.child(node, ord(character))
            if node < 0:
                break
        return node
