"""Reading JSON as it is written. The text must be the start of a valid document, as a grammar guarantees."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

Path: TypeAlias = tuple[str | int, ...]

_PAIR = r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w"
_SINGLE = r"\\u(?![dD][89abAB]\w\w(?:\\(?:u\w{0,3})?)?\Z)\w{4}"  # not a first half whose second may yet come
_STRING_PART = re.compile(rf'(?:[^"\\]+|\\[^u]|{_PAIR}|{_SINGLE})*+')
_FILLER = re.compile(r"[\s,:]*")
_WORD = re.compile(r'[^\s,:\[\]{}"]+')
_WORDS = {"true": True, "false": False, "null": None}


class Span(NamedTuple):
    """A finished value and where its text lies."""

    path: Path
    value: Any
    start: int
    end: int


@dataclass(slots=True)
class _Open:
    """A string, array or object that has begun. `parts` only grows, so its past states stay readable."""

    opener: str
    path: Path
    start: int
    outer: "Snapshot"
    """The enclosing value as it was when this one began."""
    is_key: bool = False
    parts: list[Any] = field(default_factory=list)
    key: str | None = None

    def build(self, parts: list[Any]) -> Any:
        return "".join(parts) if self.opener == '"' else dict(parts) if self.opener == "{" else parts


class Snapshot(NamedTuple):
    """The value at one moment. Taking it costs nothing; `value` copies just the containers that were open."""

    innermost: _Open | None = None
    parts: int = 0
    whole: Any = None

    def value(self) -> Any:
        here, inner, value = self, None, self.whole
        while (current := here.innermost) is not None:
            if not current.is_key:
                parts = current.parts[: here.parts]
                if inner is not None:
                    parts.append((inner.path[-1], value) if current.opener == "{" else value)
                inner, value = current, current.build(parts)
            here = current.outer
        return value


class PartialJson:
    """Strings and containers grow as they are fed. A number or a word appears only once it is whole."""

    def __init__(self) -> None:
        self.spans: list[Span] = []
        """Every finished value, at any depth, in the order in which they closed."""
        self._open: _Open | None = None
        self._whole: Any = None
        self._unread = ""
        self._offset = 0
        self._known = 0

    @property
    def value(self) -> Any:
        """Plain data; None before the value has begun. Later feeds do not change it."""
        return self.snapshot().value()

    @property
    def finished(self) -> list[tuple[Path, Any]]:
        """The values that the last feed closed."""
        return [(span.path, span.value) for span in self.spans[self._known :]]

    def snapshot(self) -> Snapshot:
        return Snapshot(self._open, len(self._open.parts) if self._open else 0, self._whole)

    def feed(self, delta: str, *, final: bool = False) -> None:
        """`final` says that the document is whole, which ends a number at its very end."""
        text, at = self._unread + delta, 0
        self._known = len(self.spans)
        while at < len(text):
            in_string = self._open is not None and self._open.opener == '"'
            after = self._read_string(text, at) if in_string else self._read_between(text, at, final)
            if after == at:
                break
            at = after
        self._unread, self._offset = text[at:], self._offset + at

    def _read_string(self, text: str, at: int) -> int:
        part = _STRING_PART.match(text, at)
        assert part is not None and self._open is not None
        if part[0]:
            self._open.parts.append(json.loads(f'"{part[0]}"'))
        return self._close(part.end() + 1) if text.startswith('"', part.end()) else part.end()

    def _read_between(self, text: str, at: int, final: bool) -> int:
        if (filler := _FILLER.match(text, at)) and filler[0]:
            return filler.end()
        if text[at] in "]}":
            return self._close(at + 1)
        if text[at] in '"[{':
            is_key = self._open is not None and self._open.opener == "{" and self._open.key is None
            self._open = _Open(text[at], () if is_key else self._path(), self._offset + at, self.snapshot(), is_key)
            return at + 1
        word = _WORD.match(text, at)
        assert word is not None
        if word.end() == len(text) and not final and word[0] not in _WORDS:
            return at
        self._add(Span(self._path(), json.loads(word[0]), self._offset + at, self._offset + word.end()))
        return word.end()

    def _path(self) -> Path:
        if self._open is None:
            return ()
        return (*self._open.path, len(self._open.parts) if self._open.key is None else self._open.key)

    def _close(self, end: int) -> int:
        closed = self._open
        assert closed is not None
        self._open, value = closed.outer.innermost, closed.build(closed.parts[:])
        if closed.is_key and self._open is not None:
            self._open.key = value
        else:
            self._add(Span(closed.path, value, closed.start, self._offset + end))
        return end

    def _add(self, span: Span) -> None:
        self.spans.append(span)
        if self._open is None:
            self._whole = span.value
        else:
            self._open.parts.append(span.value if self._open.key is None else (self._open.key, span.value))
            self._open.key = None
