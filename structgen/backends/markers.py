"""Finds the texts of a vocabulary's markers, such as <|im_end|> and <tool_call>, in a string."""

import re
from collections.abc import Iterable
from itertools import groupby, takewhile


def is_markup(text: str) -> bool:
    """Whether a user-defined token could give a prompt structure, unlike an added word or a run of spaces."""
    return len(text.strip()) > 1 and not all(char.isalnum() or char.isspace() or char == "▁" for char in text)


def any_of(texts: Iterable[str]) -> re.Pattern[str]:
    """Matches the longest of the texts. Shaped as a trie, since some vocabularies have thousands."""
    ordered = sorted(texts)
    return re.compile(f"({_branches(ordered)})" if ordered else "((?!))")


def _branches(texts: list[str]) -> str:
    options = []
    for _, group in groupby(texts, key=lambda text: text[:1]):
        alike = list(group)
        agreeing = takewhile(lambda pair: pair[0] == pair[1], zip(alike[0], alike[-1], strict=False))
        shared = "".join(character for character, _ in agreeing)
        rests = [text[len(shared) :] for text in alike]
        options.append(re.escape(shared) + (f"(?:{_branches(rests)})" if len(alike) > 1 else ""))
    return "|".join(reversed(options))  # the empty rest sorts first and must be tried last
