"""Errors in a schema. Pointers are found only once something is wrong, so reading need not track them."""

import reprlib
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from structgen.errors import GrammarError, LimitError
from structgen.frontends.json_schema.shapes import Json
from structgen.limits import LIMITS

Path = tuple[str | int, ...]
Trail: TypeAlias = "tuple[Trail, str | int] | None"
"""A path as its start and its last step, which costs the same at any depth."""


class Excerpt(dict[str, Json]):
    """Some keywords of a subschema. A fault in it is a fault in the whole."""

    def __init__(self, whole: Json, keywords: list[str]) -> None:
        super().__init__({keyword: whole[keyword] for keyword in keywords})
        self.whole = whole


class SchemaFault(Exception):
    """Something is wrong at `container[key]`, or with the container itself when the key is None."""

    def __init__(self, container: Json, key: str | int | None, reason: str) -> None:
        self.container = container.whole if isinstance(container, Excerpt) else container
        self.key = key
        self.reason = reason

    def located(self, documents: dict[str, Json]) -> GrammarError:
        """The error for the caller. `documents` are by URI, which is empty for the schema's own."""
        for uri, document in documents.items():
            for trail, value in containers(document):
                if value is self.container:
                    place = pointer(path_of(trail if self.key is None else (trail, self.key)))
                    return GrammarError(f"{self.reason} (in {uri})" if uri else self.reason, pointer=place)
        return GrammarError(self.reason, pointer="")


def must_be(container: Json, key: str | int, expected: str) -> SchemaFault:
    return SchemaFault(container, key, f"must be {expected}, not {shown(container[key])}")


class _Abridger(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        return super().repr_int(x, level) if x.bit_length() < 10_000 else f"an integer of {x.bit_length():,} bits"


def shown(value: Json) -> str:
    """The start of a value's repr. The whole might be too deep, too large or too long a number to print."""
    return _Abridger().repr(value)[:80]


def too_deep() -> LimitError:
    """For a RecursionError: Python's stack may end before the limit on nesting is reached."""
    return LIMITS.exceeded("nesting", "the depth of a schema or its value")


def pointer(path: Iterable[str | int]) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def path_of(trail: Trail) -> Path:
    steps = []
    while trail is not None:
        trail, step = trail
        steps.append(step)
    return tuple(reversed(steps))


def containers(document: Json) -> Iterator[tuple[Trail, Json]]:
    """Each object and array in the document once, in reading order, with the way to it."""
    pending: list[tuple[Trail, Json]] = [(None, document)]
    seen: set[int] = set()
    while pending:
        trail, value = pending.pop()
        if isinstance(value, (dict, list, tuple)) and id(value) not in seen:
            seen.add(id(value))
            yield trail, value
            children = value.items() if isinstance(value, dict) else enumerate(value)
            pending += reversed([((trail, key), child) for key, child in children])
