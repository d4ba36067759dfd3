"""Choosing one label for a text, by scoring every label whole."""

import enum
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Generic, TypedDict, TypeVar

from structgen.chat.messages import Message
from structgen.errors import UsageError
from structgen.tasks.extraction.choices import weigh
from structgen.tasks.extraction.pipeline import checked_text
from structgen.tasks.extraction.prompts import assistant, user
from structgen.tasks.extraction.steps import Steps
from structgen.tasks.extraction.trees import quoted
from structgen.tasks.generation import GeneratingModel

T = TypeVar("T")

_OPENING = '{"label":'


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
    names = _names_of(labels)
    meanings = labels if isinstance(labels, Mapping) else {}
    listed = "\n".join(
        f"- {name}" + f": {meanings.get(label)}" * bool(meanings.get(label)) for label, name in names.items()
    )
    task = instructions.strip() or "Choose the label that fits the text best."
    messages: list[Message] = [
        {"role": "system", "content": f"{task} Answer in JSON with one of these labels:\n{listed}"}
    ]
    for example, label in examples:
        if label not in names:
            raise UsageError(f"an example has the label {label!r}, which is not among the labels")
        messages += [user(checked_text(example)), assistant(quoted({"label": names[label]}))]
    prompt = model.prompter.encode([*messages, user(checked_text(text))], prefill=_OPENING)
    scripts = [model.vocabulary.spell(f" {quoted(name)}}}".encode(), prompt) for name in names.values()]
    with ExitStack() as running:
        jobs = map(running.enter_context, model.scheduler.submit_scoring(prompt, scripts, timeout=timeout))
        probabilities = yield from weigh(dict(zip(names, jobs, strict=True)))
    return Classification(next(iter(probabilities)), probabilities)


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
