"""Keeps what users wrote from being read as markers once a template has mixed it with its own text."""

import re
import secrets
from collections.abc import Iterable, Mapping
from typing import Any

from structgen.backends.markers import any_of
from structgen.errors import UsageError
from structgen.limits import LIMITS

# Digits come through every filter of a template (tojson, upper, trim), and nobody can guess these.
_WEDGE = f"{secrets.randbits(96):029}"


class Markup(str):
    """Text of our own in a message, whose markers are meant as markers."""

    __slots__ = ()


class Guard:
    """Drives a wedge into every marker in the input. The wedges come out after the real markers are found."""

    def __init__(self, markers: Iterable[str]) -> None:
        texts = list(markers)
        self._marker_start = re.compile(f"(?=(?:{any_of(texts).pattern})).", re.DOTALL)
        self._opener = any_of({text[0] for text in texts})
        self._beginnings = {text[:length] for text in texts for length in range(1, len(text))}
        self._longest = max(map(len, texts), default=0)

    def wedged(self, value: Any, depth: int = 0) -> Any:
        """A deep copy of JSON-like data with every string made safe."""
        if isinstance(value, str):
            return self._wedge(value) if self._opener.search(value) and not isinstance(value, Markup) else value
        if depth > LIMITS.nesting:
            raise UsageError(f"a message or tool is nested deeper than the limit nesting={LIMITS.nesting}")
        if isinstance(value, Mapping):
            return {self.wedged(key): self.wedged(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.wedged(item, depth + 1) for item in value]
        return value

    def _wedge(self, text: str) -> str:
        text = self._marker_start.sub(lambda match: match[0] + _WEDGE, text)
        # The start of a marker at the very end could be finished by whatever the template puts next.
        end = len(text.rstrip())
        for start in reversed(range(max(end - self._longest, 0), end)):
            if text[start:end] in self._beginnings:
                return text[:end] + _WEDGE + text[end:]
        return text


def unwedged(text: str) -> str:
    return text.replace(_WEDGE, "")
