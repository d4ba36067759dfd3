"""A mask is scans folded along a frame: where tokens leave one lexeme, the next lexemes are scanned from there."""

from __future__ import annotations

import cython
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.libcpp.queue import priority_queue
from cython.cimports.libcpp.vector import vector

from structgen.automata.stopwatch import Stopwatch
from structgen.automata.term import Term
from structgen.engine.scans import Cursor, Scan, Scanner
from structgen.engine.stacks import Frame, Stacks
from structgen.engine.switches import Switch
from structgen.ir.nodes import Bind

if not cython.compiled:  # for type checkers: the compiler reads masks.pxd
    from structgen.automata.term import key_of
    from structgen.engine.stacks import CHECKING, CLOSE, END, LEXEME, OPEN, SWITCH, new_stamp

# How far a token that closes a Bind can be trusted. The fold follows the Bind's outline, not the token's own text.
_SURE = cython.declare(cython.int, 0)
_SURE_UNTIL_NEXT_BIND = cython.declare(cython.int, 1)
_DOUBTFUL = cython.declare(cython.int, 2)

_MANY_VISITS = cython.declare(cython.int, 1000)
_BYTES_PER_PASSAGE = cython.declare(cython.int, 300)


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

    @cython.cfunc
    def listed(self, count: cython.Py_ssize_t) -> vector[cython.int]:
        """The tokens in ascending order. `count` is the number of words that `write` needs."""
        words: vector[cython.uint] = vector[cython.uint](count)
        self.write(words.data(), count)
        tokens: vector[cython.int] = vector[cython.int](32 * count + 1)
        found: cython.Py_ssize_t = 0
        for index in range(count):
            if words[index]:
                for bit in range(32):
                    tokens[found] = 32 * index + bit
                    found += words[index] >> bit & 1
        tokens.resize(found)
        return tokens


@cython.final
@cython.no_gc
@cython.freelist(16)
@cython.cclass
class _Visit:
    """Frames that go on from one cursor."""

    cursor: Cursor
    doubt: cython.int
    frames: list[Frame]
    is_made: cython.bint


