"""Tokens that follow from a choice without asking the model."""

from collections.abc import Sequence

import numpy as np

from structgen.backends.context import Logits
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
    while len(steps) < _MOST_JOINED and len(following := _next_bytes(matcher, vocabulary)) == 1:
        [(byte, token)] = following.items()
        matcher.accept_token(token)
        steps.append(byte)
    matcher.rollback(len(steps))
    return b"".join(steps)


def _next_bytes(matcher: Matcher, vocabulary: TokenTable) -> dict[bytes, int]:
    """The bytes that can come next, each with its own token; none if the choice is wide or the text may end."""
    mask = np.empty((len(vocabulary) + 31) // 32, np.int32)
    matcher.fill_bitmask(mask)
    if matcher.is_complete or np.count_nonzero(mask) > _FEW:
        return {}
    allowed = {vocabulary.pieces[token]: token for token in matcher.allowed_tokens().tolist()}
    firsts = {piece[:1] for piece in allowed}
    return {byte: allowed[byte] for byte in firsts} if firsts <= allowed.keys() else {}


def join_opening(logits: Logits, matcher: Matcher, vocabulary: TokenTable) -> None:
    """Where the likeliest token never stands alone in allowed text, hand its probability to those that extend it.

    A model opens with `{` meaning to break the line. Denied that, it often takes `}`, though it would have
    chosen `{"` over `{}` by far.
    """
    token = int(logits.argmax())
    if logits[token] == -np.inf or token in vocabulary.control_tokens:
        return
    matcher.accept_token(token)
    following = _next_bytes(matcher, vocabulary)
    matcher.rollback(1)
    spellings = [vocabulary.spell(vocabulary.pieces[token] + byte, ()) for byte in following]
    if len(spellings) > 1 and all(len(spelt) == 1 and logits[spelt[0]] > -np.inf for spelt in spellings):
        joined = [spelt[0] for spelt in spellings]
        total = np.logaddexp.reduce(logits[joined])
        logits[joined] += np.logaddexp(total, logits[token]) - total
        logits[token] = -np.inf


def allows_all(matcher: Matcher, tokens: Sequence[int]) -> bool:
    """Whether these tokens may come next. It does not advance."""
    accepted = 0
    while accepted < len(tokens) and matcher.allows(tokens[accepted]):
        matcher.accept_token(tokens[accepted])
        accepted += 1
    matcher.rollback(accepted)
    return accepted == len(tokens)
