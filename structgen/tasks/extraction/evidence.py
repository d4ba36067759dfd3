"""Telling the values that a model read in the text from those that it made up."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from structgen.tasks.extraction.grounding import Source
from structgen.tasks.extraction.results import Path
from structgen.tasks.extraction.shapes import Shape
from structgen.tasks.extraction.trees import ABSENT, Leaf, Tree, is_null, leaves

_UNSOURCED = 0.5
"""The probability that a value needs if the text does not hold it."""
_BRIEF_WORDS = 6
_BRIEF_BYTES = 60
_ECHO = 0.8
"""A value that covers this share of the text is the text said again."""


def is_blank(leaf: Leaf) -> bool:
    return leaf.value is None or (isinstance(leaf.value, str) and not leaf.value.strip())


@dataclass(frozen=True)
class Evidence:
    chunk: Source
    threshold: float

    def supports(self, leaf: Leaf) -> bool:
        if not self.threshold or self.is_prose(leaf):
            return leaf.is_whole
        least = self.threshold if leaf.span else max(self.threshold, _UNSOURCED)
        return leaf.probability >= least and not is_blank(leaf)

    def is_prose(self, leaf: Leaf) -> bool:
        """Any one wording of a long value is unlikely, so its probability says nothing against it."""
        value = leaf.value
        if not isinstance(value, str) or not leaf.is_whole:
            return False
        is_echo = leaf.span is not None and len(value) >= _ECHO * len(self.chunk.text)
        return not is_echo and (len(value.split()) > _BRIEF_WORDS or len(value.encode()) > _BRIEF_BYTES)

    def doubts(self, tree: Tree, shape: Shape, path: Path = ()) -> Iterator[Path]:
        """The unsupported fields and list items that the schema can do without. A list is emptied if it can be."""
        if isinstance(tree, Leaf) or not self.threshold:
            return
        has_invented = False
        for step, child in tree.items() if isinstance(tree, dict) else enumerate(tree):
            may_go = shape.can_spare(step) and not (isinstance(child, list) and shape.at((step,)).can_spare(0))
            if may_go and not self._holds_up(child, isinstance(step, int), has_invented):
                has_invented = True
                yield (*path, step)
            else:
                yield from self.doubts(child, shape.at((step,)), (*path, step))

    def _holds_up(self, tree: Tree, is_item: bool, follows_invention: bool) -> bool:
        """What follows an invention is likely only given that invention, so it must stand in the text."""
        if is_null(tree):
            return True
        if isinstance(tree, Leaf):
            if follows_invention and tree.span is None:
                return self.is_prose(tree)
            # The other items of a list could have come in its place, so each has less of the probability.
            least = self.threshold**2 if tree.span else self.threshold
            return self.supports(tree) or (is_item and tree.probability >= least and not is_blank(tree))
        if isinstance(tree, list):
            return any(self._holds_up(item, True, index > 0) for index, item in enumerate(tree))
        contents = [leaf for _, leaf in leaves(tree) if not is_blank(leaf)]
        chosen = [leaf for leaf in contents if not leaf.forced] or contents
        return any(
            # A number may well stand in the text by chance.
            self.supports(leaf) and (isinstance(leaf.value, str) or leaf.probability >= _UNSOURCED)
            for index, leaf in enumerate(chosen)
            if leaf.span is not None or self.is_prose(leaf) or not (index or follows_invention)
        )


def without(tree: Tree, dropped: Container[Path], shape: Shape, path: Path = ()) -> Tree:
    """A field that must be there becomes null."""
    if isinstance(tree, Leaf):
        return tree

    def kept(step: str | int, child: Tree) -> Tree:
        return ABSENT if (*path, step) in dropped else without(child, dropped, shape.at((step,)), (*path, step))

    if isinstance(tree, list):
        return [kept(index, item) for index, item in enumerate(tree) if (*path, index) not in dropped]
    return {key: kept(key, child) for key, child in tree.items() if (*path, key) not in dropped or shape.requires(key)}
