"""Pydantic's bounds on a date, time or datetime, as a pattern for the ISO texts that break them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from pydantic import TypeAdapter

_SEPARATORS = {"T": "[Tt]", ".": r"\.", "-": "-", ":": ":"}
_ANY_OFFSET = "([Zz]|[+-]..:..)"
_UTC_OFFSET = "([Zz]|[+-]00:00)"


def out_of_bounds(schema: Mapping[str, Any], kind: type[date | time]) -> dict[str, Any]:
    """The keyword that rules out what lies beyond the core schema's bounds, if it has any."""
    breaches = []
    for name in ("ge", "gt", "le", "lt"):
        if schema.get(name) is not None:
            is_lower = name in ("ge", "gt")
            for condition, reading in _readings(TypeAdapter(kind).validate_python(schema[name]), is_lower):
                later = _later_than(reading, or_equal=name in ("ge", "lt"))
                breaches.append(f"{condition}(?!{later})" if is_lower else condition + later)
    return {"not": {"pattern": f"^({'|'.join(breaches)})"}} if breaches else {}


def _readings(bound: date | time, is_lower: bool) -> Iterator[tuple[str, date | time]]:
    """Conditions on a text's offset, each with what the bound reads on that clock.

    Pydantic compares instants where both sides have an offset, and otherwise what the clocks read.
    """
    if not isinstance(bound, (datetime, time)) or bound.utcoffset() is None:
        yield "", bound
        return
    clock = bound.replace(tzinfo=None)
    own_offset = re.escape(bound.isoformat().removeprefix(clock.isoformat())) if bound.utcoffset() else _UTC_OFFSET
    yield f"((?!.*{_ANY_OFFSET}$)|(?=.*{own_offset}$))", clock
    if isinstance(bound, datetime):
        with suppress(OverflowError):  # in the first and the last day of the calendar
            in_utc = bound.astimezone(UTC).replace(tzinfo=None)
            yield f"(?=.*{_UTC_OFFSET}$)", in_utc
            yield f"(?=.*{_ANY_OFFSET}$)", in_utc + timedelta(days=-1 if is_lower else 1)


def _later_than(bound: date | time, *, or_equal: bool) -> str:
    """A pattern for the start of a text. Like Pydantic, it reads six decimals."""
    written = bound.isoformat(timespec="microseconds") if isinstance(bound, (datetime, time)) else bound.isoformat()
    pattern = "" if or_equal else "(?!)"
    for character in reversed(written.rstrip("0.:T") if or_equal else written):
        if character in _SEPARATORS:
            pattern = _SEPARATORS[character] + pattern
        else:
            pattern = "9" + pattern if character == "9" else f"([{int(character) + 1}-9]|{character}{pattern})"
    return pattern
