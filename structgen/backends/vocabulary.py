"""A model's tokens: the table that masks are computed on, and the way from text to tokens and back."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from structgen.backends.markers import any_of, is_markup
from structgen.backends.tokenizer import AddedToken, Tokenizer
from structgen.engine import TokenTable
from structgen.errors import ModelError, TokenError, UsageError

if TYPE_CHECKING:
    import llama_cpp
    import tokenizers

_UNMERGEABLE = "\ue000"  # a private-use character, which no token joins to the text after it
_WHITESPACE = " \t\n\v\f\r"
_REMEMBERED_CHARACTERS = 1 << 20
_ENTRY_COST = 64
_WHOLE_CHARACTERS = re.compile(r"([^\udc80-\udcff]+)")


class Vocabulary(TokenTable):
    """Make one with a `from_` method, or take `Model.vocabulary`. It may be shared between threads."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        listed = tokenizer.tokens()
        control = {token.id for token in listed.added if token.is_control}
        super().__init__(listed.pieces, listed.end_tokens, control)
        self.bos_token, self.eos_token = listed.bos_token, listed.eos_token
        self.adds_bos = listed.adds_bos and listed.bos_token is not None
        self._tokenizer, self._spaces_only_first = tokenizer, listed.spaces_only_first
        self._never_text = frozenset(control.union(listed.end_tokens))
        self._added: dict[str, AddedToken] = {}
        for token in listed.added:
            text = listed.pieces[token.id].decode(errors="replace")
            if text and (token.is_control or is_markup(text)):
                self._added[text] = token
        self.markers = {text: token.id for text, token in self._added.items()}
        """The tokens that give a prompt its structure, by their text. Plain text never encodes to one."""
        self._marker_tokens = self._never_text.union(self.markers.values())
        self._known: dict[object, list[int]] = {}
        self._known_size = 0

    @classmethod
    def from_gguf(cls, path: str | os.PathLike[str]) -> Self:
        """Reads the tokenizer of a GGUF file, and none of its weights."""
        from structgen.backends.llama_tokenizer import LlamaTokenizer
        from structgen.backends.native import NativeModel

        return cls(LlamaTokenizer(NativeModel.load(Path(path).expanduser(), vocabulary_only=True)))

    @classmethod
    def from_llama(cls, llama: "llama_cpp.Llama") -> Self:
        from structgen.backends.llama_tokenizer import LlamaTokenizer
        from structgen.backends.native import NativeModel

        return cls(LlamaTokenizer(NativeModel.borrow(llama)))

    @classmethod
    def from_tokenizer_json(cls, path: str | os.PathLike[str], end_tokens: Iterable[int] | None = None) -> Self:
        """Reads a tokenizer.json, or the one in a folder. End tokens come from the settings that lie beside it."""
        from structgen.backends.json_tokenizer import JsonTokenizer

        file = Path(path).expanduser()
        file = file / "tokenizer.json" if file.is_dir() else file
        try:
            source = file.read_text("utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise ModelError(f"cannot read the tokenizer {file}: {error}") from None
        return cls(JsonTokenizer(source, end_tokens, file.parent))

    @classmethod
    def from_tokenizer(cls, tokenizer: "tokenizers.Tokenizer", end_tokens: Iterable[int] | None = None) -> Self:
        """Copies a `tokenizers.Tokenizer`; in transformers that is `tokenizer.backend_tokenizer`."""
        from structgen.backends.json_tokenizer import JsonTokenizer

        return cls(JsonTokenizer(tokenizer.to_str(), end_tokens))

    def piece(self, token: int) -> bytes:
        """The bytes of a token, which may be part of a character."""
        if not 0 <= token < len(self):
            raise TokenError(f"token {token} is not in a vocabulary of {len(self):,}")
        return self.pieces[token]

    def decode(self, tokens: Iterable[int], *, special: bool = False) -> str:
        """The pieces joined, with any space that SentencePiece put in front. `special` keeps control tokens."""
        kept = tokens if special else (token for token in tokens if token not in self._never_text)
        return b"".join(map(self.piece, kept)).decode(errors="replace")

    def encode(self, text: str, *, special: bool = False) -> list[int]:
        """The tokens of a text, without a BOS. Only with `special` does a marker's text become that marker."""
        return self.encode_parts(self.marker_pattern.split(text) if special else [text])

    def encode_parts(self, parts: Sequence[str]) -> list[int]:
        """The tokens of plain texts with markers between them, as `marker_pattern.split` gives."""
        texts, markers = list(parts[::2]), [self._added[text] for text in parts[1::2]]
        for index, marker in enumerate(markers):
            if marker.strips_left:
                texts[index] = texts[index].rstrip(_WHITESPACE)
            if marker.strips_right:
                texts[index + 1] = texts[index + 1].lstrip(_WHITESPACE)
        try:
            tokens = self._plain(texts[0], opens=True)
            for marker, text in zip(markers, texts[1:], strict=True):
                tokens += [marker.id, *self._plain(text, opens=self._spaces_after_markers)]
        except UnicodeEncodeError as error:
            raise UsageError(f"the text holds half a surrogate pair: {error.object[error.start]!r}") from None
        return tokens

    def spell(self, text: bytes, after: Sequence[int] = ()) -> list[int]:
        """Exactly these bytes, as the tokenizer writes them in the middle of a text."""
        return self._remembered(text, len(text), lambda: self._spell(text))

    @cached_property
    def marker_pattern(self) -> re.Pattern[str]:
        """Matches, and captures, the text of any marker."""
        return any_of(self.markers)

    def _remembered(self, key: object, size: int, tokenize: Callable[[], list[int]]) -> list[int]:
        """Prompts repeat their tools and their earlier turns, and grammars force the same texts again and again."""
        if (tokens := self._known.get(key)) is None:
            tokens = self._known[key] = tokenize()
            self._known_size += size + _ENTRY_COST
            if self._known_size > _REMEMBERED_CHARACTERS:
                self._known, self._known_size = {}, 0
        return list(tokens)

    def _plain(self, text: str, *, opens: bool) -> list[int]:
        return self._remembered((text, opens), len(text), lambda: self._encode(text, self._marker_tokens, opens=opens))

    def _spell(self, text: bytes) -> list[int]:
        tokens: list[int] = []
        for index, part in enumerate(_WHOLE_CHARACTERS.split(text.decode(errors="surrogateescape"))):
            data = part.encode(errors="surrogateescape")
            written = self._encode(part, self._never_text, opens=False) if index % 2 else []
            tokens += written if self._join(written) == data else super().spell(data)
        return tokens

    def _encode(self, text: str, barred: frozenset[int], *, opens: bool) -> list[int]:
        """Tokenizes around the `barred` tokens. Only a text that `opens` may get SentencePiece's leading space."""
        cuts = [match.start() + 1 for match in self.marker_pattern.finditer(text) if self.markers[match[0]] in barred]
        tokens: list[int] = []
        for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True):
            if part := text[start:end]:
                tokens += self._tokenizer.split(part) if opens and start == 0 else self._continuation(part)
        if barred.isdisjoint(tokens):
            return tokens
        # Markers that overlap, or that merges arrived at.
        longest_match = super().spell
        return [
            plain
            for token in tokens
            for plain in (
                longest_match(self.pieces[token][:1], ()) + longest_match(self.pieces[token][1:], ())
                if token in barred
                else (token,)
            )
        ]

    def _continuation(self, text: str) -> list[int]:
        lead = self._lead
        return self._tokenizer.split(_UNMERGEABLE + text)[len(lead) :] if lead else self._tokenizer.split(text)

    @cached_property
    def _lead(self) -> list[int]:
        """Tokens to take the space, if the tokenizer puts one before a text."""
        return self._tokenizer.split(_UNMERGEABLE) if self._join(self._tokenizer.split("a")) == b" a" else []

    @cached_property
    def _spaces_after_markers(self) -> bool:
        marker = next(iter(self.markers), "")
        return not self._spaces_only_first and self._join(self._tokenizer.split(f"{marker}a")).endswith(b" a")

    def _join(self, tokens: Iterable[int]) -> bytes:
        return b"".join([self.pieces[token] for token in tokens])
