"""One text from start to finish: split, ask, select, merge, validate, repair."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from structgen.engine import Matcher
from structgen.frontends.json_schema import Problem, ValidationError
from structgen.runtime import ContextOverflowError, Job, Request, Token
from structgen.tasks.extraction.answers import Answer
from structgen.tasks.extraction.checking import Checker
from structgen.tasks.extraction.choices import submit_choices, weigh, weigh_habits
from structgen.tasks.extraction.chunking import checked_text, chunks_of
from structgen.tasks.extraction.grounding import Source
from structgen.tasks.extraction.merging import Merger
from structgen.tasks.extraction.phrases import phrases_of
from structgen.tasks.extraction.plan import Plan
from structgen.tasks.extraction.prompts import correction, note_on
from structgen.tasks.extraction.results import Attempt, Conflict, Extraction, ExtractionError, Path
from structgen.tasks.extraction.selection import Selection, selected
from structgen.tasks.extraction.steps import Deadline, Steps, Wait
from structgen.tasks.extraction.trees import ABSENT, Leaf, Tree, data_of, json_of, leaves, subtree

_CHUNKS_AT_ONCE = 8


def extraction(plan: Plan, text: str, *, details: bool = True) -> Steps[Extraction[Any]]:
    """Without `details` the value is the same, but other choices are not scored, nor unlikely guesses finished."""
    with ExitStack() as jobs:
        return (yield from _Run(plan, checked_text(text), jobs, details).steps())


def _written(tree: Tree) -> Iterator[tuple[Path, Leaf]]:
    return ((path, leaf) for path, leaf in leaves(tree) if leaf is not ABSENT)


class _Run:
    def __init__(self, plan: Plan, text: str, jobs: ExitStack, details: bool) -> None:
        self._plan, self._model, self._text, self._jobs = plan, plan.model, text, jobs
        self._details = details
        self._deadline = Deadline(plan.options.timeout)
        self._chunks = chunks_of(text, plan.chunk_tokens, lambda part: len(plan.model.vocabulary.encode(part)))
        self._answers: list[Answer] = []
        self._asked: list[list[Answer]] = []
        """The answers of each chunk."""
        self._pending: dict[Answer, tuple[Job, tuple[Token, ...]]] = {}

    def steps(self) -> Steps[Extraction[Any]]:
        attempts: list[Attempt] = []
        checker = Checker(self._plan, self._answers)
        while True:
            tree, omitted = yield from self._gather(first=not attempts)
            try:
                value = checker.value_of(tree)
                break
            except ValidationError as error:
                attempts.append(Attempt(data_of(tree), error.problems))
                if len(attempts) > self._plan.settings.repairs or not self._repair(tree, error.problems):
                    count = f"{len(attempts)} attempt{'s' * (len(attempts) > 1)}"
                    raise ExtractionError(f"the answer was still rejected after {count}: {error}", attempts) from error
        chances = (yield from self._score_choices(tree)) if self._details else {}
        fields = {path: leaf.reported(path, chances.get(path)) for path, leaf in _written(tree)}
        conflicts = [
            Conflict(path, fields[path], tuple(rival.reported(path) for rival in leaf.rivals))
            for path, leaf in leaves(tree)
            if leaf.rivals
        ]
        omitted = [guess for guess in omitted if guess.path[1:] or guess.path not in fields]  # Another chunk had it.
        return Extraction(value, self._text, data_of(tree), fields, omitted, conflicts, attempts)

    def _gather(self, *, first: bool) -> Steps[Selection]:
        """Wait for each chunk's answers in turn, with later chunks already running, and merge them."""
        merger: Merger | None = None
        omitted = []
        for index, chunk in enumerate(self._chunks):
            for ahead in self._chunks[len(self._asked) : index + _CHUNKS_AT_ONCE]:
                self._ask(ahead)
            for answer in filter(self._pending.__contains__, self._asked[index]):
                job, kept = self._pending.pop(answer)
                is_live = first and len(self._chunks) == 1 and not answer.question.is_guess
                merged = merger.tree if merger and first and answer is self._asked[index][0] else None
                yield Wait(job, answer if is_live else None, merged)
                answer.take(job.result(), kept)
                yield from weigh_habits(answer, self._deadline.left)
            selection = selected(self._plan, self._asked[index], chunk)
            omitted += selection.omitted
            if merger is None:
                merger = Merger(self._plan.shape, selection.tree, chunk.span)
            else:
                merger.add(selection.tree, chunk.span)
        assert merger is not None
        return Selection(merger.tree, omitted)

    def _ask(self, chunk: Source) -> None:
        plan = self._plan
        prompt = self._model.prompter.encode(plan.conversation.about(chunk.text))
        phrases = phrases_of(chunk.text) if plan.quotes else None
        answers: list[Answer] = []
        for question in plan.questions:
            form = question.form(phrases, verbatim=plan.settings.verbatim, in_chunk=len(self._chunks) > 1)
            if form is not None:
                answers.append(Answer(plan, len(self._answers) + len(answers), chunk, question, form, prompt))
            elif not question.optional:
                fields = ", ".join(question.keys) or "the output"
                raise ExtractionError(f"the text has no span that fits a required verbatim field of {fields}")
        self._answers += answers
        self._asked.append(answers)
        self._submit(dict.fromkeys(answers, ()))

    def _submit(self, starts: dict[Answer, tuple[Token, ...]]) -> None:
        options = dataclasses.replace(self._plan.options, timeout=self._deadline.left)
        requests = [
            Request(
                answer.prompt,
                Matcher(answer.form, self._model.vocabulary),
                options,
                draft_texts=[answer.chunk.text],
                prefix=[token.id for token in kept],
                give_up=partial(answer.is_hopeless, patient=self._details),
            )
            for answer, kept in starts.items()
        ]
        jobs = self._owned(self._model.scheduler.submit_all(requests))
        self._pending |= {answer: (job, kept) for (answer, kept), job in zip(starts.items(), jobs, strict=True)}

    def _owned(self, jobs: Iterable[Job]) -> list[Job]:
        return [self._jobs.enter_context(job) for job in jobs]

    def _repair(self, tree: Tree, problems: Sequence[Problem]) -> bool:
        """Tell the model what is wrong, and have it write each faulty answer again from its first faulty value."""
        starts: dict[Answer, int] = {}
        faults = defaultdict(list)
        for problem in problems:
            for answer, start in self._origins(tree, problem.path).items():
                starts[answer] = min(start, starts.get(answer, start))
                faults[answer].append((json_of(subtree(tree, problem.path)), note_on(problem)))
        for answer in starts:
            earlier, latest = answer.notes, [note for _, note in faults[answer]]
            answer.notes = earlier + latest
            if set(earlier) & set(latest):
                messages = self._plan.conversation.about(answer.chunk.text)
                messages += correction(json_of(answer.tree), faults[answer])
            else:
                messages = self._plan.conversation.about(answer.chunk.text, answer.notes)
            answer.prompt = self._model.prompter.encode(messages)
        try:
            self._submit({answer: answer.tokens_before(start) for answer, start in starts.items()})
        except ContextOverflowError:  # The validator's complaint says more than the lack of room for another try.
            return False
        return bool(starts)

    def _origins(self, tree: Tree, path: Path) -> dict[Answer, int]:
        """The answers that wrote the value at this path, each with the character at which the value starts."""
        part = subtree(tree, path)
        origins: dict[Answer, int] = {}
        for _, leaf in _written(part) if part is not tree else ():
            origins.setdefault(self._answers[leaf.answer], leaf.start)
        asked = (answer for answer in self._answers if not path or path[0] in (answer.question.keys or path))
        return origins or dict.fromkeys(asked, 0)

    def _score_choices(self, tree: Tree) -> Steps[dict[Path, dict[Any, float]]]:
        scoring = {}
        for path, leaf in _written(tree):
            if len(choices := self._plan.shape.at(path).choices) > 1:
                scoring[path] = submit_choices(self._answers[leaf.answer], leaf, choices, self._deadline.left)
                self._owned(scoring[path].values())
        chances = {}
        for path, jobs in scoring.items():
            chances[path] = yield from weigh(jobs)
        return chances
