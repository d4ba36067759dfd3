"""Pointing at a place in a text, with its line, its column and a caret."""

import unicodedata

from structgen.errors import GrammarError

_CONTEXT = 60  # characters shown on each side of the caret


def line_and_column(text: str, offset: int) -> tuple[int, int]:
    """Both count from one."""
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def point_at(text: str, offset: int, cause: str) -> str:
    """A message of three lines: the position with the cause, that line of the text, and a caret."""
    line, column = line_and_column(text, offset)
    before = text[offset - column + 1 : offset]
    after = text[offset : offset + _CONTEXT + 1].partition("\n")[0].rstrip("\r")
    before = _printable(before if len(before) <= _CONTEXT else "..." + before[-_CONTEXT:])
    after = _printable(after if len(after) <= _CONTEXT else after[:_CONTEXT] + "...")
    return f"line {line}, column {column}: {cause}\n  {before}{after}\n  {' ' * sum(map(_cells, before))}^"


def syntax_error(source: str, offset: int, cause: str) -> GrammarError:
    return GrammarError(point_at(source, offset, cause))


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " if char.isspace() else "\ufffd" for char in text)


def _cells(char: str) -> int:
    """How wide a terminal draws the character."""
    return 0 if unicodedata.combining(char) else 2 if unicodedata.east_asian_width(char) in "WF" else 1
