"""How much a request speaks for a tool.

A model of a few hundred million parameters fills in arguments well, but can hardly tell whether a tool fits at all,
and takes whichever is listed first. Words tell both far better: those of the request, and those of its `topics`.
"""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from structgen.chat.signatures import MOST_REMEMBERED_TOOLS, Signature

_WORD = re.compile(r"[^\W\d_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|ies|es|[esy])$")
_STEM_LETTERS = 6
_ONLY_ENGLISH = frozenset(
    _WORD.findall(
        "the of at to for from by with and or if about is are be it its this that what which who how "
        "can could does you my we please get find give current hi hello thanks"
    )
)
_COMMON = _ONLY_ENGLISH | {"a", "an", "as", "do", "i", "in", "me", "on", "was"}
_NUMBER = re.compile(
    r"\d+(?:[.,]\d+)*|\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|half|quarter|dozen)\b"
)
_SURE_TOPIC, _FAINT_TOPIC = 0.25, 0.01
"""The probability from which a topic counts as if the user had said it, and that below which it hardly counts."""


class _Features(NamedTuple):
    constant: float
    share_of_name: float
    share_of_description: float
    on_topic: float
    lacks_numbers: float
    """The model would have to make some up."""


_WEIGHTS = _Features(-2.4, 2.7, 4.4, 0.4, -3.4)
"""A logistic regression; docs/tools.md names its data."""


class Wording:
    """What a request says, as far as its fit to a tool goes."""

    def __init__(self, request: str, topics: Mapping[str, float] | None = None, earlier: str = "") -> None:
        self._topics: dict[str, float] = defaultdict(float)
        for word, probability in (topics or {}).items():
            for stem in _stems(word):
                self._topics[stem] += probability
        implied = {stem: min(math.sqrt(mass / _SURE_TOPIC), 1) for stem, mass in self._topics.items()}
        self._said = implied | dict.fromkeys(_stems(request), 1.0)
        # Numbers in words can be counted only in English.
        is_english = not _ONLY_ENGLISH.isdisjoint(_WORD.findall(request.lower()))
        self._numbers = len(_NUMBER.findall(f"{earlier} {request}".lower())) if is_english else math.inf

    def relevance(self, tool: Signature) -> float:
        """The log-odds that the tool fits."""
        profile = _profile(tool)
        mass = sum(self._topics[stem] for stem in self._topics.keys() & profile.everything)
        features = _Features(
            1,
            self._share(profile.name),
            self._share(profile.description),
            math.log1p(mass / _FAINT_TOPIC),
            self._numbers < profile.required_numbers,
        )
        return sum(weight * feature for weight, feature in zip(_WEIGHTS, features, strict=True))

    def _share(self, stems: frozenset[str]) -> float:
        return fmean([self._said.get(stem, 0) for stem in stems] or [0])


class _Profile(NamedTuple):
    name: frozenset[str]
    description: frozenset[str]
    everything: frozenset[str]
    required_numbers: int


@lru_cache(maxsize=MOST_REMEMBERED_TOOLS)
def _profile(tool: Signature) -> _Profile:
    texts, numbers = [tool.name, tool.description], 0
    for key, schema in tool.parameters.get("properties", {}).items():
        if isinstance(schema, Mapping):
            texts.append(str(schema.get("enum", "")))
            numbers += key in tool.parameters.get("required", ()) and schema.get("type") in ("integer", "number")
    # What follows the first sentence is mostly on how to use the tool, which no request repeats.
    summary = re.split(r"(?<=\w\w[.!?])\s|\n\n", tool.description, maxsplit=1)[0]
    return _Profile(_stems(tool.name), _stems(summary or tool.name), _stems(" ".join(texts)), numbers)


def _stems(text: str) -> frozenset[str]:
    words = _WORD.findall(_CAMEL_HUMP.sub(" ", text).lower())
    return frozenset(_ENDING.sub("", word)[:_STEM_LETTERS] for word in words if word not in _COMMON and word[1:])
