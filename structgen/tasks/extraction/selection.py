"""Putting one chunk's answers together, without the optional values that the model probably made up."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from structgen.tasks.extraction.grounding import Source
from structgen.tasks.extraction.results import ExtractedField, Path, Span
from structgen.tasks.extraction.trees import ABSENT, Leaf, Tree, is_null, leaves

_UNSOURCED = 0.5
"""The probability that a value needs if the text does not hold it."""
_SHARED = 0.9
"""The probability that a value needs if a likelier field has taken its words."""
_BRIEF_WORDS = 6
_BRIEF_CHARACTERS = 60
_ECHO = 0.8
"""A value that covers this share of the text is the text said again."""


class Selection(NamedTuple):
    tree: Tree
    omitted: list[ExtractedField]


@dataclasses.dataclass(frozen=True)
class Selector:
    schema: Mapping[str, Any]
    optional: Sequence[str]
    threshold: float

    def select(self, values: dict[str, Tree], chunk: Source) -> Selection:
        kept = {key: tree for key, tree in values.items() if key not in self.optional}
        settled = [tree for tree in kept.values() if isinstance(tree, Leaf)]
        offered = {key: values[key] for key in self.optional if key in values and not _is_blank(values[key])}
        taken: list[Span] = []
        for key, tree in sorted(offered.items(), key=lambda member: -_best_probability(member[1])):
            if not self.threshold or self._needs_no_span(tree, chunk):
                kept[key] = tree
            elif isinstance(tree, Leaf) and (span := self._free_span(tree, chunk, taken, settled)):
                kept[key] = dataclasses.replace(tree, span=span)
                taken.append(span)
        omitted = [
            leaf.reported(path) for key in offered if key not in kept for path, leaf in leaves(offered[key], (key,))
        ]
        required = self.schema.get("required", ())
        ordered = {key: kept.get(key, ABSENT) for key in self.schema["properties"] if key in kept or key in required}
        return Selection(ordered, omitted)

    def is_borne_out(self, contents: Iterable[tuple[Path, Leaf]], chunk: Source) -> bool:
        """Whether an optional list or object stays: one believable value in it is enough."""
        return not self.threshold or any(
            self._is_likely(leaf)
            or _is_prose(leaf, chunk)
            or (isinstance(path[-1], int) and leaf.probability >= self.threshold)
            for path, leaf in contents
            if not _is_blank(leaf)
        )

    def _needs_no_span(self, tree: Tree, chunk: Source) -> bool:
        """Whether the value stays without competing for words of the text."""
        if not isinstance(tree, Leaf):
            return tree == [] or self.is_borne_out(leaves(tree), chunk)
        return _is_prose(tree, chunk) or (tree.span is None and self._is_likely(tree))

    def _is_likely(self, leaf: Leaf) -> bool:
        return not leaf.forced and leaf.probability >= max(self.threshold, 0 if leaf.span else _UNSOURCED)

    def _free_span(self, leaf: Leaf, chunk: Source, taken: list[Span], settled: list[Leaf]) -> Span | None:
        if not self._is_likely(leaf):
            return None
        repeats = [other.span for other in settled if other.probability > leaf.probability]
        spans = chunk.occurrences(leaf.value)
        free = (span for span in spans if span not in repeats and not any(map(span.overlaps, taken)))
        return next(free, leaf.span if leaf.probability >= _SHARED else None)


def _is_blank(tree: Tree) -> bool:
    return is_null(tree) or (isinstance(tree, Leaf) and isinstance(tree.value, str) and not tree.value.strip())


def _is_prose(leaf: Leaf, chunk: Source) -> bool:
    """Any one wording of a long value is unlikely, so its probability says nothing against it."""
    value = leaf.value
    if not isinstance(value, str) or not leaf.probability:
        return False
    is_echo = leaf.span is not None and len(value) >= _ECHO * len(chunk.text)
    return not is_echo and (len(value.split()) > _BRIEF_WORDS or len(value.encode()) > _BRIEF_CHARACTERS)


def _best_probability(tree: Tree) -> float:
    return max((leaf.probability for _, leaf in leaves(tree)), default=0.0)
