"""What one lexeme does to the vocabulary. A scan knows no grammar, so every grammar shares it."""

from __future__ import annotations

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.libcpp.algorithm import is_sorted, lower_bound, sort
from cython.cimports.libcpp.vector import vector

from structgen.automata.json_strings import Quoted
from structgen.automata.stopwatch import Stopwatch
from structgen.automata.term import Term
from structgen.engine.trie import Trie
from structgen.limits import LIMITS

if not cython.compiled:  # for type checkers: the compiler reads scans.pxd
    from structgen.automata.term import empty, initial_bit, nothing, packed
    from structgen.engine.horizon import with_horizon
    from structgen.engine.stacks import new_stamp
    from structgen.engine.trie import UNFINISHED

_LOW_HALF = cython.declare(cython.longlong, 0xFFFFFFFF)
_QUOTE_CLASS = cython.declare(cython.ulonglong, cython.cast(cython.ulonglong, 1) << ord('"'))
_NON_LETTERS = cython.declare(cython.ulonglong, 0xFFF)
_BYTES_PER_SCAN = cython.declare(cython.int, 250)


@cython.final
@cython.no_gc
@cython.cclass
class Cursor:
    """The places inside tokens where a lexeme begins: the trie nodes that come next, in label order."""

    nodes: vector[cython.int]
    labels: vector[cython.int]
    quoting: vector[cython.int]
    """The nodes with a double quote at or below them."""
    last_visits: vector[cython.int]
    """For each degree of doubt, a hint of where a fold keeps its visit to this cursor."""

    def __init__(self, depth: cython.int) -> None:
        self.serial, self.initials = new_stamp(), 0
        self.last_visits.resize(3)
        self.depth = depth
        """Lexemes crossed on the way here when it was first made; only a hint for the order of work."""
        self.scans: dict[object, Scan] = {}


@cython.final
@cython.no_gc
@cython.cclass
class Scan:
    """The tokens that end inside a lexeme, as `bits` if they are many, and the cursor where the others leave it."""

    tokens: vector[cython.int]
    finishers: vector[cython.int]
    """Those of the tokens after which the lexeme can only end."""

    def __init__(self) -> None:
        self.bits: bytes | None = None
        self.exit: Cursor | None = None


@cython.final
@cython.no_gc
@cython.cclass
class _Walk(Stopwatch):
    """One term's pass over the trie. Runs are ranges of `Trie.tokens`, packed as begin << 32 | end."""

    trie: Trie
    longest: cython.int
    runs: vector[cython.longlong]
    run_begin: cython.int
    run_end: cython.int
    exits: vector[cython.longlong]
    finishers: vector[cython.int]

    def __init__(self, trie: Trie, longest: cython.int) -> None:
        self.trie, self.longest = trie, longest

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def take(self, begin: cython.int, end: cython.int) -> cython.void:
        if begin == self.run_end:
            self.run_end = end
        elif begin < end:
            if self.run_begin < self.run_end:
                self.runs.push_back(cython.cast(cython.longlong, self.run_begin) << 32 | self.run_end)
            self.run_begin, self.run_end = begin, end

    @cython.cfunc
    def across(
        self, term: Term, labels: cython.p_int, nodes: cython.p_int, at: cython.int, stop: cython.int
    ) -> cython.bint:
        """Try the labels from `at` to below `stop`, and say whether all their tokens were taken.

        Without `nodes`, each index is its own node.
        """
        moves = term.known_moves
        if moves is None or not moves.safe_depth:
            self.tick("one mask")
            moves = with_horizon(term, self.longest)
        bounds: cython.p_int = moves.bounds.data()
        count: cython.int = moves.bounds.size() >> 1
        left_out: cython.int = stop - at
        move: cython.int = moves.find(labels[at]) if count > 16 else 0
        while at < stop and move < count:
            if labels[at] > bounds[2 * move + 1]:
                move += 1
                continue
            if labels[at] < bounds[2 * move]:
                at = lower_bound(labels + at + 1, labels + stop, bounds[2 * move]) - labels
                continue
            index: cython.int = nodes[at] if nodes else at
            node = cython.address(self.trie.nodes[index])
            at += 1
            if node.height <= moves.safe_depth and not (
                node.classes_low & ~moves.safe_low | node.classes_high & ~moves.safe_high
            ):
                self.take(node.begin, node.end)
                left_out -= 1
                continue
            self.take(node.begin, node.own_end)
            target = cython.cast(Term, cython.cast(tuple, moves.targets)[move])
            if target is empty:
                for rank in range(node.begin, node.own_end):
                    self.finishers.push_back(self.trie.tokens[rank])
            if node.height == 1 or self.across(
                target, self.trie.labels.data(), cython.NULL, node.first_child, node.last_child
            ):
                left_out -= 1  # where the lexeme itself takes every token, what could follow it adds nothing
            elif target.nullable:
                self.exits.push_back(index)
        if labels[stop - 1] >= UNFINISHED and count and bounds[2 * count - 1] >= 0x80:
            for place in range(lower_bound(labels + at, labels + stop, UNFINISHED) - labels, stop):
                tail: cython.int = labels[place] - UNFINISHED
                if moves.overlaps(self.trie.unfinished_low[tail], self.trie.unfinished_high[tail]):
                    node = cython.address(self.trie.nodes[nodes[place] if nodes else place])
                    self.take(node.begin, node.end)
                    left_out -= 1
        return left_out == 0

    @cython.cfunc
    def merge_runs(self) -> cython.int:
        """Put the runs in order, without overlaps, and count their tokens."""
        self.take(-2, -1)  # closes the last run
        if not is_sorted(self.runs.begin(), self.runs.end()):
            sort(self.runs.begin(), self.runs.end())
        count: cython.int = 0
        reached: cython.longlong = 0
        for index in range(self.runs.size()):
            begin: cython.longlong = max(self.runs[index] >> 32, reached)
            reached = max(self.runs[index] & _LOW_HALF, reached)
            self.runs[index] = begin << 32 | reached
            count += reached - begin
        return count


