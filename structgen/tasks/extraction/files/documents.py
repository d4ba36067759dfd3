"""One text of a batch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

BINARY = "this is binary data: convert it to plain text, or give its --encoding, such as utf-16-le"


@dataclass(frozen=True, slots=True)
class Document:
    source: str
    """The file, with the line for a row of a table."""
    text: str = ""
    kept: Mapping[str, Any] = field(default_factory=dict)
    """Other columns of its row, to be copied to the output."""
    problem: str | None = None
    """Why there is no text."""


def checked(document: Document) -> Document:
    if "\0" in document.text or document.text.startswith("%PDF-"):
        problem = BINARY
    elif not document.text.strip():
        problem = "the text is empty"
    else:
        return document
    return Document(document.source, "", document.kept, problem)
