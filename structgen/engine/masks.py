"""A mask is scans folded along a frame: where tokens leave one lexeme, the next lexemes are scanned from there."""

from __future__ import annotations

import cython
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.libcpp.vector import vector

from structgen.automata.term import Term
from structgen.engine.scans import Cursor, Scan, Scanner
from structgen.engine.stacks import Frame, Stacks
from structgen.engine.switches import Switch
from structgen.ir.nodes import Bind

if not cython.compiled:  # for type checkers: the compiler reads masks.pxd
    from structgen.engine.stacks import CHECKING, CLOSE, LEXEME, OPEN, SWITCH, new_stamp

# How far a token that closes a Bind can be trusted. The fold follows the Bind's outline, not the token's own text.
_SURE = cython.declare(cython.int, 0)
_SURE_UNTIL_NEXT_BIND = cython.declare(cython.int, 1)
_DOUBTFUL = cython.declare(cython.int, 2)


@cython.final
@cython.no_gc
@cython.cclass
class Mask:
    """A set of tokens: a few shared bitsets and a list, less the `vetoed`."""

    tokens: vector[cython.int]
    vetoed: vector[cython.int]

    def __init__(self) -> None:
        self.bitsets: tuple[bytes, ...] = ()

    @cython.cfunc
    def add(self, scan: Scan) -> cython.void:
        if scan.bits is None:
            self.tokens.insert(self.tokens.end(), scan.tokens.begin(), scan.tokens.end())
            return
        for bits in self.bitsets:
            if bits is scan.bits:
                return
        self.bitsets += (scan.bits,)

    @cython.cfunc
    def write(self, words: cython.p_uint, count: cython.Py_ssize_t) -> cython.void:
        """Fill `count` words, which must be enough for the vocabulary."""
        filled: cython.Py_ssize_t = 0
        for bitset in self.bitsets:
            bits: cython.p_uint = cython.cast(cython.p_uint, cython.cast(cython.p_char, cython.cast(bytes, bitset)))
            if filled:
                for index in range(filled):
                    words[index] |= bits[index]
            else:
                filled = len(cython.cast(bytes, bitset)) // 4
                memcpy(words, bits, 4 * filled)
        memset(words + filled, 0, 4 * (count - filled))
        one: cython.uint = 1
        for token in self.tokens:
            words[token >> 5] |= one << (token & 31)
        for token in self.vetoed:
            words[token >> 5] &= ~(one << (token & 31))


@cython.final
@cython.no_gc
@cython.freelist(16)
@cython.cclass
class _Visit:
    """Frames that go on from one cursor."""

    cursor: Cursor
    doubt: cython.int
    frames: list[Frame]


@cython.final
@cython.cclass
class Fold:
    """Builds `mask`. The caller must try the `doubtful` tokens one by one, and veto those that fail."""

    doubtful: vector[cython.int]

    def __init__(self, stacks: Stacks, scanner: Scanner) -> None:
        self.stacks, self.scanner, self.mask = stacks, scanner, Mask()
        self.visits: list[_Visit] = []

    @cython.cfunc
    def run(self, leaves: list[Frame]) -> cython.void:
        """Add the text tokens that can start at these leaves."""
        self._scan_leaves(leaves, self.scanner.root, _SURE, len(leaves))
        while self.visits:
            # Shallow cursors first, so that the frames that meet at a deep one are mostly handled together.
            first: cython.Py_ssize_t = 0
            for index in range(1, len(self.visits)):
                if (
                    cython.cast(_Visit, self.visits[index]).cursor.depth
                    < cython.cast(_Visit, self.visits[first]).cursor.depth
                ):
                    first = index
            visit = cython.cast(_Visit, self.visits.pop(first))
            leaves = self._leaves_of(self.stacks.union_of(visit.frames))
            self._scan_leaves(leaves, visit.cursor, visit.doubt, self.first_opened)
            for leaf in leaves:
                if leaf.kind == CLOSE:
                    doubt: cython.int = _DOUBTFUL if cython.cast(Bind, leaf.node).may_reject else _SURE_UNTIL_NEXT_BIND
                    self._go_on(self.stacks.outlined(leaf), visit.cursor, max(doubt, visit.doubt))

    @cython.cfunc
    def _leaves_of(self, frame: Frame) -> list[Frame]:
        """Those from `first_opened` on are inside a Bind that opens here."""
        leaves: list[Frame] = []
        stamp: cython.longlong = new_stamp()
        self.stacks.find_leaves(frame, stamp, leaves)
        self.first_opened = len(leaves)
        for leaf in leaves:
            if leaf.kind == OPEN:
                self.stacks.find_leaves(self.stacks.opened(leaf, 0), stamp, leaves)
        return leaves

    @cython.cfunc
    def _scan_leaves(self, leaves: list[Frame], cursor: Cursor, doubt: cython.int, opened: cython.int) -> cython.void:
        for place in range(len(leaves)):
            leaf = leaves[place]
            leaf_doubt: cython.int = _DOUBTFUL if doubt and place >= opened else doubt
            if leaf.kind == LEXEME:
                scan = self.scanner.scan(leaf.term, cursor)
                self._take(scan, leaf_doubt)
                if scan.exit is not None:
                    self._go_on(leaf.parent, scan.exit, leaf_doubt)
                if leaf.watch == CHECKING and not scan.finishers.empty():
                    self._doubt_finishers(scan, leaf.parent)
            elif leaf.kind == SWITCH:
                keys = cython.cast(Switch, leaf.node).keys
                for index in range(len(keys)):
                    scan = self.scanner.scan(cython.cast(Term, keys[index]), cursor)
                    self._take(scan, leaf_doubt)
                    if scan.exit is not None:
                        self._go_on(self.stacks.branch(leaf, index), scan.exit, leaf_doubt)
                    if leaf.watch == CHECKING and not scan.finishers.empty():
                        self._doubt_finishers(scan, self.stacks.branch(leaf, index))

    @cython.cfunc
    def _take(self, scan: Scan, doubt: cython.int) -> cython.void:
        self.mask.add(scan)
        if doubt == _DOUBTFUL:
            self.doubtful.insert(self.doubtful.end(), scan.tokens.begin(), scan.tokens.end())
            if scan.bits is not None:
                bits: cython.p_uint = cython.cast(cython.p_uint, cython.cast(cython.p_char, scan.bits))
                for token in range(8 * len(scan.bits)):
                    if bits[token >> 5] >> (token & 31) & 1:
                        self.doubtful.push_back(token)

    @cython.cfunc
    def _doubt_finishers(self, scan: Scan, parent: Frame) -> cython.void:
        """A token that ends just as a checked value does must pass the check."""
        frames = [parent]
        for frame in frames:
            for leaf in self._leaves_of(frame):
                if leaf.kind == CLOSE and cython.cast(Bind, leaf.node).may_reject:
                    self.doubtful.insert(self.doubtful.end(), scan.finishers.begin(), scan.finishers.end())
                    return
                if leaf.kind == CLOSE:
                    frames.append(self.stacks.outlined(leaf))

    @cython.cfunc
    def _go_on(self, frame: Frame, cursor: Cursor, doubt: cython.int) -> cython.void:
        visit: _Visit
        for visit in self.visits:
            if visit.cursor is cursor and visit.doubt == doubt:
                visit.frames.append(frame)
                return
        visit = _Visit.__new__(_Visit)
        visit.cursor, visit.doubt, visit.frames = cursor, doubt, [frame]
        self.visits.append(visit)
