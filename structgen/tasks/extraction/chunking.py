"""Splitting a long text at paragraphs, lines, sentences or words, with overlap."""

from collections.abc import Callable
from typing import Any

from structgen.errors import UsageError
from structgen.tasks.extraction.grounding import Source

SHORTEST_CHUNK = 16
"""Tokens."""
_OVERLAP_SHARE = 8
_CHARACTERS_A_TOKEN = 12
"""Well above what real text averages."""


def checked_text(text: Any) -> str:
    if not isinstance(text, str):
        raise UsageError(f"the text must be a string, not {type(text).__name__}")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise UsageError(f"the text has a lone surrogate at character {error.start}, so it is not Unicode") from None
    return text


def chunks_of(text: str, size: int, count_tokens: Callable[[str], int]) -> list[Source]:
    """Chunks of at most `size` tokens, each of which repeats up to an eighth of the one before."""

    def measure(part: str) -> int:
        # The splitter tries the whole rest of a text that has no breaks, once for each chunk.
        return len(part) if len(part) > size * _CHARACTERS_A_TOKEN else count_tokens(part)

    if measure(text) <= size:
        return [Source(text)]
    from semantic_text_splitter import TextSplitter

    splitter = TextSplitter.from_callback(measure, size, overlap=size // _OVERLAP_SHARE)
    return [Source(chunk, offset) for offset, chunk in splitter.chunk_indices(text)] or [Source("")]
