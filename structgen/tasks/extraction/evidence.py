"""Telling the values that a model read in the text from those that it made up."""

import math
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from structgen.runtime import Token
from structgen.tasks.extraction.grounding import Source
from structgen.tasks.extraction.results import Path, Span
from structgen.tasks.extraction.shapes import Shape
from structgen.tasks.extraction.trees import ABSENT, Leaf, Tree, is_null, json_of, leaves

SHARED = 0.9
"""The probability that a value needs if a likelier field has taken its words."""
_UNSOURCED = 0.5
"""The probability that a value needs if the text does not hold it."""
_PRESENT = 0.75
"""The probability of not being null that a guess needs in order to count as prose."""
_OVER_HABIT = 0.1
_BRIEF_WORDS = 6
_BRIEF_BYTES = 60
_ECHO = 0.8
"""A value that covers this share of the text is the text said again."""
_SPARE_BYTES = 400
"""An unlikely guess that is this much longer than its whole text has run away."""


def is_blank(leaf: Leaf) -> bool:
    return leaf.value is None or (isinstance(leaf.value, str) and not leaf.value.strip())


def may_be_recited(path: Path, leaf: Leaf) -> bool:
    """A small model fills a list of choices by reading them off the schema, and is sure of each."""
    is_item = bool(path) and isinstance(path[-1], int)
    return is_item and leaf.is_choice and isinstance(leaf.value, str) and leaf.span is None and not leaf.forced


@dataclass(frozen=True)
class Evidence:
    chunk: Source
    threshold: float
    claims: dict[Span, float] = field(default_factory=dict)
    """The words that earlier answers have taken, with the probability of the value that took them."""

    def claim(self, found: Iterable[Leaf]) -> None:
        for leaf in found:
            if leaf.span is not None:
                self.claims[leaf.span] = max(leaf.probability, self.claims.get(leaf.span, 0.0))

    def supports(self, leaf: Leaf) -> bool:
        if not self.threshold or self.is_prose(leaf):
            return leaf.is_whole
        least = self.threshold if leaf.span else max(self.threshold, _UNSOURCED)
        return leaf.probability >= least and not is_blank(leaf)

    def supports_guess(self, leaf: Leaf) -> bool:
        is_unlikely = leaf.probability < self.threshold
        return self.supports(leaf) and not (is_unlikely and self._is_lost(leaf.presence, leaf.literal.encode()))

    def is_hopeless(self, tokens: Sequence[Token]) -> bool:
        """Whether a guess at a string that begins with these tokens will be left out, however it goes on."""
        written = b"".join(token.piece for token in tokens).strip()
        is_unlikely = math.exp(sum(token.raw_logprob for token in tokens)) < self.threshold
        return is_unlikely and written.startswith(b'"') and self._is_lost(math.exp(tokens[0].raw_logprob), written)

    def _is_lost(self, presence: float, written: bytes) -> bool:
        return presence < _PRESENT or len(written) > len(self.chunk.text.encode()) + _SPARE_BYTES

    def is_prose(self, leaf: Leaf) -> bool:
        """Any one wording of a long value is unlikely, so its probability says nothing against it."""
        value = leaf.value
        if not isinstance(value, str) or not leaf.is_whole:
            return False
        return not self._is_echo(leaf) and (len(value.split()) > _BRIEF_WORDS or len(value.encode()) > _BRIEF_BYTES)

    def _is_echo(self, leaf: Leaf) -> bool:
        return leaf.span is not None and leaf.span.end - leaf.span.start >= _ECHO * len(self.chunk.text)

    def doubts(self, tree: Tree, shape: Shape, path: Path = ()) -> Iterator[Path]:
        """The unsupported fields and list items that the schema can do without. A list is emptied if it can be."""
        if isinstance(tree, Leaf) or not self.threshold:
            return
        has_invented = False
        said: set[str] = set()
        for step, child in tree.items() if isinstance(tree, dict) else enumerate(tree):
            is_item = isinstance(step, int)
            may_go = shape.can_spare(step) and not (isinstance(child, list) and shape.at((step,)).can_spare(0))
            is_said_again = is_item and _is_said_again(child, said)
            if may_go and (is_said_again or not self._holds_up(child, is_item, has_invented)):
                has_invented = True
                yield (*path, step)
            else:
                yield from self.doubts(child, shape.at((step,)), (*path, step))

    def _holds_up(self, tree: Tree, is_item: bool, follows_invention: bool) -> bool:
        """What follows an invention is likely only given that invention, so it must stand in the text."""
        if is_null(tree):
            return True
        if isinstance(tree, Leaf):
            if tree.habit is not None:
                return tree.probability >= max(self.threshold, tree.habit + _OVER_HABIT, SHARED * follows_invention)
            if follows_invention and tree.span is None:
                return self.is_prose(tree)
            return self._supports_item(tree, follows_invention) if is_item else self.supports(tree)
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

    def _supports_item(self, leaf: Leaf, follows_invention: bool) -> bool:
        if leaf.span is not None and not leaf.is_choice and (leaf.probability < SHARED or follows_invention):
            places = self.chunk.occurrences(leaf.value)
            if all(self.claims.get(span, 0.0) > leaf.probability for span in places):
                return False
        # The other items of a list could have come in its place, so each has less of the probability.
        least = self.threshold**2 if leaf.span and not self._is_echo(leaf) else self.threshold
        return self.supports(leaf) or (leaf.probability >= least and not is_blank(leaf))


def _is_said_again(item: Tree, said: set[str]) -> bool:
    """Whether the item equals an earlier one, though the text has its words no more often."""
    literal = json_of(item)
    is_known = literal in said
    said.add(literal)
    return is_known and any(leaf.is_repeat and isinstance(leaf.value, str) for _, leaf in leaves(item))


def without(tree: Tree, dropped: Container[Path], shape: Shape, path: Path = ()) -> Tree:
    """A field that must be there becomes null."""
    if isinstance(tree, Leaf):
        return tree

    def kept(step: str | int, child: Tree) -> Tree:
        return ABSENT if (*path, step) in dropped else without(child, dropped, shape.at((step,)), (*path, step))

    if isinstance(tree, list):
        return [kept(index, item) for index, item in enumerate(tree) if (*path, index) not in dropped]
    return {key: kept(key, child) for key, child in tree.items() if (*path, key) not in dropped or shape.requires(key)}
