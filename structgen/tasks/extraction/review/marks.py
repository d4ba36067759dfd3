"""What the terminal and the page share: the text cut at its fields, and the notes beside each."""

from collections import defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

from structgen.tasks.extraction.results import ExtractedField, Extraction, dotted
from structgen.tasks.extraction.trees import quoted

COLOURS = 6


class Row(NamedTuple):
    field: ExtractedField
    name: str
    value: str
    colour: int
    note: str


class Piece(NamedTuple):
    text: str
    rows: tuple[int, ...]
    """The numbers of the rows that cover it, narrowest first."""


def rows_of(result: Extraction[Any]) -> list[Row]:
    """A row for each field. The items of a list share their colours."""
    disputes = {path: others for path, _, others in result.conflicts}
    kinds: dict[tuple[str, ...], int] = {}
    rows = []
    for path, found in result.fields.items():
        colour = kinds.setdefault(tuple(step for step in path if isinstance(step, str)), len(kinds) % COLOURS)
        rows.append(Row(found, dotted(path), quoted(found.value), colour, _note(found, disputes.get(path, ()))))
    return rows


def _note(found: ExtractedField, rivals: tuple[ExtractedField, ...]) -> str:
    notes = ["the only value allowed"] * found.forced
    if found.choices:
        others = [(choice, chance) for choice, chance in found.choices.items() if choice != found.value]
        notes += [f"or {quoted(choice)} {chance:.0%}" for choice, chance in others[:2] if chance >= 0.01]
    elif found.span is None and found.value is not None:
        notes.append("not in the text")
    notes += [f"elsewhere {quoted(rival.value)} {rival.probability:.0%}" for rival in rivals]
    return "; ".join(notes)


def pieces_of(text: str, rows: list[Row]) -> list[Piece]:
    """The whole text, cut wherever a span starts or ends. Spans may overlap."""
    spans = {number: row.field.span for number, row in enumerate(rows) if row.field.span is not None}
    changes = defaultdict(set)
    for number, span in spans.items():
        for offset in span:
            changes[offset].add(number)
    covering: set[int] = set()
    pieces = []
    for start, end in pairwise(sorted({0, len(text), *changes})):
        covering ^= changes[start]
        pieces.append(Piece(text[start:end], tuple(sorted(covering, key=lambda n: spans[n].end - spans[n].start))))
    return pieces
