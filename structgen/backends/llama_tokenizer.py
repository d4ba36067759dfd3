"""The tokenizer inside a GGUF file, run by llama.cpp."""

import ctypes
from itertools import compress, repeat

from structgen.backends.native import NativeModel, llama
from structgen.backends.tokenizer import SPACES_ONLY_FIRST, AddedToken, TokenList
from structgen.errors import ModelError

_CONTROL = llama.LLAMA_TOKEN_ATTR_CONTROL | llama.LLAMA_TOKEN_ATTR_UNKNOWN
_ADDED = _CONTROL | llama.LLAMA_TOKEN_ATTR_USER_DEFINED


class LlamaTokenizer:
    def __init__(self, model: NativeModel) -> None:
        self._model: NativeModel | None = model

    def close(self) -> None:
        self._model = None

    def _open(self) -> tuple[NativeModel, llama.llama_vocab_p]:
        """The caller holds the model while it uses the pointer, so that a `close` elsewhere cannot free it."""
        if (model := self._model) is None:
            raise ModelError("the model of this vocabulary is closed")
        vocab = llama.llama_model_get_vocab(model.handle)
        if vocab is None or llama.llama_vocab_type(vocab) == llama.LLAMA_VOCAB_TYPE_NONE:
            raise ModelError("the model has no tokenizer")
        return model, vocab

    def tokens(self) -> TokenList:
        model, vocab = self._open()
        ids = range(llama.llama_vocab_n_tokens(vocab))
        added = [
            AddedToken(
                token,
                is_control=bool(flags & _CONTROL),
                strips_left=bool(flags & llama.LLAMA_TOKEN_ATTR_LSTRIP),
                strips_right=bool(flags & llama.LLAMA_TOKEN_ATTR_RSTRIP),
            )
            for token, flags in enumerate(map(llama.llama_vocab_get_attr, repeat(vocab), ids))
            if flags & _ADDED
        ]
        bos, eos = llama.llama_vocab_bos(vocab), llama.llama_vocab_eos(vocab)
        return TokenList(
            pieces=_pieces(vocab, ids),
            added=added,
            end_tokens=list(compress(ids, map(llama.llama_vocab_is_eog, repeat(vocab), ids))),
            bos_token=bos if bos in ids else None,
            eos_token=eos if eos in ids else None,
            adds_bos=llama.llama_vocab_get_add_bos(vocab),
            spaces_only_first=llama.llama_model_meta_val_str(model.handle, SPACES_ONLY_FIRST.encode(), b"", 0) >= 0,
        )

    def split(self, text: str) -> list[int]:
        _model, vocab = self._open()
        data = text.encode()
        size = len(data) + 4
        while True:
            buffer = (llama.llama_token * size)()
            count = llama.llama_tokenize(vocab, data, len(data), buffer, size, False, True)
            if count >= 0:
                return buffer[:count]
            size = -count


def _pieces(vocab: llama.llama_vocab_p, ids: range) -> list[bytes]:
    write, pieces = llama.llama_token_to_piece, []
    size = 64
    buffer = ctypes.create_string_buffer(size)
    for token in ids:
        while (length := write(vocab, token, buffer, size, 0, True)) < 0:
            size = -length
            buffer = ctypes.create_string_buffer(size)
        pieces.append(buffer.raw[:length])
    return pieces
