"""A result in the terminal."""

from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text

from structgen.escaping import printable
from structgen.tasks.extraction.results import Extraction
from structgen.tasks.extraction.review.marks import pieces_of, rows_of

_STYLES = [f"black on bright_{colour}" for colour in ("yellow", "cyan", "green", "magenta", "blue", "red")]


def _inert(text: str, style: str = "") -> Text:
    """Text that neither Rich nor the terminal reads as commands."""
    return Text(printable(text), style)


def rendered(result: Extraction[Any]) -> Group:
    rows = rows_of(result)
    pieces = pieces_of(result.text.rstrip(), rows)
    source = Text.assemble(*(_inert(text, _STYLES[rows[on[0]].colour] if on else "") for text, on in pieces))
    table = Table(box=None, show_header=False, pad_edge=False)
    for justify in ("left", "left", "right", "left"):
        table.add_column(justify=justify, overflow="fold")
    for found, name, value, colour, note in rows:
        label = Text.assemble(_inert(name, _STYLES[colour] if found.span else ""))
        table.add_row(label, _inert(value), f"{found.probability:.0%}", _inert(note, "dim"))
    return Group(source, "", table)