@cython.final
@cython.cclass
class Fold(Stopwatch):
    """Builds `mask`. The caller must try the `doubtful` tokens one by one, and veto those that fail."""

    doubtful: vector[cython.int]
    agenda: priority_queue[cython.longlong]
    """The visits to make, as ~(depth << 32 | index). Shallow ones go first, so that frames meet at the deep ones."""

    def __init__(self, stacks: Stacks, scanner: Scanner) -> None:
        self.stacks, self.scanner, self.mask = stacks, scanner, Mask()
        self.visits: list[_Visit] = []
        self.ends: list[Cursor] | None = None
        """Where the stack ran out, in a fold that works out a passage."""

    @cython.cfunc
    def run(self, leaves: list[Frame]) -> cython.void:
        """Add the text tokens that can start at these leaves."""
        self._scan_leaves(leaves, self.scanner.root, _SURE, len(leaves))
        self._drain()
        self.stacks.is_costly |= len(self.visits) > _MANY_VISITS

    @cython.cfunc
    def take_whole(self, tokens: Scan, leaf: Frame) -> cython.void:
        """Add the tokens of a token element."""
        self._take(tokens, _DOUBTFUL if leaf.watch == CHECKING else _SURE)

    @cython.cfunc
    def _drain(self) -> cython.void:
        while not self.agenda.empty():
            visit = cython.cast(_Visit, self.visits[~self.agenda.top() & 0xFFFFFFFF])
            self.agenda.pop()
            leaves = self._leaves_of(self.stacks.union_of(visit.frames))
            visit.is_made = True
            self._scan_leaves(leaves, visit.cursor, visit.doubt, self.first_opened)
            for leaf in leaves:
                if leaf.kind == CLOSE:
                    doubt: cython.int = _DOUBTFUL if cython.cast(Bind, leaf.node).may_reject else _SURE_UNTIL_NEXT_BIND
                    self._go_on(self.stacks.outlined(leaf), visit.cursor, max(doubt, visit.doubt))
                elif leaf.kind == END and self.ends is not None:
                    self.ends.append(visit.cursor)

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
            self.tick("one mask")
            leaf = leaves[place]
            leaf_doubt: cython.int = _DOUBTFUL if doubt and place >= opened else doubt
            if leaf.kind == LEXEME:
                scan = self.scanner.scan(leaf.term, cursor)
                self._take(scan, leaf_doubt)
                if scan.exit is not None:
                    self._go_on(leaf.parent, scan.exit, leaf_doubt)
                if leaf.watch == CHECKING and not scan.finishers.empty():
                    self._doubt_finishers(scan, leaf.parent)
            elif leaf.kind == SWITCH and not (self.stacks.is_costly and self._pass_through(leaf, cursor)):
                self._scan_keys(leaf, cursor, leaf_doubt)

    @cython.cfunc
    def _scan_keys(self, switch: Frame, cursor: Cursor, doubt: cython.int) -> cython.void:
        keys = cython.cast(Switch, switch.node).keys
        for index in range(len(keys)):
            if index & 15 == 15:
                self.tick("one mask")
            scan = self.scanner.scan(cython.cast(Term, keys[index]), cursor)
            self._take(scan, doubt)
            if scan.exit is not None:
                self._go_on(self.stacks.branch(switch, index), scan.exit, doubt)
            if switch.watch == CHECKING and not scan.finishers.empty():
                self._doubt_finishers(scan, self.stacks.branch(switch, index))

    @cython.cfunc
    def _pass_through(self, switch: Frame, cursor: Cursor) -> cython.bint:
        """Take a whole rule as if it were one lexeme, where that is sound.

        A rule that pushes a frame for each character has a new stack after every token, and a visit for every prefix
        of the vocabulary. Its passage, the tokens inside it and the cursors that leave it, holds over any stack.
        """
        stacks = self.stacks
        if stacks.sees_context or self.ends is not None or cursor.depth > 1:
            return False
        key = key_of(SWITCH, switch.top, cursor.serial, 0)
        passage = stacks.passages.get(key)
        if passage is None:
            alone = Fold(stacks, self.scanner)
            alone.ends = []
            alone._scan_keys(stacks.push(switch.node, stacks.end), cursor, _SURE)
            alone._drain()
            if stacks.sees_context:
                return False
            tokens: vector[cython.int] = alone.mask.listed(self.scanner.words)
            passage = stacks.passages[key] = self.scanner.of_tokens(cython.address(tokens)), alone.ends
            stacks.memory += 4 * min(tokens.size(), self.scanner.words) + 8 * len(alone.ends) + _BYTES_PER_PASSAGE
        self.mask.add(passage[0])
        for end in passage[1]:
            self._go_on(switch.parent, end, _SURE)
        return True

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
        if self._may_stop_short(parent):
            self.doubtful.insert(self.doubtful.end(), scan.finishers.begin(), scan.finishers.end())

    @cython.cfunc
    def _may_stop_short(self, parent: Frame) -> cython.bint:
        """A token that ends just as a checked value does must pass the check, and a guard must leave it a way on."""
        frames = [parent]
        goes_on: cython.bint = False
        for frame in frames:
            for leaf in self._leaves_of(frame):
                if leaf.kind != CLOSE:
                    goes_on |= leaf.kind != OPEN
                elif cython.cast(Bind, leaf.node).may_reject:
                    return True
                else:
                    frames.append(self.stacks.outlined(leaf))
        return not goes_on

    @cython.cfunc
    def _go_on(self, frame: Frame, cursor: Cursor, doubt: cython.int) -> cython.void:
        visit: _Visit
        if cursor.last_visits[doubt] < len(self.visits):
            visit = cython.cast(_Visit, self.visits[cursor.last_visits[doubt]])
            if visit.cursor is cursor and visit.doubt == doubt and not visit.is_made:
                visit.frames.append(frame)
                return
        visit = _Visit.__new__(_Visit)
        visit.cursor, visit.doubt, visit.frames = cursor, doubt, [frame]
        cursor.last_visits[doubt] = len(self.visits)
        self.agenda.push(~(cython.cast(cython.longlong, cursor.depth) << 32 | len(self.visits)))
        self.visits.append(visit)
