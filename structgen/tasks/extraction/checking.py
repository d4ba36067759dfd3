"""Validating the answers to one text, and refusing values that pass only because they were made to."""

from typing import Any

from structgen.frontends.json_schema import Problem, ValidationError
from structgen.tasks.extraction.answers import Answer
from structgen.tasks.extraction.plan import Plan
from structgen.tasks.extraction.results import Path
from structgen.tasks.extraction.trees import Leaf, Tree, json_of, leaves

_DATES_NAMED = 6


class Checker:
    """It remembers earlier attempts, since a model that is told of a fault may just hide it."""

    def __init__(self, plan: Plan, answers: list[Answer]) -> None:
        self._plan, self._answers = plan, answers
        self._bent: set[str] = set()
        self._read: dict[Path, str] = {}
        """For each rejected number that stands in the text, what it was and why."""

    def value_of(self, tree: Tree) -> Any:
        """The validated value. Raises `ValidationError`."""
        text = json_of(tree)
        problems = [Problem(path, fault) for path, leaf in leaves(tree) if (fault := self._fault(path, leaf))]
        try:
            value = self._plan.schema.parse(text)
        except ValidationError as error:
            self._remember_numbers(tree, error)
            raise
        if problems:
            raise ValidationError(problems, text)
        return value

    def _fault(self, path: Path, leaf: Leaf) -> str | None:
        if leaf.is_bent:
            self._bent.add(leaf.literal)
        if leaf.literal in self._bent:
            return self._advice(path, leaf)
        if path in self._read and leaf.span is None and leaf.value is not None:
            return f"{leaf.literal} is not in the text; {self._read[path]}"
        return None

    def _advice(self, path: Path, leaf: Leaf) -> str:
        shape = self._plan.shape.at(path)
        if not shape.has_pattern:
            return f"must end within {shape.max_length} characters"
        mentions = self._answers[leaf.answer].chunk.dates if shape.is_date else ()
        dates = list(dict.fromkeys(date for one in mentions if len(one.values) <= 2 for date in one.values))
        if 0 < len(dates) <= _DATES_NAMED:
            return f"must be a date of the text: {' or '.join(dates)}"
        return "must be written in the required form from its start"

    def _remember_numbers(self, tree: Tree, error: ValidationError) -> None:
        reasons = {problem.path: problem.message for problem in error.problems}
        for path, leaf in leaves(tree):
            if leaf.span is not None and type(leaf.value) in (int, float):
                for reason in filter(None, (reasons.get(path[:length]) for length in range(len(path) + 1))):
                    self._read.setdefault(path, f"the text's {leaf.literal} was rejected: {reason}")
