"""The vocabulary as a flat trie over code points."""

from __future__ import annotations

import cython
from cython.cimports.libcpp.algorithm import lower_bound
from cython.cimports.libcpp.vector import vector

if not cython.compiled:  # for type checkers: the compiler reads trie.pxd
    from typing import Any as Branch

    from structgen.engine.horizon import class_of
    from structgen.engine.utf8 import completions_of, split_characters

UNFINISHED = 0x110000
"""Labels from here on stand for the first bytes of a character, which a token may end with."""


@cython.final
@cython.no_gc
@cython.cclass
class Trie:
    """Node 0 is the root. A node's children are `first_child` to below `last_child`, in the order of their labels.

    The tokens under a node are tokens[begin:end], and those before `own_end` end at it. `height` and `classes_`
    describe its label and everything below it, for comparison with a term's horizon.
    """

    nodes: vector[Branch]
    labels: vector[cython.int]
    tokens: vector[cython.int]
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
        """Split the sorted tokens depth first, so that a walk reads memory in order."""
        depths: vector[cython.int] = vector[cython.int](1, 0)
        waiting: vector[cython.int] = vector[cython.int](1, 0)
        self.labels.push_back(0)
        self.nodes.resize(1)
        self.nodes[0].end = self.tokens.size()
        while not waiting.empty():
            node: cython.int = waiting.back()
            waiting.pop_back()
            depth: cython.int = depths[node]
            rank: cython.int = self.nodes[node].begin
            end: cython.int = self.nodes[node].end
            while rank < end and starts[0][rank] + depth == starts[0][rank + 1]:
                rank += 1
            self.nodes[node].own_end, self.nodes[node].first_child = rank, self.nodes.size()
            while rank < end:
                child: cython.int = self.nodes.size()
                self.nodes.resize(child + 1)
                self.labels.push_back(spellings[0][starts[0][rank] + depth])
                depths.push_back(depth + 1)
                self.nodes[child].begin = rank
                while rank < end and spellings[0][starts[0][rank] + depth] == self.labels[child]:
                    rank += 1
                self.nodes[child].end = rank
            self.nodes[node].last_child = self.nodes.size()
            for child in range(self.nodes.size() - 1, self.nodes[node].first_child - 1, -1):
                waiting.push_back(child)
        self.nodes.shrink_to_fit()

    @cython.cfunc
    def _summarise(self) -> cython.void:
        count: cython.int = self.nodes.size()
        for index in range(count - 1, -1, -1):
            node = cython.address(self.nodes[index])
            own_class: cython.int = class_of(self.labels[index])
            bit: cython.ulonglong = cython.cast(cython.ulonglong, 1) << (own_class & 63)
            node.height, node.classes_low, node.classes_high = 1, bit * (own_class < 64), bit * (own_class >= 64)
            for child in range(node.first_child, node.last_child):
                node.height = max(node.height, self.nodes[child].height + 1)
                node.classes_low |= self.nodes[child].classes_low
                node.classes_high |= self.nodes[child].classes_high

    @cython.cfunc
    def follow(self, characters: str) -> cython.int:
        """The node that spells the text, or -1."""
        labels: cython.p_int = self.labels.data()
        node: cython.int = 0
        for character in characters:
            code: cython.int = ord(character)
            last: cython.int = self.nodes[node].last_child
            node = lower_bound(labels + self.nodes[node].first_child, labels + last, code) - labels
            if node == last or labels[node] != code:
                return -1
        return node
