"""The grammars and schemas that ship with the package, by name."""

import json
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

from structgen.errors import UsageError

_SUFFIXES = {"grammars": ".lark", "schemas": ".json"}


def library_names() -> dict[str, list[str]]:
    """The names of the library's `grammars` and of its `schemas`."""
    return {shelf: sorted(_entries(shelf)) for shelf in _SUFFIXES}


def library_schema(name: str) -> dict[str, Any]:
    """A fresh copy of the named JSON Schema."""
    schema: dict[str, Any] = json.loads(library_text(name, "schemas")[1])
    return schema


def library_text(name: str, *shelves: str) -> tuple[str, str]:
    """The shelf that holds the name, and the entry's source."""
    for shelf in shelves:
        if entry := _entries(shelf).get(name):
            return shelf, entry.read_text(encoding="utf-8")
    known = ", ".join(known for shelf in shelves for known in sorted(_entries(shelf)))
    raise UsageError(f"the library has no {name!r} among its {' and '.join(shelves)}: {known}")


def _entries(shelf: str) -> dict[str, Traversable]:
    suffix, folder = _SUFFIXES[shelf], files("structgen") / shelf
    return {entry.name.removesuffix(suffix): entry for entry in folder.iterdir() if entry.name.endswith(suffix)}
