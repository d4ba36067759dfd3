"""The notation of the format tables: literal text with a few holes.

`~` is optional whitespace, `$name` a tool's name, `$key` an argument's name, `$id` a call's id or number, and
`$kind` the JSON type of a value that is not a string.
"""

import re
from functools import lru_cache

NAME = r"[\w./-]+"
WHITESPACE = " \t\r\n"
KINDS = ("number", "integer", "boolean", "null", "object", "array")

_EXPRESSIONS = {
    "~": r"\s*",
    "$name": rf"(?P<name>{NAME})(?=[^\w./-])",
    "$id": "[A-Za-z0-9_-]+",
    "$kind": f"(?:{'|'.join(KINDS)})",
}
_HOLE = re.compile(f"({'|'.join(map(re.escape, [*_EXPRESSIONS, '$key']))})")
_TAG = re.compile(r"<[^<>]*>|\[[^\[\]]+\]")


def parts(pattern: str) -> list[str]:
    return [part for part in _HOLE.split(pattern) if part]


@lru_cache(maxsize=1024)
def expression(pattern: str) -> str:
    """Source for the `regex` package, which lets a group's name repeat."""
    holes = _EXPRESSIONS | {"$key": f"(?P<key>[^\\n{re.escape(key_ending(pattern))}]+)"}
    return "".join(holes.get(part) or re.escape(part) for part in parts(pattern))


def key_ending(pattern: str) -> str:
    """The character that follows a key. Keys have no escapes, so none may hold it."""
    return pattern.partition("$key")[2][:1]


def write(pattern: str, *, name: str = "", key: str = "") -> str:
    holes = {"~": "", "$name": name, "$key": key, "$id": "0", "$kind": KINDS[0]}
    return "".join(holes.get(part, part) for part in parts(pattern))


def lead(pattern: str) -> str:
    """The text that commits a writer to the pattern: its first tag, or else all its text up to a hole."""
    first = _HOLE.split(pattern.lstrip("~"))[0]
    tag = _TAG.match(first)
    return tag[0] if tag else first
