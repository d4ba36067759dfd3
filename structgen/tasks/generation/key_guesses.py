"""Drafts from a schema: a model mostly writes keys in the order in which it was shown them."""

import json
import re
from collections.abc import Iterator
from typing import Any

_TAIL = 512
_KEY_SO_FAR = re.compile(rb'[{,] ?"([^"]*)\Z')
_WRITTEN_KEY = re.compile(rb'"([^"]*)":')
_OPENINGS = (b'"', b'{"', b'[{"', b'["', b"[")


class KeyGuesses:
    """Called with a JSON text so far, it yields ways to go on, likeliest first. The grammar sifts them."""

    def __init__(self, schema: Any) -> None:
        self._keys = [json.dumps(key, ensure_ascii=False)[1:-1].encode(errors="replace") for key in _keys(schema)]
        self._places = {key: place for place, key in enumerate(self._keys)}

    def __call__(self, text: bytes) -> Iterator[bytes]:
        tail = text[-_TAIL:]
        if not tail:
            yield from _OPENINGS[1:]
        elif tail.endswith((b'":', b'": ')):
            yield from (space + opening for opening in (*_OPENINGS, b"true") for space in (b"", b" "))
        elif tail.endswith((b"{", b",")):
            yield from (b'"', b' "')
        elif begun := _KEY_SO_FAR.search(tail):
            if begun[1] in self._places:
                yield from (b'":' + opening for opening in (*_OPENINGS, b""))
            written = _WRITTEN_KEY.findall(tail)
            following = self._places.get(written[-1], -1) + 1 if written else 0
            for key in self._keys[following:] + self._keys[:following]:
                if key.startswith(begun[1]):
                    yield key.removeprefix(begun[1]) + b'":'


def _keys(schema: Any) -> list[str]:
    """The property names anywhere in a schema, in the document's order."""
    keys: dict[str, None] = {}
    unvisited: list[tuple[str | None, Any]] = [(None, schema)]
    seen = set()
    while unvisited:
        key, part = unvisited.pop()
        if key is not None:
            keys[key] = None
        if isinstance(part, dict | list) and id(part) not in seen:
            seen.add(id(part))
            inner: list[tuple[str | None, Any]] = []
            for keyword, value in part.items() if isinstance(part, dict) else enumerate(part):
                inner += value.items() if keyword == "properties" and isinstance(value, dict) else [(None, value)]
            unvisited += reversed(inner)
    return list(keys)
