import json
from pathlib import Path

import huggingface_hub
import llama_cpp
import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from structgen.backends.markers import any_of
from structgen.backends.vocabulary import Vocabulary
from structgen.errors import ModelError, TokenError, UsageError

PARTS = [
    "the",
    " cat",
    "eat",
    " ",
    "  ",
    "\n",
    "1234",
    "é",
    "日本",
    "🙂",
    '{"a": ',
    "<",
    "s>",
    "<s>",
    "</s>",
    "<tool_call>",
]
TEXTS = st.lists(st.sampled_from([*PARTS, "<|im_end|>", "<|im_", "start|>", "'ll"])).map("".join)
QUICK = settings(max_examples=60, derandomize=True, deadline=None)


@pytest.fixture(scope="module")
def smol_folder(model_path):
    found = huggingface_hub.try_to_load_from_cache("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    return Path(found).parent


@pytest.fixture(scope="module")
def pairs(model_path, smol_folder, tiny_gguf):
    """Each kind of tokenizer, as llama.cpp runs its import and as the tokenizers package runs the original."""
    sources = {"byte-level": (model_path, smol_folder), "sentencepiece": (tiny_gguf, tiny_gguf.parent)}
    return {
        kind: (Vocabulary.from_gguf(gguf), Vocabulary.from_tokenizer_json(folder))
        for kind, (gguf, folder) in sources.items()
    }


@pytest.fixture(scope="module", params=[(kind, side) for kind in ("byte-level", "sentencepiece") for side in (0, 1)])
def vocabulary(request, pairs):
    kind, side = request.param
    return pairs[kind][side]


def test_both_sources_list_the_same_tokens(pairs):
    for imported, original in pairs.values():
        assert imported.pieces[: len(original)] == original.pieces
        assert not any(imported.pieces[len(original) :])
        assert original.end_tokens <= imported.end_tokens
        for name in ("markers", "bos_token", "eos_token", "adds_bos"):
            assert getattr(imported, name) == getattr(original, name)


@QUICK
@given(TEXTS, st.booleans())
def test_an_import_tokenizes_like_the_original(pairs, text, special):
    for imported, original in pairs.values():
        assert imported.encode(text, special=special) == original.encode(text, special=special)


def test_markers_are_read_as_stock_llama_cpp_reads_them(pairs, model_path, tiny_gguf):
    text = "<s>the cat</s> eat<tool_call>\n<|im_start|>user\nHi  there<|im_end|>"
    for (imported, _), path in zip(pairs.values(), (model_path, tiny_gguf), strict=True):
        stock = llama_cpp.Llama(str(path), vocab_only=True, verbose=False)
        assert imported.encode(text, special=True) == stock.tokenize(text.encode(), add_bos=False, special=True)


@QUICK
@given(TEXTS)
def test_plain_text_never_becomes_a_marker(vocabulary, text):
    tokens = vocabulary.encode(text)
    assert not set(tokens) & set(vocabulary.markers.values())
    assert vocabulary.decode(tokens) in (text, f" {text}")


@QUICK
@given(TEXTS, st.integers(0, 3), st.integers(0, 3))
def test_spelling_keeps_the_bytes_even_inside_a_character(vocabulary, text, front, back):
    data = text.encode()[front : len(text.encode()) - back]
    tokens = vocabulary.spell(data)
    assert b"".join(map(vocabulary.piece, tokens)) == data
    assert not set(tokens) & vocabulary.control_tokens


def test_spelling_follows_the_tokenizer(pairs):
    vocabulary, _ = pairs["sentencepiece"]
    assert [vocabulary.piece(token) for token in vocabulary.spell(b"eat the<tool_call>")] == [
        b"e",
        b"at",
        b" the",
        b"<tool_call>",
    ]


def test_long_pieces_and_all_end_tokens_are_kept(pairs):
    vocabulary, _ = pairs["byte-level"]
    assert max(map(len, vocabulary.pieces)) == 81
    assert {vocabulary.piece(token) for token in vocabulary.end_tokens} >= {b"<|im_end|>", b"<|endoftext|>"}


def test_bad_input_is_named(vocabulary):
    for token in (-1, len(vocabulary)):
        with pytest.raises(TokenError, match="not in a vocabulary"):
            vocabulary.decode([token])
    with pytest.raises(UsageError, match="surrogate"):
        vocabulary.encode("a\ud800")


def test_a_tokenizer_object_is_copied_without_its_truncation(tiny_gguf):
    description = json.loads((tiny_gguf.parent / "tokenizer.json").read_text())
    description["truncation"] = {"max_length": 2, "direction": "Right", "strategy": "LongestFirst", "stride": 0}
    vocabulary = Vocabulary.from_tokenizer(tokenizers.Tokenizer.from_str(json.dumps(description)))
    assert vocabulary.decode(vocabulary.encode("the cat eats")) == " the cat eats"
    assert (vocabulary.end_tokens, vocabulary.bos_token, vocabulary.adds_bos) == ({2}, 1, True)


def test_a_file_that_is_no_tokenizer_is_named(tmp_path):
    with pytest.raises(ModelError, match="cannot read the tokenizer"):
        Vocabulary.from_tokenizer_json(tmp_path)
    (tmp_path / "tokenizer.json").write_text("[]")
    with pytest.raises(ModelError, match=r"not a tokenizer\.json"):
        Vocabulary.from_tokenizer_json(tmp_path)


def test_the_longest_marker_wins():
    assert any_of(["<a>", "<a>b", "<ab>", "[x]"]).split("1<a>b<a>2<ab>")[1::2] == ["<a>b", "<a>", "<ab>"]
