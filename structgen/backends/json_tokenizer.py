"""A Hugging Face tokenizer, run by the `tokenizers` package."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import tokenizers

from structgen.backends.tokenizer import AddedToken, TokenList
from structgen.backends.tokenizer_files import SpecialTokens, is_control, steps
from structgen.errors import ModelError

# The names that end a text or a turn in the common families, for a tokenizer that comes without its settings.
_END_TEXT = re.compile(r"</s>|<eos>|<end_of_turn>|<turn\|>|<\|(end_?of_?text|im_end|eot_id|eom_id|return|call)\|>")
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")


class JsonTokenizer:
    def __init__(self, source: str, end_tokens: Iterable[int] | None, folder: Path | None = None) -> None:
        try:
            self._description = description = json.loads(source)
            if description.get("truncation") or description.get("padding"):
                source = json.dumps(description | {"truncation": None, "padding": None})
            loaded = tokenizers.Tokenizer.from_str(source)
            # tokenizers 1 encodes only after compiling, and transformers still requires 0.x.
            self._tokenizer: Any = loaded.compile() if hasattr(loaded, "compile") else loaded
        except Exception as error:  # the package raises plain Exceptions
            raise ModelError(f"not a tokenizer.json: {error}") from None
        self._end_tokens, self._folder = end_tokens, folder

    def tokens(self) -> TokenList:
        description = self._description
        ids: dict[str, int] = self._tokenizer.get_vocab()
        pieces = [b""] * (max(ids.values()) + 1)
        read = _piece_reader(description)
        for text, token in ids.items():
            pieces[token] = read(text)
        added = []
        for entry in description.get("added_tokens") or ():
            token = ids[entry["content"]]
            pieces[token] = entry["content"].encode()
            added.append(AddedToken(token, is_control(entry), entry["lstrip"], entry["rstrip"]))
        special = SpecialTokens.read(self._folder, description, ids)
        usual = [token.id for token in added if _END_TEXT.fullmatch(pieces[token.id].decode())]
        ends = list(dict.fromkeys([*special.ends, *usual] if self._end_tokens is None else self._end_tokens))
        if not ends:
            raise ModelError("the tokenizer names no end token; pass end_tokens")
        return TokenList(pieces, added, ends, special.bos, ends[0], special.adds_bos)

    def split(self, text: str) -> list[int]:
        text.encode()  # the package would report a lone surrogate as a TypeError
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)


def _piece_reader(description: Mapping[str, Any]) -> Callable[[str], bytes]:
    """How the text of a token in this file stands for bytes."""
    decoders = {step["type"] for step in steps(description.get("decoder"))}
    if "ByteLevel" in decoders:
        # Printable Latin-1 stands for itself, and the other bytes are numbered from U+0100.
        hidden = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
        table = {0x100 + index: byte for index, byte in enumerate(hidden)}

        def byte_level(text: str) -> bytes:
            try:
                return text.translate(table).encode("latin-1")
            except UnicodeEncodeError:  # the decoder passes such a token through as it is
                return text.encode()

        return byte_level
    if decoders & {"Metaspace", "ByteFallback"}:

        def sentencepiece(text: str) -> bytes:
            byte = "ByteFallback" in decoders and _BYTE_TOKEN.fullmatch(text)
            return bytes.fromhex(byte[1]) if byte else text.replace("▁", " ").encode()

        return sentencepiece
    raise ModelError(f"only byte-level and SentencePiece tokenizers are read; this one decodes with {sorted(decoders)}")
