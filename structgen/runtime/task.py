"""A request as the loop sees it: tokens to evaluate, and something that takes their logits."""

import abc
import math
import time
from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from structgen.backends.context import Logits
from structgen.errors import UsageError
from structgen.runtime.job import Job
from structgen.runtime.options import Options
from structgen.runtime.records import Completion, Usage
from structgen.runtime.state import SavedState


class Guess(NamedTuple):
    """What one step may add: the token chosen, and those that it forces."""

    tokens: tuple[int, ...]
    chance: float
    """That this guess and all before it are right. At 1 it is certain, and never has to be taken back."""


class Task(abc.ABC):
    def __init__(self, prompts: list[list[int]], budget: int, options: Options) -> None:
        self.job = Job()
        self.prompts = prompts
        """One for each sequence that the task needs. The same answer follows each."""
        self.answer: list[int] = []
        self.budget = budget
        """The most tokens that the answer may have."""
        self.options = options
        self.state: SavedState | None = None
        self.deadline = math.inf if options.timeout is None else time.monotonic() + options.timeout
        self.rests_until = 0.0
        self.finished = False
        self.reuses = options.reuse_prompt and not options.repeatable
        self.may_ride = self.reuses and len(prompts) == 1
        """Whether it may share the tokens of another task within one pass, rather than wait for that pass."""
        self.cached_tokens: int | None = None
        self.passes = 0

    def prepare(self) -> None:  # noqa: B027
        """Called while the task waits: do whatever needs no pass."""

    def script(self, room: int) -> list[Guess]:
        """The next steps, if they are certain."""
        return []

    def guesses(self, room: int) -> list[Guess]:
        """The likeliest next steps, of at most `room` tokens in all."""
        return []

    @abc.abstractmethod
    def step(self, rows: Sequence[Logits], drafted: int | None) -> None:
        """Extend the answer or finish, given each sequence's logits. `drafted` is the token guessed here, if any."""

    def publish(self) -> None:  # noqa: B027
        """Pass what is new to the job."""

    def keep(self, sequence: int) -> None:  # noqa: B027
        """Called with a finished task's first sequence, before it is released."""

    @abc.abstractmethod
    def completion(self, usage: Usage) -> Completion:
        """The outcome of a finished task. `usage` has only what the loop knows: the prompt and the passes."""


def checked_tokens(name: str, tokens: Sequence[int], vocabulary_size: int) -> list[int]:
    """The tokens as a list of ints. llama.cpp would abort on an id that is out of range."""
    if isinstance(tokens, bytes) or not isinstance(tokens, Sequence | np.ndarray):
        raise UsageError(f"{name} must be a list of token ids, not {type(tokens).__name__}")
    if bool in (kinds := set(map(type, tokens))) or not all(issubclass(kind, Integral) for kind in kinds):
        raise UsageError(f"{name} must hold token ids")
    checked = list(map(int, tokens))
    for token in (min(checked, default=0), max(checked, default=0)):
        if not 0 <= token < vocabulary_size:
            raise UsageError(f"{name} has token {token}, but the vocabulary has {vocabulary_size:,} tokens")
    return checked


def checked_prompt(name: str, tokens: Sequence[int], vocabulary_size: int) -> list[int]:
    if not (checked := checked_tokens(name, tokens, vocabulary_size)):
        raise UsageError(f"{name} is empty")
    return checked
