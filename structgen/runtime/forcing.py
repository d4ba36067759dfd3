"""Tokens that follow from a choice without asking the model."""

from collections.abc import Sequence

import numpy as np

from structgen.engine import Matcher, TokenTable

_MOST_JOINED = 3
_FEW = 256
"""A mask with more words in use than this is taken to leave a choice."""


def with_forced(token: int, matcher: Matcher, vocabulary: TokenTable, after: Sequence[int]) -> list[int]:
    """An allowed token and the text that it forces, in as few tokens as the tokenizer would use. It does not advance.

    The model picks a key by its first letters, or `",` hoping for a space. That token has not been evaluated yet,
    so the whole key, or `","`, can take its place for free.
    """
    matcher.accept_token(token)
    tokens = [token, *matcher.forced_tokens()]
    certain = _certain_bytes(matcher, vocabulary) if len(tokens) == 1 else b""
    matcher.rollback(1)
    if any(one in vocabulary.control_tokens for one in tokens):
        return tokens
    # The model wrote `":` and must go on with a quote. Left to choose among `"`, `"./` and `"<`, it would be
    # choosing among tokens that it never sees there, so the quote joins the token before it.
    text = b"".join([vocabulary.pieces[one] for one in tokens])
    for length in range(len(certain), 0, -1):
        if len(spelt := vocabulary.spell(text + certain[:length], after[-8:])) == 1 and matcher.allows(spelt[0]):
            return with_forced(spelt[0], matcher, vocabulary, after)
    spelt = vocabulary.spell(text, after[-8:]) if len(tokens) > 1 else tokens
    return spelt if len(spelt) < len(tokens) and allows_all(matcher, spelt) else tokens


def _certain_bytes(matcher: Matcher, vocabulary: TokenTable) -> bytes:
    """The first few bytes that must come next, whichever tokens write them."""
    steps: list[bytes] = []
    while len(steps) < _MOST_JOINED and len(following := next_bytes(matcher, vocabulary)) == 1:
        [(byte, token)] = following.items()
        matcher.accept_token(token)
        steps.append(byte)
    matcher.rollback(len(steps))
    return b"".join(steps)


def next_bytes(matcher: Matcher, vocabulary: TokenTable) -> dict[bytes, int]:
    """The bytes that can come next, each with its own token; none if the choice is wide or the text may end."""
    if matcher.is_complete or not is_narrow(matcher, vocabulary):
        return {}
    allowed = {vocabulary.pieces[token]: token for token in matcher.allowed_tokens().tolist()}
    firsts = {piece[:1] for piece in allowed}
    return {byte: allowed[byte] for byte in firsts} if firsts <= allowed.keys() else {}


def is_narrow(matcher: Matcher, vocabulary: TokenTable) -> bool:
    """Whether few tokens may come next, as between the values of JSON and unlike inside a string."""
    matcher.fill_bitmask(mask := np.empty(vocabulary.bitmask_words, np.int32))
    return int(np.count_nonzero(mask)) <= _FEW


def allows_all(matcher: Matcher, tokens: Sequence[int]) -> bool:
    """Whether these tokens may come next. It does not advance."""
    accepted = 0
    while accepted < len(tokens) and matcher.allows(tokens[accepted]):
        matcher.accept_token(tokens[accepted])
        accepted += 1
    matcher.rollback(accepted)
    return accepted == len(tokens)
