"""All that the engine needs to know of a tokenizer."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import cython
from cython.cimports.libcpp.vector import vector

from structgen.engine.scans import Scan, Scanner
from structgen.engine.trie import Trie
from structgen.errors import GrammarError, TokenError

if not cython.compiled:  # for type checkers: the compiler reads tokens.pxd
    from structgen.engine.utf8 import split_characters


@cython.cclass
class TokenTable:
    """The bytes of each token. End and control tokens keep their piece, but never match as text."""

    continuations: vector[cython.int]
    """The tokens that start in the middle of a character."""

    def __init__(self, pieces: Iterable[bytes], end_tokens: Iterable[int], control_tokens: Iterable[int] = ()) -> None:
        # Tuples, because the cycle collector would visit every item of a list again and again.
        self.pieces: tuple[bytes, ...] = tuple(pieces)
        self.end_tokens = frozenset(map(int, end_tokens))
        self.control_tokens = frozenset(map(int, control_tokens)) | self.end_tokens
        text_pieces = list(self.pieces)
        for token in self.control_tokens:
            if not 0 <= token < len(self.pieces):
                raise TokenError(f"token {token} is not among the vocabulary's {len(self.pieces):,} tokens")
            text_pieces[token] = b""
        self.text_pieces: tuple[bytes, ...] = tuple(text_pieces)
        piece: bytes
        for token, piece in enumerate(self.text_pieces):
            if piece and piece[0] & 0xC0 == 0x80:
                self.continuations.push_back(token)
        self.scanner = Scanner(Trie(text_pieces), len(self.pieces))
        self.ends = self.starting(self.end_tokens)
        self.ids: dict[bytes, int] | None = None

    def __len__(self) -> int:
        return len(self.pieces)

    @property
    def bitmask_words(self) -> int:
        """The number of int32 words in a row that `Matcher.fill_bitmask` can fill."""
        return int(self.scanner.words)

    def spell(self, text: bytes, after: Sequence[int] = ()) -> list[int]:
        """Text tokens for exactly these bytes, to follow the tokens `after`. This one takes the longest each time."""
        ids, tokens = self._ids(), []
        start: cython.Py_ssize_t = 0
        while start < len(text):
            for end in range(min(len(text), start + 4 * self.scanner.longest), start, -1):
                token = ids.get(text[start:end])
                if token is not None and self.text_pieces[token]:
                    break
            else:
                raise TokenError(f"the vocabulary has no token for the byte 0x{text[start]:02X}")
            tokens.append(token)
            start = end
        return tokens

    def _ids(self) -> dict[bytes, int]:
        """The token of each piece; where several share one, the last text token, since byte tokens come first."""
        if self.ids is None:
            ids = {self.pieces[token]: token for token in self.control_tokens}
            ids.update({piece: token for token, piece in enumerate(self.text_pieces) if piece})
            self.ids = ids
        return self.ids

    @cython.cfunc
    def named_by(self, node: Any) -> frozenset[cython.int]:
        """The tokens that an `ir.Tokens` matches. End tokens never are, nor control tokens that it does not name."""
        named: set[int] = set()
        for low, high in node.ranges:
            if high >= len(self.pieces):
                raise GrammarError(f"token {high} is not among the vocabulary's {len(self.pieces):,} tokens")
            named.update(range(low, high + 1))
        for piece in node.pieces:
            data = piece.encode()
            found = [token for token in self.control_tokens if self.pieces[token] == data]
            if data not in self._ids():
                raise GrammarError(f"{piece!r} is not a single token of this vocabulary")
            named.update(found or [self._ids()[data]])
        if node.negated:
            named = {token for token, piece in enumerate(self.text_pieces) if piece and token not in named}
        if not named - self.end_tokens:
            raise GrammarError("a token element leaves no token but end tokens, which only follow a complete text")
        return frozenset(named - self.end_tokens)

    @cython.cfunc
    def starting(self, tokens: frozenset[cython.int]) -> Scan:
        """Those of the tokens that can follow a whole character."""
        kept: vector[cython.int] = vector[cython.int]()
        for token in tokens:
            if split_characters(self.text_pieces[token]) is not None:
                kept.push_back(token)
        return self.scanner.of_tokens(cython.address(kept))
