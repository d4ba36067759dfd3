"""Putting one chunk's answers together, without the values that the model probably made up."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from structgen.tasks.extraction.evidence import Evidence, is_blank
from structgen.tasks.extraction.results import ExtractedField, Span
from structgen.tasks.extraction.trees import ABSENT, Leaf, Tree

_SHARED = 0.9
"""The probability that a value needs if a likelier field has taken its words."""


class Selection(NamedTuple):
    tree: Tree
    omitted: list[ExtractedField]


def assembled(
    schema: Mapping[str, Any], values: dict[str, Tree], guessed: Sequence[str], evidence: Evidence
) -> Selection:
    """One object from the fields' values. Those that were guessed side by side compete for the words of the text."""
    kept = {key: tree for key, tree in values.items() if key not in guessed}
    settled = [tree for tree in kept.values() if isinstance(tree, Leaf)]
    guesses = [(key, tree) for key in guessed if isinstance(tree := values.get(key), Leaf) and not is_blank(tree)]
    taken: list[Span] = []
    for key, leaf in sorted(guesses, key=lambda guess: -guess[1].probability):
        if not evidence.supports(leaf):
            continue
        if leaf.span is None or evidence.is_prose(leaf) or not evidence.threshold:
            kept[key] = leaf
            continue
        repeats = [other.span for other in settled if other.probability > leaf.probability]
        spans = evidence.chunk.occurrences(leaf.value)
        free = (span for span in spans if span not in repeats and not any(map(span.overlaps, taken)))
        if span := next(free, leaf.span if leaf.probability >= _SHARED else None):
            kept[key] = dataclasses.replace(leaf, span=span)
            taken.append(span)
    required = schema.get("required", ())
    ordered = {key: kept.get(key, ABSENT) for key in schema["properties"] if key in kept or key in required}
    return Selection(ordered, [leaf.reported((key,)) for key, leaf in guesses if key not in kept])
