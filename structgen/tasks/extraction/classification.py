"""Choosing one label for a text, by scoring every label whole."""

import enum
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Generic, TypedDict, TypeVar

from structgen.chat.messages import Message
from structgen.errors import UsageError
from structgen.tasks.extraction.choices import likeliest_first, weigh
from structgen.tasks.extraction.chunking import SHORTEST_CHUNK, checked_text, chunks_of
from structgen.tasks.extraction.prompts import assistant, user
from structgen.tasks.extraction.steps import Deadline, Steps
from structgen.tasks.generation import GeneratingModel

T = TypeVar("T")

_OPENING = "Label:"
_SLACK = 8
"""Tokens. A text may take a few more inside a prompt than on its own."""
# They list no labels: a small model would learn to pick by place in the list.
_LESSONS = [
    ("The van would not start this morning.", "vehicle"),
    ("That was kind of you!", "thanks"),
    ("The judge dismissed the appeal.", "law"),
]


class ClassifyKeywords(TypedDict, total=False):
    instructions: str
    examples: Iterable[tuple[str, Any]]
    timeout: float | None


@dataclass(frozen=True)
class Classification(Generic[T]):
    label: T
    probabilities: Mapping[T, float]
    """Of every label, likeliest first. They sum to 1, and are not calibrated."""

    @property
    def probability(self) -> float:
        return self.probabilities[self.label]


def classification(
    model: GeneratingModel,
    text: str,
    labels: Iterable[Any],
    *,
    instructions: str = "",
    examples: Iterable[tuple[str, Any]] = (),
    timeout: float | None = None,
) -> Steps[Classification[Any]]:
    """A text that does not fit the context is scored in chunks, each of which counts by its length."""
    names = _names_of(labels)
    meanings = labels if isinstance(labels, Mapping) else {}
    listed = ", ".join(f"{name} ({meanings[label]})" if meanings.get(label) else name for label, name in names.items())
    lead = "\n".join(filter(None, [f"Labels: {listed}", instructions.strip()])) + "\n\n"
    messages: list[Message] = [{"role": "system", "content": "Choose the label that fits the text best."}]
    for lesson, name in _LESSONS:
        messages += [user(lesson), assistant(_OPENING + _said(name))]
    for example, label in examples:
        if label not in names:
            raise UsageError(f"an example has the label {label!r}, which is not among the labels")
        messages += [user(lead + checked_text(example)), assistant(_OPENING + _said(names[label]))]
        lead = ""

    def prompt_for(part: str) -> list[int]:
        return model.prompter.encode([*messages, user(lead + part)], prefill=_OPENING)

    frame, deadline = prompt_for(""), Deadline(timeout)
    scripts = [model.vocabulary.spell(_said(name).encode(), frame) for name in names.values()]
    room = model.context_size - len(frame) - max(map(len, scripts)) - _SLACK
    chunks = chunks_of(checked_text(text), max(room, SHORTEST_CHUNK), lambda part: len(model.vocabulary.encode(part)))
    totals = dict.fromkeys(names, 0.0)
    for chunk in chunks:
        with ExitStack() as running:
            jobs = model.scheduler.submit_scoring(prompt_for(chunk.text), scripts, timeout=deadline.left)
            shares = yield from weigh(dict(zip(names, map(running.enter_context, jobs), strict=True)))
        for label, share in shares.items():
            totals[label] += share * max(len(chunk.text), 1)
    probabilities = likeliest_first(totals)
    return Classification(next(iter(probabilities)), probabilities)


def _said(name: str) -> str:
    """The full stop is scored too, so that a label gains nothing from being the start of another."""
    return f" {name}."


def _names_of(labels: Iterable[Any]) -> dict[Any, str]:
    """What the model reads for each label: an enum member's value if that is a string, or else its name."""
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise UsageError(
            f"labels must be a list of strings, a mapping from them to their meanings, or an enum, not {labels!r}"
        )
    names = {}
    for label in labels:
        name = (label.value if isinstance(label.value, str) else label.name) if isinstance(label, enum.Enum) else label
        if not isinstance(name, str) or not name.strip():
            raise UsageError(f"a label must be a string that is not blank, not {label!r}")
        names[label] = checked_text(name)
    if len(names) < 2:
        raise UsageError("there must be at least two different labels")
    return names
