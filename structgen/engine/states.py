"""States between tokens, with their masks and successors remembered: a lazy DFA over the vocabulary."""

from __future__ import annotations

from typing import Any

import cython
from cython.cimports.libcpp.algorithm import sort, unique

from structgen.engine.ledger import Entry
from structgen.engine.masks import Fold, Mask
from structgen.engine.reader import Reader
from structgen.engine.stacks import Frame, Stacks
from structgen.engine.tokens import TokenTable
from structgen.ir.nodes import Node

if not cython.compiled:  # for type checkers: the compiler reads states.pxd
    from structgen.engine.reader import reader_at
    from structgen.engine.stacks import CHECKING, CLOSE, END, OPEN, TOKENS
    from structgen.engine.utf8 import completions_of, split_characters

_BYTES_PER_STATE = cython.declare(cython.int, 300)
_BYTES_PER_SUCCESSOR = cython.declare(cython.int, 100)


@cython.final
@cython.no_gc
@cython.cclass
class State(Entry):
    """A frame, the text that its open Binds have matched, and the first bytes of a character that a token cut."""

    frame: Frame
    trail: tuple[Any, ...] | None
    unfinished: bytes
    mask: Mask | None
    forced: tuple[int, ...] | None
    first_token: cython.Py_ssize_t
    first_successor: State | None
    """Most states are only ever left by one token, and need no dict."""
    successors: dict[int, State] | None

    @cython.cfunc
    def clear(self) -> cython.void:
        self.mask = self.forced = self.first_successor = self.successors = None


@cython.final
@cython.cclass
class StateGraph:
    """The states of one grammar under one vocabulary, kept up to `LIMITS.cache_memory`."""

    def __init__(self, root: Node, table: TokenTable) -> None:
        self.stacks, self.table = Stacks(True), table
        self.token_sets: dict[Node, tuple[frozenset[int], object]] = {}
        self.start = self._state(self.stacks.push(root, self.stacks.end), None, b"")

    @cython.cfunc
    def _state(self, frame: Frame, trail: tuple[Any, ...] | None, unfinished: bytes) -> State:
        is_plain: cython.bint = trail is None and not unfinished
        if is_plain and frame.state is not None:
            return cython.cast(State, frame.state)
        state: State = State.__new__(State)
        state.frame, state.trail, state.unfinished = frame, trail, unfinished
        if is_plain:
            self.stacks.use(frame)
            frame.state = state
        return state

    @cython.cfunc
    def use(self, state: State) -> cython.void:
        """Note that something is about to be remembered in the state, first making room if need be."""
        self.stacks.make_room()
        if state.next_in_use is None:
            self.stacks.use(state)
            self.stacks.memory += _BYTES_PER_STATE

    @cython.cfunc
    def reader(self, state: State) -> Reader:
        return reader_at(self.stacks, state.frame, state.trail)

    @cython.cfunc
    def is_complete(self, state: State) -> cython.bint:
        return not state.unfinished and self.reader(state).may_end()

    @cython.cfunc
    def after_token(self, state: State, token: cython.Py_ssize_t) -> State | None:
        """The state after a token of the vocabulary, or None if it is forbidden."""
        if state.first_token == token and state.first_successor is not None:
            return state.first_successor
        later = None if state.successors is None else cython.cast(State, state.successors.get(token))
        if later is None:
            later = self._read_token(state, token)
            if later is None:
                return None
            self.use(state)
            if state.first_successor is None:
                state.first_token, state.first_successor = token, later
            else:
                state.successors = state.successors or {}
                state.successors[token] = later
                self.stacks.memory += _BYTES_PER_SUCCESSOR
        return later

    @cython.cfunc
    def after_text(self, state: State, characters: str) -> State | None:
        reader = self.reader(state)
        return self._state_of(reader, b"") if reader.read_text(characters) else None

    @cython.cfunc
    def _read_token(self, state: State, token: cython.int) -> State | None:
        piece: bytes = self.table.text_pieces[token]
        if not piece and token in self.table.end_tokens:
            return self._state(self.stacks.end, None, b"") if self.is_complete(state) else None
        split = split_characters(state.unfinished + piece) if piece or not state.unfinished else None
        if split is None:
            return None
        reader = self.reader(state)
        unfinished: bytes = split[1]
        is_read: cython.bint = len(piece) > 0 and reader.read_text(split[0])
        if is_read and unfinished:
            low, high = completions_of(unfinished)
            is_read = reader.can_read(low, high)
        whole: list[Frame] = []
        if self.stacks.has_token_frames or not piece:  # reading a piece has made every frame that could match here
            for leaf in self.reader(state).leaves():
                if leaf.kind == TOKENS and token in self.token_set(leaf.node)[0]:
                    whole.append(leaf.parent)
        if whole:
            reader = reader if is_read else reader_at(self.stacks, self.stacks.dead, state.trail)
            reader.join(self.stacks.union_of(whole))
        return self._state_of(reader, unfinished) if is_read or whole else None

    @cython.cfunc
    def _state_of(self, reader: Reader, unfinished: bytes) -> State | None:
        frame = reader.frame()
        if frame.watch == CHECKING and not [leaf for leaf in reader.leaves() if leaf.kind not in (OPEN, CLOSE)]:
            return None
        return self._state(frame, reader.whole_trail() if frame.watch else None, unfinished)

    @cython.cfunc
    def token_set(self, node: Node) -> tuple[Any, ...]:
        """The tokens of an `ir.Tokens`, and the scan of those that can follow a whole character."""
        known = self.token_sets.get(node)
        if known is None:
            tokens = self.table.named_by(node)
            known = self.token_sets[node] = tokens, self.table.starting(tokens)
        return known

    @cython.cfunc
    def mask_of(self, state: State) -> Mask:
        mask = state.mask
        if mask is None:
            if state.unfinished:
                mask = Mask()
                for token in self.table.continuations:
                    if self._read_token(state, token) is not None:
                        mask.tokens.push_back(token)
            else:
                mask = cython.cast(Mask, state.frame.mask) or self._folded(state)
            self.use(state)
            state.mask = mask
        return mask

    @cython.cfunc
    def _folded(self, state: State) -> Mask:
        reader, fold = self.reader(state), Fold(self.stacks, self.table.scanner)
        leaves, mask = reader.leaves(), fold.mask
        fold.run(leaves)
        for leaf in leaves:
            if leaf.kind == END:
                mask.add(self.table.ends)
            elif leaf.kind == TOKENS:
                fold.take_whole(self.token_set(leaf.node)[1], leaf)
        sort(fold.doubtful.begin(), fold.doubtful.end())
        fold.doubtful.erase(unique(fold.doubtful.begin(), fold.doubtful.end()), fold.doubtful.end())
        for token in fold.doubtful:
            fold.tick("one mask")
            if self._read_token(state, token) is None:
                mask.vetoed.push_back(token)
        if state.trail is not None and not reader.used_text and fold.doubtful.empty():
            self.stacks.use(state.frame)
            state.frame.mask = mask  # it holds whatever text the open Binds have matched
        self.stacks.memory += 4 * mask.tokens.capacity()
        return mask
