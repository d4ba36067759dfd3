"""Scoring answers that the model did not write: the other choices, and the same choices without a text."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from structgen.engine import Matcher
from structgen.errors import TokenError
from structgen.runtime import Job
from structgen.tasks.extraction.answers import Answer
from structgen.tasks.extraction.evidence import may_be_recited
from structgen.tasks.extraction.steps import Steps, Wait
from structgen.tasks.extraction.trees import Leaf, leaves, quoted

T = TypeVar("T")

_NO_TEXT = "N/A"


def weigh(jobs: Mapping[T, Job]) -> Steps[dict[T, float]]:
    """The shares of the scored continuations in their total probability, likeliest first."""
    scores = {}
    for choice, job in jobs.items():
        yield Wait(job)
        scores[choice] = sum(token.logprob for token in job.result().tokens)
    best = max(scores.values(), default=0.0)
    return likeliest_first({choice: math.exp(score - best) for choice, score in scores.items()})


def likeliest_first(weights: Mapping[T, float]) -> dict[T, float]:
    """Each weight's share of the total."""
    total = sum(weights.values())
    return {choice: weight / total for choice, weight in sorted(weights.items(), key=lambda pair: -pair[1])}


def weigh_habits(answer: Answer, timeout: float | None) -> Steps[None]:
    """Find out how likely the model is to list the same choices when there is no text at all."""
    model = answer.plan.model
    suspects = [leaf for path, leaf in leaves(answer.tree) if may_be_recited(path, leaf)]
    if not suspects or not answer.plan.settings.threshold:
        return
    ranges = [
        (len(answer.tokens_before(leaf.start)), len(answer.tokens_before(leaf.start + len(leaf.literal) - 1)))
        for leaf in suspects
    ]
    script = [token.id for token in answer.completion.tokens[: ranges[-1][1]]]
    prompt = model.prompter.encode(answer.plan.conversation.about(_NO_TEXT))
    with model.scheduler.submit_scoring(prompt, [script], timeout=timeout)[0] as job:
        yield Wait(job)
        tokens = job.result().tokens
    for leaf, (first, after) in zip(suspects, ranges, strict=True):
        # Whether the list goes on is decided with the closing quote, which the leaf's own probability includes.
        ending = answer.completion.tokens[after].raw_logprob
        leaf.habit = math.exp(sum(token.raw_logprob for token in tokens[first:after]) + ending)


def submit_choices(answer: Answer, leaf: Leaf, choices: Sequence[Any], timeout: float | None) -> dict[Any, Job]:
    """Score each choice in the leaf's place, under the grammar. Those that it forbids there are left out."""
    model = answer.plan.model
    text, tokens = answer.completion.text, answer.tokens_before(leaf.start)
    before = [token.id for token in tokens]
    lead = text[: leaf.start].encode()[sum(len(token.piece) for token in tokens) :]
    matcher = Matcher(answer.form, model.vocabulary)
    _accept(matcher, before)
    # What follows is part of the choice: 1 is not 12. An answer's last comma was replaced by a brace.
    end = leaf.start + len(leaf.literal)
    follower = b"".join(token.piece for token in answer.completion.tokens).decode()[end : end + 1]
    candidates = [*choices, None] if answer.question.is_guess and None not in choices else choices
    spelled = {
        choice: model.vocabulary.spell(lead + (quoted(choice) + follower).encode(), before) for choice in candidates
    }
    allowed = {choice: script for choice, script in spelled.items() if _accept(matcher.copy(), script)}
    scripts = _telling_starts(list(allowed.values()))
    jobs = model.scheduler.submit_scoring(answer.prompt + before, scripts, matcher=matcher, timeout=timeout)
    return dict(zip(allowed, jobs, strict=True))


def _accept(matcher: Matcher, tokens: Sequence[int]) -> bool:
    try:
        for token in tokens:
            matcher.accept_token(token)
    except TokenError:
        return False
    return True


def _telling_starts(scripts: list[list[int]]) -> list[list[int]]:
    """Each script up to the token that tells it from all others. The grammar forces the rest, so it needs no pass."""
    sharers: dict[tuple[int, ...], int] = {}
    for script in scripts:
        for length in range(1, len(script) + 1):
            sharers[tuple(script[:length])] = sharers.get(tuple(script[:length]), 0) + 1
    return [
        next((script[:length] for length in range(1, len(script)) if sharers[tuple(script[:length])] == 1), script)
        for script in scripts
    ]
