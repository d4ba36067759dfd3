"""Whether a client's prompt already shows the model its schema, as many clients' prompts do."""

import json
from collections.abc import Iterator
from typing import Any


def shows_schema(prompt: str, schema: Any) -> bool:
    """Whether the prompt quotes every key, choice and description, so that an outline would only cost time."""
    texts = set(_telling_texts(schema))
    if not texts:
        return "json" in prompt.lower()
    return all(
        any(quoted in prompt for quoted in (json.dumps(text), json.dumps(text, ensure_ascii=False), repr(text)))
        for text in texts
    )


def _telling_texts(schema: Any) -> Iterator[str]:
    unvisited = [schema]
    while unvisited:
        part = unvisited.pop()
        if isinstance(part, list):
            unvisited += part
        elif isinstance(part, dict):
            unvisited += part.values()
            found = [part.get("description"), part.get("const")]
            for keyword in ("properties", "enum"):
                found += part[keyword] if isinstance(part.get(keyword), dict | list) else ()
            yield from (text for text in found if isinstance(text, str))
