"""A file of worked examples."""

import json
from pathlib import Path
from typing import Any

from structgen.errors import UsageError


def read_examples(path: Path) -> list[tuple[str, Any]]:
    """JSON Lines, each with a `text` and its `value`."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8: {error}") from None
    examples = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                example = json.loads(line)
                examples.append((example["text"], example["value"]))
        except (ValueError, LookupError, TypeError, RecursionError):
            raise UsageError(f'{path}:{number}: each line must be JSON like {{"text": "...", "value": ...}}') from None
    return examples
