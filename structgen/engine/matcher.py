"""One sequence's place in a grammar."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

import cython
from cython.cimports.cpython.buffer import (
    PyBUF_C_CONTIGUOUS,
    PyBUF_FORMAT,
    PyBUF_WRITABLE,
    PyBuffer_Release,
    PyObject_GetBuffer,
)
from cython.cimports.libc.math import INFINITY
from cython.cimports.libcpp.vector import vector

from structgen.automata.charset import MAX_CODE
from structgen.engine.parser import Parser
from structgen.engine.states import State, StateGraph
from structgen.engine.tokens import TokenTable
from structgen.errors import TokenError, UsageError

if not cython.compiled:  # for type checkers: the compiler reads matcher.pxd
    from cython import Py_buffer
    from cython.cimports.cpython.number import PyNumber_AsSsize_t

    from structgen.engine.completion import complete
    from structgen.engine.forced import find_forced
    from structgen.engine.shortest import shortest_length
    from structgen.engine.stacks import TOKENS

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_CONTEXT_TOKENS = cython.declare(cython.int, 8)
"""How many earlier tokens the vocabulary is shown when it spells a text."""


class HasParser(Protocol):
    @property
    def parser(self) -> Parser: ...


@cython.final
@cython.cclass
class Matcher:
    """Says which tokens a grammar allows next, and advances by the one that was chosen.

    Matchers of one grammar share their work and may run in different threads; each belongs to one thread at a time.
    """

    graph: StateGraph
    state: State
    history: list[Any]
    """The state before each accepted token, and that token."""

    def __init__(self, grammar: HasParser, vocabulary: TokenTable) -> None:
        parser: Parser = grammar.parser
        self.graph = parser.graph(vocabulary)
        self.state, self.history = self.graph.start, []

    def fill_bitmask(self, row: NDArray[np.int32]) -> None:
        """Write the allowed tokens into an int32 array: token t is bit t % 32 of row[t // 32]."""
        mask = self.graph.mask_of(self.state)
        view = cython.declare(Py_buffer)
        _borrow(row, cython.address(view), b"iIlL", self.graph.table.scanner.words, "the bitmask must be an int32")
        mask.write(cython.cast(cython.p_uint, view.buf), view.len // 4)
        PyBuffer_Release(cython.address(view))

    def sample_grammar(self, logits: NDArray[np.float32]) -> None:
        """Set the logits of forbidden tokens to -inf, in place. Entries past the vocabulary are forbidden."""
        mask = self.graph.mask_of(self.state)
        view = cython.declare(Py_buffer)
        _borrow(logits, cython.address(view), b"f", len(self.graph.table.pieces), "the logits must be a float32")
        count: cython.Py_ssize_t = view.len // 4
        words: vector[cython.uint] = vector[cython.uint]((count + 31) // 32)
        mask.write(words.data(), words.size())
        _forbid(cython.cast(cython.p_float, view.buf), words.data(), count)
        PyBuffer_Release(cython.address(view))

    def allowed_tokens(self) -> NDArray[np.int32]:
        """The allowed tokens, in ascending order."""
        import numpy as np

        tokens: vector[cython.int] = self.graph.mask_of(self.state).listed(self.graph.table.scanner.words)
        return np.frombuffer(bytearray(cython.cast(cython.p_char, tokens.data())[: 4 * tokens.size()]), np.int32)

    @cython.cfunc
    def _after(self, token: Any) -> State | None:
        index: cython.Py_ssize_t = PyNumber_AsSsize_t(token, cython.NULL)  # clips, where a cast would overflow
        if not 0 <= index < len(self.graph.table.pieces):
            raise TokenError(f"token {token} is not among the vocabulary's {len(self.graph.table.pieces):,} tokens")
        return self.graph.after_token(self.state, index)

    def allows(self, token: Any) -> bool:
        return self._after(token) is not None

    def accept_token(self, token: Any) -> None:
        """Advance by a token. A forbidden one raises `TokenError` and changes nothing."""
        later = self._after(token)
        if later is None:
            piece = self.graph.table.pieces[token]
            raise TokenError(f"the grammar forbids token {token} ({piece!r}) after {len(self.history) // 2} tokens")
        self.history.append(self.state)
        self.history.append(token)
        self.state = later

    def rollback(self, count: int) -> None:
        """Take back the last `count` tokens."""
        if not 0 <= 2 * count <= len(self.history):
            raise UsageError(f"cannot roll back {count} tokens: {len(self.history) // 2} were accepted")
        if count:
            start: cython.Py_ssize_t = len(self.history) - 2 * count
            self.state = self.history[start]
            del self.history[start:]

    def copy(self) -> Matcher:
        twin: Matcher = Matcher.__new__(Matcher)
        twin.graph, twin.state, twin.history = self.graph, self.state, self.history[:]
        return twin

    def forced_tokens(self) -> list[int]:
        """The tokens that must come next, spelled as the tokenizer would. The end of a forced text is left out where a
        longer token could take it in. It does not advance."""
        tokens = self.state.forced
        if tokens is None:
            tokens = tuple(find_forced(self.graph, self.state, self._context()))
            self.graph.use(self.state)
            self.state.forced = tokens
        return list(tokens)

    def completion(self) -> list[int]:
        """Tokens that complete the text in as few characters as can be, without an end token. It does not advance."""
        return complete(self.graph, self.state, self._context())

    def remaining_length(self) -> int:
        """About how many characters `completion` would add. It is never more than that, and far cheaper."""
        return int(shortest_length(self.graph.stacks, self.state.frame))

    @cython.cfunc
    def _context(self) -> list[int]:
        return [int(token) for token in self.history[-2 * _CONTEXT_TOKENS :][1::2]]

    @property
    def tokens(self) -> list[int]:
        """The tokens accepted so far."""
        return [int(token) for token in self.history[1::2]]

    @property
    def is_complete(self) -> bool:
        """Whether the text so far matches, so that an end token is allowed."""
        return bool(self.graph.is_complete(self.state))

    @property
    def is_finished(self) -> bool:
        """Whether only an end token is allowed."""
        reader = self.graph.reader(self.state)
        if not self.is_complete or reader.can_read(0, MAX_CODE):
            return False
        return TOKENS not in [leaf.kind for leaf in reader.leaves()]


def fill_bitmasks(matchers: Sequence[Matcher | None], bitmask: NDArray[np.int32]) -> None:
    """Fill row i of a two-dimensional int32 array from matchers[i], as vLLM and SGLang lay it out. None allows all."""
    if len(matchers) > len(bitmask):
        raise UsageError(f"the bitmask has {len(bitmask)} rows for {len(matchers)} matchers")
    for index, matcher in enumerate(matchers):
        if matcher is None:
            bitmask[index] = -1
        else:
            matcher.fill_bitmask(bitmask[index])


@cython.cfunc
def _borrow(
    array: object, view: cython.pointer[Py_buffer], formats: bytes, least: cython.Py_ssize_t, demand: str
) -> cython.void:
    """Get at the memory of an array of four-byte items. The caller releases the view."""
    try:
        PyObject_GetBuffer(array, view, PyBUF_WRITABLE | PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    except (TypeError, ValueError, BufferError) as error:
        raise UsageError(f"{demand} array that is writable and contiguous: {error}") from None
    code: cython.char = view.format[view.format[0] in b"@=<"]
    is_one_row: cython.bint = view.ndim > 0 and view.shape[view.ndim - 1] * 4 == view.len
    if view.itemsize != 4 or code not in formats or not is_one_row or view.len < 4 * least:
        PyBuffer_Release(view)
        raise UsageError(f"{demand} array with one row of at least {least:,} entries")


@cython.cfunc
@cython.exceptval(check=False)
def _forbid(logits: cython.p_float, words: cython.p_uint, count: cython.Py_ssize_t) -> cython.void:
    bits = cython.declare(cython.uint[32])  # type: ignore[misc, valid-type]
    for bit in range(32):
        bits[bit] = cython.cast(cython.uint, 1) << bit
    forbidden: cython.float = -INFINITY
    for index in range(count // 32):
        word: cython.uint = words[index]
        block: cython.p_float = logits + 32 * index
        if ~word:
            for bit in range(32):  # a table in place of a shift lets the compiler vectorise this
                block[bit] = block[bit] if word & bits[bit] else forbidden
    for index in range(count - count % 32, count):
        if not words[index // 32] & bits[index % 32]:
            logits[index] = forbidden
