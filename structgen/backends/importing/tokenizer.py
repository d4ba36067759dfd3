"""A checkpoint's tokenizer and chat template, in GGUF's terms."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf

from structgen.backends.tokenizer import SPACES_ONLY_FIRST
from structgen.backends.tokenizer_files import SpecialTokens, is_control, read_json, read_settings, steps
from structgen.errors import ModelError

_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_MODERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}%s| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp knows its ways of splitting text by name. The key is (splits, whether a whole word skips the merges).
_PRE_TOKENIZERS = {
    ((_WORDS,), False): "gpt-2",
    (("single digits", _WORDS), False): "smollm",
    ((_MODERN % "{1,3}",), True): "llama-bpe",
    ((_MODERN % "{1,3}",), False): "dbrx",
    ((_MODERN % "",), False): "qwen2",
}


def describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    """Writes the tokens, padded to the `size` of the embedding table, and all that goes with them."""
    tokenizer = read_json(folder / "tokenizer.json")
    model = tokenizer["model"]
    if model.get("type", "BPE") != "BPE":
        raise ModelError(f"its tokenizer is of type {model['type']}")
    tokens, types = _tokens(tokenizer, size)
    ids = {text: token for token, text in enumerate(tokens)}
    merges = [merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"]]
    if model.get("byte_fallback"):
        _describe_sentencepiece(writer, tokenizer, ids, merges)
    else:
        _describe_byte_level(writer, tokenizer, merges)
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    _describe_special_tokens(writer, SpecialTokens.read(folder, tokenizer, ids))
    settings = read_settings(folder, "tokenizer_config.json")
    template = folder / "chat_template.jinja"
    if source := template.read_text("utf-8-sig") if template.exists() else settings.get("chat_template"):
        writer.add_chat_template(source)


def _tokens(tokenizer: Mapping[str, Any], size: int) -> tuple[list[str], list[gguf.TokenType]]:
    model = tokenizer["model"]
    known = {token: (text, gguf.TokenType.NORMAL) for text, token in model["vocab"].items()}
    for added in tokenizer.get("added_tokens", ()):
        kind = gguf.TokenType.CONTROL if is_control(added) else gguf.TokenType.USER_DEFINED
        known[added["id"]] = added["content"], kind
    if model.get("byte_fallback"):
        for text in (f"<0x{byte:02X}>" for byte in range(256)):
            known[model["vocab"][text]] = text, gguf.TokenType.BYTE
    if max(known) >= size:
        raise ModelError(f"its tokenizer has {max(known) + 1:,} tokens, and its weights only {size:,}")
    rows = [known.get(token) or (f"[unused {token}]", gguf.TokenType.UNUSED) for token in range(size)]
    return [text for text, _ in rows], [kind for _, kind in rows]


def _preparation(tokenizer: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """What is done to a text before the merges."""
    return [step for key in ("normalizer", "piece_normalizer", "pre_tokenizer") for step in steps(tokenizer.get(key))]


def _describe_byte_level(writer: gguf.GGUFWriter, tokenizer: Mapping[str, Any], merges: list[list[str]]) -> None:
    splits = []
    for step in _preparation(tokenizer):
        match step:
            case {"type": "ByteLevel", "add_prefix_space": False}:
                splits += [_WORDS] if step.get("use_regex", True) else []
            case {"type": "Digits", "individual_digits": True}:
                splits.append("single digits")
            case {"type": "Split", "pattern": {"Regex": {"pattern": pattern} | pattern}} if step.get(
                "behavior", "Isolated"
            ) == "Isolated" and not step.get("invert"):
                splits.append(pattern)
            case _:
                splits.append(step["type"])
    name = _PRE_TOKENIZERS.get((tuple(splits), bool(tokenizer["model"].get("ignore_merges"))))
    if name is None:
        raise ModelError(f"its tokenizer prepares text in a way that is not known here: {splits}")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(name)
    writer.add_token_merges([" ".join(merge) for merge in merges])


def _describe_sentencepiece(
    writer: gguf.GGUFWriter, tokenizer: Mapping[str, Any], ids: Mapping[str, int], merges: list[list[str]]
) -> None:
    leading_space = False
    for step in _preparation(tokenizer):
        match step:
            case {"type": "Prepend", "prepend": "▁"}:
                leading_space = True
            case {"type": "Metaspace", "replacement": "▁", "prepend_scheme": prepend, "split": False} | {
                "type": "Metaspace",
                "replacement": "▁",
                "prepend": prepend,
                "whitespace_match": "only_space",
            }:
                leading_space |= prepend != "never"
                if prepend == "first":
                    writer.add_bool(SPACES_ONLY_FIRST, True)
            case {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}:
                pass
            case _:
                raise ModelError(f"its tokenizer has a step that SentencePiece lacks: {dict(step)}")
    # SentencePiece joins the pair whose result scores highest, so a merge's rank gives its result's score.
    scores = [-float(len(merges))] * len(ids)
    for rank in reversed(range(len(merges))):
        scores[ids["".join(merges[rank])]] = -float(rank)
    writer.add_tokenizer_model("llama")
    writer.add_tokenizer_pre("default")
    writer.add_token_scores(scores)
    writer.add_add_space_prefix(leading_space)


def _describe_special_tokens(writer: gguf.GGUFWriter, special: SpecialTokens) -> None:
    slots = (writer.add_eos_token_id, writer.add_eot_token_id, writer.add_eom_token_id)
    if not 1 <= len(special.ends) <= len(slots):
        raise ModelError(f"it names {len(special.ends)} end tokens, and GGUF needs 1 to {len(slots)}")
    for add, token in zip(slots, special.ends, strict=False):
        add(token)
    if special.bos is not None:
        writer.add_bos_token_id(special.bos)
    writer.add_add_bos_token(special.adds_bos)
