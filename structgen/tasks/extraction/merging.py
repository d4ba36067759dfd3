"""Joining the answers for the chunks of one document."""

import dataclasses
import json
from statistics import fmean

from structgen.tasks.extraction.results import Path, Span
from structgen.tasks.extraction.shapes import Shape
from structgen.tasks.extraction.trees import Leaf, Tree, data_of, is_null, leaves


class Merger:
    """Takes the chunks' trees in the document's order. `tree` is the whole so far."""

    def __init__(self, shape: Shape, first: Tree, chunk: Span) -> None:
        self._shape, self._previous, self._chunk = shape, chunk, chunk
        self.tree = first

    def add(self, tree: Tree, chunk: Span) -> None:
        self._previous, self._chunk = self._chunk, chunk
        self.tree = self._joined(self.tree, tree, self._shape)

    def _joined(self, old: Tree, new: Tree, shape: Shape) -> Tree:
        if is_null(old) or is_null(new):
            return old if is_null(new) else new
        if isinstance(old, dict) and isinstance(new, dict) and not shape.is_whole:
            shared = {key: self._joined(old[key], new[key], shape.at((key,))) for key in new if key in old}
            return old | new | shared
        if isinstance(old, list) and isinstance(new, list) and not shape.is_whole:
            return self._joined_lists(old, new, shape)
        return _settled(old, new)

    def _joined_lists(self, old: list[Tree], new: list[Tree], shape: Shape) -> list[Tree]:
        items, item_shape = list(old), shape.at((0,))
        reach = len(old)
        while reach and not self._is_behind(old[reach - 1]):
            reach -= 1
        unmatched = list(range(reach, len(old)))
        known: set[str] | None = None
        for item in new:
            spans = _spans(item)
            candidates = unmatched if any(span.start < self._previous.end for span in spans) else []
            twin = next((index for index in candidates if self._is_repeat(old[index], item)), None)
            if twin is not None:
                unmatched.remove(twin)
                items[twin] = self._joined(old[twin], item, item_shape)
                continue
            if shape.is_set or not spans:
                # With no place in the text to tell them apart, equal items from two chunks are one fact.
                known = {_identity(earlier) for earlier in old} if known is None else known
                if _identity(item) in known:
                    continue
            items.append(item)
        return items

    def _is_behind(self, item: Tree) -> bool:
        """Whether the item comes from before the previous chunk, so that this one cannot repeat it."""
        spans = _spans(item)
        return bool(spans) and max(span.end for span in spans) <= self._previous.start

    def _is_repeat(self, old: Tree, new: Tree) -> bool:
        """Whether both were read from the same words, in the part that the two chunks share."""
        before = dict(leaves(old))
        pairs = [(before[path], leaf) for path, leaf in leaves(new) if path in before and leaf.span is not None]
        # A number recurs by chance, so it tells the place only where there is no string.
        pairs = [pair for pair in pairs if isinstance(pair[1].value, str)] or pairs
        places = [(first.span, second.span) for first, second in pairs if second.span is not None]
        if data_of(old) == data_of(new):
            return bool(places) and all(second.start < self._previous.end for _, second in places)
        agreements = [first.overlaps(second) for first, second in places if first is not None]
        return bool(agreements) and all(agreements)


def _settled(old: Tree, new: Tree) -> Tree:
    """The better of two values, whose leaves remember what they beat."""
    loser, winner = sorted((new, old), key=_merit)
    beaten = dict(leaves(loser))
    return _with_rivals(winner, (), beaten)


def _with_rivals(tree: Tree, path: Path, beaten: dict[Path, Leaf]) -> Tree:
    if isinstance(tree, dict):
        return {key: _with_rivals(child, (*path, key), beaten) for key, child in tree.items()}
    if isinstance(tree, list):
        return [_with_rivals(child, (*path, index), beaten) for index, child in enumerate(tree)]
    if path not in beaten:
        return tree
    rivals = {rival.literal: rival for rival in sorted([*tree.rivals, *beaten[path].rivals, beaten[path]], key=_merit)}
    return dataclasses.replace(tree, rivals=[rival for rival in reversed(rivals.values()) if rival.value != tree.value])


def _merit(tree: Tree) -> tuple[bool, float]:
    """A value that stands in the text beats one that does not; then the likelier wins."""
    chances = [leaf.probability for _, leaf in leaves(tree) if not leaf.forced]
    return bool(_spans(tree)), fmean(chances or [0.0])


def _spans(tree: Tree) -> list[Span]:
    return [leaf.span for _, leaf in leaves(tree) if leaf.span is not None]


def _identity(tree: Tree) -> str:
    return json.dumps(data_of(tree), sort_keys=True)
