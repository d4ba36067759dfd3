"""Putting one chunk's answers together, without the values that the model probably made up."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from structgen.tasks.extraction.answers import Answer
from structgen.tasks.extraction.evidence import SHARED, Evidence, is_blank, without
from structgen.tasks.extraction.grounding import Source
from structgen.tasks.extraction.plan import Plan
from structgen.tasks.extraction.results import ExtractedField, Span
from structgen.tasks.extraction.trees import ABSENT, Leaf, Tree, is_null, leaves, subtree


class Selection(NamedTuple):
    tree: Tree
    omitted: list[ExtractedField]


def selected(plan: Plan, answers: Sequence[Answer], chunk: Source) -> Selection:
    evidence = Evidence(chunk, plan.settings.threshold)
    trees, omitted = [], []
    for answer in answers:
        tree = answer.tree
        doubts = [] if answer.question.is_guess else list(evidence.doubts(tree, plan.shape))
        doubted = [pair for doubt in doubts for pair in leaves(subtree(tree, doubt), doubt)]
        omitted += [leaf.reported(path) for path, leaf in doubted if not is_blank(leaf)]
        trees.append(without(tree, set(doubts), plan.shape))
        if not answer.question.is_guess:
            evidence.claim(leaf for _, leaf in leaves(tree))
    if not plan.questions[0].keys:
        return Selection(trees[0], omitted)
    members = [member for tree in trees if isinstance(tree, dict) for member in tree.items()]
    whole = _assembled(plan, {key: value for key, value in members if not is_null(value)}, evidence)
    return Selection(whole.tree, whole.omitted + omitted)


def _assembled(plan: Plan, values: dict[str, Tree], evidence: Evidence) -> Selection:
    """One object from the fields' values. Those that were guessed side by side compete for the words of the text."""
    guessed = {key: tree for key in plan.guessed if isinstance(tree := values.get(key), Leaf)}
    kept = {key: tree for key, tree in values.items() if key not in guessed}
    settled = [tree for tree in kept.values() if isinstance(tree, Leaf)]
    guesses = [(key, leaf) for key, leaf in guessed.items() if not is_blank(leaf)]
    taken: list[Span] = []
    for key, leaf in sorted(guesses, key=lambda guess: -guess[1].probability):
        if not evidence.supports_guess(leaf):
            continue
        if leaf.span is None or leaf.is_choice or evidence.is_prose(leaf) or not evidence.threshold:
            kept[key] = leaf
            continue
        repeats = [other.span for other in settled if other.probability > leaf.probability]
        spans = evidence.chunk.occurrences(leaf.value)
        free = (span for span in spans if span not in repeats and not any(map(span.overlaps, taken)))
        if span := next(free, leaf.span if leaf.probability >= SHARED else None):
            kept[key] = dataclasses.replace(leaf, span=span)
            taken.append(span)
    ordered = {key: kept.get(key, ABSENT) for key in plan.keys if key in kept or plan.shape.requires(key)}
    return Selection(ordered, [leaf.reported((key,)) for key, leaf in guesses if key not in kept])
