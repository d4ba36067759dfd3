"""Takes Python's backtracking `re` out of a type's validation, where it could run for years on one string."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import PydanticKnownError, SchemaValidator, core_schema

from structgen.frontends.regex import schema_pattern

_INLINE_FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x"}
_USERS_DATA = ("default", "expected", "members", "metadata", "custom_error_context")
"""The settings of a core schema that hold no further ones."""


def pattern_source(pattern: str | re.Pattern[str]) -> str:
    """The pattern as text, with its flags written into it."""
    if isinstance(pattern, str):
        return pattern
    flags = "".join(letter for flag, letter in _INLINE_FLAGS.items() if pattern.flags & flag)
    is_written = not flags or pattern.pattern.startswith(("(?i", "(?m", "(?s", "(?x"))
    return pattern.pattern if is_written else f"(?{flags}){pattern.pattern}"


def linear_validator(adapter: TypeAdapter[Any]) -> Any:
    """The adapter's validator, or one like it that searches for patterns with the masks' automata."""
    schema = _rewritten(adapter.core_schema, False)
    # Otherwise Pydantic would take each model's validator from its class.
    return adapter.validator if schema is adapter.core_schema else SchemaValidator(schema, _use_prebuilt=False)


def _uses_re(schema: Mapping[str, Any], outer: bool) -> bool:
    engine = schema.get("regex_engine") or schema.get("config", {}).get("regex_engine")
    return outer if engine is None else bool(engine == "python-re")


def _rewritten(part: Any, uses_re: bool) -> Any:
    """The very same object, unless something in it changes."""
    if type(part) in (list, tuple):
        items = [_rewritten(item, uses_re) for item in part]
        return part if all(new is old for new, old in zip(items, part, strict=True)) else type(part)(items)
    if type(part) is not dict:
        return part
    is_schema = isinstance(part.get("type"), str)  # and not fields by their names
    uses_re = _uses_re(part, uses_re) if is_schema else uses_re
    if part.get("type") == "str" and "pattern" in part and (uses_re or isinstance(part["pattern"], re.Pattern)):
        return _searching(part)
    inner = {key: _rewritten(value, uses_re) for key, value in part.items() if not (is_schema and key in _USERS_DATA)}
    return part if all(new is part[key] for key, new in inner.items()) else part | inner


def _searching(schema: dict[str, Any]) -> core_schema.CoreSchema:
    """Pydantic looks for the pattern after stripping a string, and before changing its case."""
    others = {key: value for key, value in schema.items() if key not in ("pattern", "ref")}
    search = core_schema.no_info_plain_validator_function(partial(_found, pattern_source(schema["pattern"])))
    steps: list[Any] = [others | {"to_lower": False, "to_upper": False}, search, others]
    return core_schema.chain_schema(steps, ref=schema.get("ref"))


def _found(pattern: str, text: str) -> str:
    if not schema_pattern(pattern).search(text):
        raise PydanticKnownError("string_pattern_mismatch", {"pattern": pattern})
    return text
