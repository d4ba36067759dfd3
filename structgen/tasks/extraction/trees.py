"""An answer as a tree whose leaves know their place in the text and in the model's output."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from structgen.tasks.extraction.results import ExtractedField, Path, Span


@dataclass(eq=False, slots=True)
class Leaf:
    value: Any
    literal: str
    """The JSON that the model wrote, which keeps the digits that a float would lose."""
    probability: float
    span: Span | None = None
    forced: bool = False
    answer: int = 0
    """The number of the answer that holds it."""
    start: int = 0
    """Where it begins in that answer's text."""
    is_whole: bool = True
    """False while it is being written, or if a limit ended it."""
    is_bent: bool = False
    """A format, a pattern or a length decided it, against the model."""
    is_choice: bool = False
    is_repeat: bool = False
    """Earlier values of its answer have used up the places where it stands."""
    presence: float = 1.0
    """The probability of its first token: that there is such a value at all."""
    habit: float | None = None
    """For a choice in a list that the text does not name: its probability when there is no text."""
    rivals: list["Leaf"] = field(default_factory=list)
    """What other chunks gave for the same field."""

    def reported(self, path: Path, choices: dict[Any, float] | None = None) -> ExtractedField:
        return ExtractedField(path, self.value, self.span, self.probability, self.forced, choices)


Tree: TypeAlias = "Leaf | list[Tree] | dict[str, Tree]"


ABSENT = Leaf(None, "null", 0.0)
"""Stands for the missing value of a field that must be there but may be null. No answer wrote it."""


def grown(data: Any, finished: Mapping[Path, Leaf], path: Path = ()) -> Tree:
    """The data with a leaf for each scalar. A string that is still being written has no probability yet."""
    if isinstance(data, dict):
        return {key: grown(child, finished, (*path, key)) for key, child in data.items()}
    if isinstance(data, list):
        return [grown(child, finished, (*path, index)) for index, child in enumerate(data)]
    return finished.get(path) or Leaf(data, "", 0.0, is_whole=False)


def is_null(tree: Tree) -> bool:
    return isinstance(tree, Leaf) and tree.value is None


def leaves(tree: Tree, path: Path = ()) -> Iterator[tuple[Path, Leaf]]:
    if isinstance(tree, Leaf):
        yield path, tree
        return
    for step, child in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield from leaves(child, (*path, step))


def subtree(tree: Tree, path: Path) -> Tree:
    """The deepest part of the tree on the path."""
    for step in path:
        if isinstance(tree, dict):
            tree = tree.get(str(step), tree)
        elif isinstance(tree, list) and isinstance(step, int) and step < len(tree):
            tree = tree[step]
    return tree


def data_of(tree: Tree) -> Any:
    if isinstance(tree, Leaf):
        return tree.value
    if isinstance(tree, dict):
        return {key: data_of(child) for key, child in tree.items()}
    return [data_of(child) for child in tree]


def json_of(tree: Tree) -> str:
    if isinstance(tree, Leaf):
        return tree.literal
    if isinstance(tree, dict):
        return "{" + ", ".join(f"{quoted(key)}: {json_of(child)}" for key, child in tree.items()) + "}"
    return "[" + ", ".join(map(json_of, tree)) + "]"


def quoted(value: Any) -> str:
    """JSON as the generation grammars spell it."""
    return json.dumps(value, ensure_ascii=False)
