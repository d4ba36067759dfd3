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
# Log-odds that a tool fits, from a logistic regression on function-calling data: see docs/tools.md.
_BASE, _PER_NAME, _PER_SHARED_WORDS = -3.5, 3.4, 2.1


def stems(text: str) -> frozenset[str]:
    words = _WORD.findall(_CAMEL_HUMP.sub(" ", text).lower())
    return frozenset(word.removesuffix("s")[:_STEM_LETTERS] for word in words if word not in _COMMON)


def is_english(text: str) -> bool:
    return len(_COMMON.intersection(_WORD.findall(text.lower())) - {"a", "an", "in", "on", "me", "i", "do", "as"}) > 0


def relevance(request: frozenset[str], tool: Signature) -> float:
    """The log-odds that the tool fits a request with these stems."""
    name, everything = _stems_of(tool)
    named = len(request & name) / max(len(name), 1)
    return _BASE + _PER_NAME * named + _PER_SHARED_WORDS * math.log1p(len(request & everything))


@lru_cache(maxsize=2048)
def _stems_of(tool: Signature) -> tuple[frozenset[str], frozenset[str]]:
    texts = [tool.name, tool.description]
    for key, schema in tool.parameters.get("properties", {}).items():
        texts += [key, *(str(schema.get(part, "")) for part in ("description", "enum") if isinstance(schema, Mapping))]
    return stems(tool.name), stems(" ".join(texts))
