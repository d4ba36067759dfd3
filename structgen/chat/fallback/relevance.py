"""How much the words of a request speak for a tool.

A model of a few hundred million parameters fills in arguments well, but can hardly tell whether a tool fits at all,
and takes whichever is listed first. Shared words tell both far better.
"""

import math
import re
from collections.abc import Mapping
from functools import lru_cache

from structgen.chat.signatures import Signature

_WORD = re.compile(r"[^\W\d_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_STEM_LETTERS = 5
_COMMON = frozenset(
    _WORD.findall(
        "a an the of in on at to for from by with and or if as about is are was be it its this that what which who how "
        "can could do does you me my i we please get find give hi hello thanks"
    )
)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*|\b(?:one|two|three|four|five|six|seven|eight|nine|ten)\b")
_AMBIGUOUS = frozenset({"a", "an", "as", "do", "i", "in", "me", "on", "was"})
"""Common in English, but words of other languages too."""
# A logistic regression on function-calling data (see docs/tools.md), in the order of `_features`.
_WEIGHTS = (-2.9, 3.2, 2.4, 1.5, -2.9)


class Wording:
    """What a request says, as far as its fit to a tool goes."""

    def __init__(self, text: str) -> None:
        self.stems = _stems(text)
        self.numbers = len(_NUMBER.findall(text.lower()))
        self.is_english = not (_COMMON - _AMBIGUOUS).isdisjoint(_WORD.findall(text.lower()))

    def relevance(self, tool: Signature) -> float:
        """The log-odds that the tool fits."""
        return sum(weight * feature for weight, feature in zip(_WEIGHTS, self._features(tool), strict=True))

    def _features(self, tool: Signature) -> tuple[float, ...]:
        name, description, everything, numbers_needed = _profile(tool)
        return (
            1,
            len(self.stems & name) / max(len(name), 1),
            len(self.stems & description) / max(len(description), 1),
            math.log1p(len(self.stems & everything)),
            self.numbers < numbers_needed,  # the model would have to make some up
        )


def _stems(text: str) -> frozenset[str]:
    words = _WORD.findall(_CAMEL_HUMP.sub(" ", text).lower())
    return frozenset(word.removesuffix("s")[:_STEM_LETTERS] for word in words if word not in _COMMON)


@lru_cache(maxsize=2048)
def _profile(tool: Signature) -> tuple[frozenset[str], frozenset[str], frozenset[str], int]:
    texts, numbers = [tool.name, tool.description], 0
    for key, schema in tool.parameters.get("properties", {}).items():
        texts.append(key)
        if isinstance(schema, Mapping):
            texts += [str(schema.get(part, "")) for part in ("description", "enum")]
            numbers += key in tool.parameters.get("required", ()) and schema.get("type") in ("integer", "number")
    return _stems(tool.name), _stems(tool.description or tool.name), _stems(" ".join(texts)), numbers