@cython.final
@cython.cclass
class Scanner:
    """The scans of one vocabulary, kept up to `LIMITS.cache_memory`."""

    def __init__(self, trie: Trie, size: cython.int) -> None:
        self.trie, self.words, self.longest, self.memory = trie, (size + 31) // 32, trie.nodes[0].height - 1, 0
        self.cursors: dict[bytes, Cursor] = {}
        self.bitsets: dict[bytes, bytes] = {}
        self.in_use: list[Cursor] = []
        self.blank = Scan()
        root: vector[cython.longlong] = vector[cython.longlong](1, 0)
        self.root = self._cursor_below(cython.address(root), 0)
        self.all_bits = _with_bits(trie.tokens.data(), trie.tokens.size(), self.words)

    @cython.cfunc
    def scan(self, term: Term, cursor: Cursor) -> Scan:
        if not term.initials & cursor.initials:
            return self.blank
        scan = cython.cast(Scan, cursor.scans.get(term))
        if scan is None:
            scan = self._first_scan(term, cursor)
            self._keep(cursor, term, scan)
        return scan

    @cython.cfunc
    def of_tokens(self, tokens: cython.pointer[vector[cython.int]]) -> Scan:
        scan = Scan()
        if tokens.size() * 8 > self.words:
            scan.bits = _with_bits(tokens.data(), tokens.size(), self.words)
        else:
            scan.tokens = tokens[0]
        return scan

    @cython.cfunc
    def _first_scan(self, term: Term, cursor: Cursor) -> Scan:
        if isinstance(term, Quoted) and cython.cast(Quoted, term).excluded is not nothing:
            return self._excluding(cython.cast(Quoted, term), cursor)
        clamped = term.clamped(self.longest)
        return self._walked(term, cursor) if clamped is term else self.scan(clamped, cursor)

    @cython.cfunc
    def _excluding(self, string: Quoted, cursor: Cursor) -> Scan:
        """Excluded texts matter only to the tokens that close the string on one, which few tokens can do."""
        plain = string.unexcluded()
        cuts: vector[cython.longlong] = vector[cython.longlong](1, plain.serial)
        for node in cursor.quoting:
            self._find_cuts(node, string, plain, cython.address(cuts))
        if cuts.size() == 1:
            return self.scan(plain, cursor)
        key = packed(cython.address(cuts))
        scan = cython.cast(Scan, cursor.scans.get(key))
        if scan is None:
            scan = self._walked(string, cursor)
            self._keep(cursor, key, scan)
        return scan

    @cython.cfunc
    def _find_cuts(
        self, node: cython.int, string: Term, plain: Term, cuts: cython.pointer[vector[cython.longlong]]
    ) -> cython.void:
        trie = self.trie
        string, plain = string.after(trie.labels[node]), plain.after(trie.labels[node])
        if string is plain:
            return
        if string is nothing:
            cuts.push_back(node)
            return
        for child in range(trie.nodes[node].first_child, trie.nodes[node].last_child):
            if trie.nodes[child].classes_low & _QUOTE_CLASS:
                self._find_cuts(child, string, plain, cuts)

    @cython.cfunc
    def _walked(self, term: Term, cursor: Cursor) -> Scan:
        walk = _Walk(self.trie, self.longest)
        if not cursor.nodes.empty():
            walk.across(term, cursor.labels.data(), cursor.nodes.data(), 0, cursor.nodes.size())
        count: cython.int = walk.merge_runs()
        if not count and walk.exits.empty():
            return self.blank
        scan = Scan()
        if count * 8 > self.words:
            scan.bits = self._bitset(cython.address(walk.runs), count)
        else:
            scan.tokens.reserve(count)
            for run in walk.runs:
                for rank in range(run >> 32, run & _LOW_HALF):
                    scan.tokens.push_back(self.trie.tokens[rank])
        if not walk.exits.empty():
            scan.exit = self._cursor_below(cython.address(walk.exits), cursor.depth + 1)
        scan.finishers.swap(walk.finishers)
        self.memory += 4 * (scan.tokens.size() + scan.finishers.size())
        return scan

    @cython.cfunc
    def _bitset(self, runs: cython.pointer[vector[cython.longlong]], count: cython.int) -> bytes:
        tokens: cython.p_int = self.trie.tokens.data()
        total: cython.int = self.trie.tokens.size()
        words: vector[cython.uint] = vector[cython.uint](self.words)
        if 2 * count <= total:
            for run in runs[0]:
                _flip(words.data(), tokens + (run >> 32), (run & _LOW_HALF) - (run >> 32))
        else:
            memcpy(words.data(), cython.cast(cython.p_char, self.all_bits), 4 * self.words)
            reached: cython.int = 0
            for run in runs[0]:
                _flip(words.data(), tokens + reached, (run >> 32) - reached)
                reached = run & _LOW_HALF
            _flip(words.data(), tokens + reached, total - reached)
        bits: bytes = cython.cast(cython.p_char, words.data())[: 4 * self.words]
        known: bytes = self.bitsets.setdefault(bits, bits)
        self.memory += len(bits) * (known is bits)
        return known

    @cython.cfunc
    def _cursor_below(self, parents: cython.pointer[vector[cython.longlong]], depth: cython.int) -> Cursor:
        key = packed(parents)
        cursor = cython.cast(Cursor, self.cursors.get(key))
        if cursor is not None:
            return cursor
        trie, cursor = self.trie, Cursor(depth)
        children: vector[cython.longlong] = vector[cython.longlong]()
        for parent in parents[0]:
            for child in range(trie.nodes[parent].first_child, trie.nodes[parent].last_child):
                children.push_back(cython.cast(cython.longlong, trie.labels[child]) << 32 | child)
        sort(children.begin(), children.end())
        for index in range(children.size()):
            if index == 0 or children[index] != children[index - 1]:
                node: cython.int = children[index] & _LOW_HALF
                cursor.labels.push_back(children[index] >> 32)
                cursor.nodes.push_back(node)
                is_whole: cython.bint = trie.labels[node] < UNFINISHED
                cursor.initials |= initial_bit(trie.labels[node]) if is_whole else _NON_LETTERS
                if trie.nodes[node].classes_low & _QUOTE_CLASS:
                    cursor.quoting.push_back(node)
        self.memory += len(key) + 12 * children.size() + _BYTES_PER_SCAN
        self.cursors[key] = cursor
        return cursor

    @cython.cfunc
    def _keep(self, cursor: Cursor, key: object, scan: Scan) -> cython.void:
        self.memory += _BYTES_PER_SCAN
        if self.memory > LIMITS.cache_memory:
            self.memory = 0
            self.cursors.clear()
            self.bitsets.clear()
            while self.in_use:
                cython.cast(Cursor, self.in_use.pop()).scans.clear()
        if not cursor.scans:
            self.in_use.append(cursor)
        cursor.scans[key] = scan


@cython.cfunc
@cython.exceptval(check=False)
def _flip(words: cython.p_uint, tokens: cython.p_int, count: cython.int) -> cython.void:
    for index in range(count):
        words[tokens[index] >> 5] ^= cython.cast(cython.uint, 1) << (tokens[index] & 31)


@cython.cfunc
def _with_bits(tokens: cython.p_int, count: cython.int, size: cython.int) -> bytes:
    words: vector[cython.uint] = vector[cython.uint](size)
    _flip(words.data(), tokens, count)
    bits: bytes = cython.cast(cython.p_char, words.data())[: 4 * size]
    return bits
