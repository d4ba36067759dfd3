"""Finds the texts of a vocabulary's markers, such as <|im_end|> and <tool_call>, in a string."""

import re
from collections.abc import Iterable
from itertools import groupby
from os.path import commonprefix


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
        shared = commonprefix(alike)  # noqa: RUF071  # these are not paths
        rests = [text[len(shared) :] for text in alike]
        options.append(re.escape(shared) + (f"(?:{_branches(rests)})" if len(alike) > 1 else ""))
    return "|".join(reversed(options))  # the empty rest sorts first and must be tried last
