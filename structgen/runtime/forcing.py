"""Tokens that follow from a choice without asking the model."""

from collections.abc import Sequence

from structgen.engine import Matcher, TokenTable


def with_forced(token: int, matcher: Matcher, vocabulary: TokenTable, after: Sequence[int]) -> list[int]:
    """An allowed token and the text that it forces, in as few tokens as the tokenizer would use. It does not advance.

    The model picks a key by its first letters, or `",` hoping for a space. That token has not been evaluated yet,
    so the whole key, or `","`, can take its place for free.
    """
    matcher.accept_token(token)
    tokens = [token, *matcher.forced_tokens()]
    matcher.rollback(1)
    if len(tokens) == 1 or any(one in vocabulary.control_tokens for one in tokens):
        return tokens
    spelt = vocabulary.spell(b"".join([vocabulary.pieces[one] for one in tokens]), after[-8:])
    return spelt if len(spelt) < len(tokens) and allows_all(matcher, spelt) else tokens


def allows_all(matcher: Matcher, tokens: Sequence[int]) -> bool:
    """Whether these tokens may come next. It does not advance."""
    accepted = 0
    while accepted < len(tokens) and matcher.allows(tokens[accepted]):
        matcher.accept_token(tokens[accepted])
        accepted += 1
    matcher.rollback(accepted)
    return accepted == len(tokens)
