"""Stock llama.cpp's grammar sampler as a judge, on a vocabulary of single bytes."""

import ctypes
from contextlib import contextmanager

import gguf
import llama_cpp

SPECIAL = ["<unk>", "<s>", "</s>", "<think>", "</think>"]
END, THINK, THOUGHT = 2, 3, 4


def byte_tokens(text):
    return [len(SPECIAL) + byte for byte in text.encode()]


def write_vocabulary(path):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("llama")
    writer.add_token_list([*SPECIAL, *(f"<0x{byte:02X}>" for byte in range(256))])
    kinds = gguf.TokenType
    writer.add_token_types([kinds.UNKNOWN, *[kinds.CONTROL] * (len(SPECIAL) - 1), *[kinds.BYTE] * 256])
    writer.add_add_space_prefix(False)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()


class Stock:
    def __init__(self, path):
        parameters = llama_cpp.llama_model_default_params()
        parameters.vocab_only = True
        self.model = llama_cpp.llama_model_load_from_file(str(path).encode(), parameters)
        self.vocabulary = llama_cpp.llama_model_get_vocab(self.model)

    def close(self):
        llama_cpp.llama_model_free(self.model)

    def _new_sampler(self, gbnf):
        return llama_cpp.llama_sampler_init_grammar(self.vocabulary, gbnf.encode(), b"root")

    def loads(self, gbnf):
        sampler = self._new_sampler(gbnf)
        llama_cpp.llama_sampler_free(sampler)
        return bool(sampler)

    def accepts(self, gbnf, *texts):
        """A verdict for each text or list of tokens."""
        with _owned(self._new_sampler(gbnf), gbnf) as sampler:
            return [_accepts(sampler, byte_tokens(text) if isinstance(text, str) else text) for text in texts]

    def language(self, gbnf, alphabet, longest):
        """Every accepted text over the ASCII alphabet, up to a length."""
        with _owned(self._new_sampler(gbnf), gbnf) as sampler:
            return set(_texts(sampler, alphabet, longest))

    def random_texts(self, gbnf, chance, count, alphabet, longest=400):
        """Accepted texts from random walks, less those that ran too long."""
        tokens = [END, *byte_tokens(alphabet)]
        with _owned(self._new_sampler(gbnf), gbnf) as sampler:
            walks = [_walk(sampler, chance, tokens, longest) for _ in range(count)]
        return [text for text in walks if text is not None]


@contextmanager
def _owned(sampler, gbnf=""):
    assert sampler, f"llama.cpp does not load:\n{gbnf[:3000]}"
    try:
        yield sampler
    finally:
        llama_cpp.llama_sampler_free(sampler)


def _allowed(sampler, tokens):
    """Always ask first: accepting a forbidden token aborts the process."""
    data = (llama_cpp.llama_token_data * len(tokens))(*[(token, 0.0, 0.0) for token in tokens])
    llama_cpp.llama_sampler_apply(sampler, ctypes.byref(llama_cpp.llama_token_data_array(data, len(tokens), -1, False)))
    return [candidate.id for candidate in data if candidate.logit == 0.0]


def _accepts(start, tokens):
    with _owned(llama_cpp.llama_sampler_clone(start)) as sampler:
        for token in tokens:
            if not _allowed(sampler, [token]):
                return False
            llama_cpp.llama_sampler_accept(sampler, token)
        return bool(_allowed(sampler, [END]))


def _texts(sampler, alphabet, longest):
    for token in _allowed(sampler, [END, *byte_tokens(alphabet if longest else "")]):
        if token == END:
            yield ""
            continue
        with _owned(llama_cpp.llama_sampler_clone(sampler)) as onward:
            llama_cpp.llama_sampler_accept(onward, token)
            yield from (chr(token - len(SPECIAL)) + rest for rest in _texts(onward, alphabet, longest - 1))


def _walk(start, chance, tokens, longest):
    text = ""
    with _owned(llama_cpp.llama_sampler_clone(start)) as sampler:
        while len(text) < longest and (allowed := _allowed(sampler, tokens)):
            token = chance.choice(allowed)
            if token == END:
                return text
            llama_cpp.llama_sampler_accept(sampler, token)
            text += chr(token - len(SPECIAL))
    return None
