"""Which tasks hold sequences: admission in order of arrival, and preemption when the cells run out."""

from collections import deque
from dataclasses import dataclass, field

from structgen.backends.context import Context
from structgen.runtime.prefix_cache import PrefixCache, shared_length
from structgen.runtime.task import Task

_HEADROOM = 32
"""Cells set aside for each answer. Setting aside all that it may use would leave room for few requests."""
_WORTH_WAITING = 4
"""A task waits for another's pass if that spares it this many tokens."""
_LONGEST_RIDE = 64
"""If it can ride along in that pass instead, it waits only until this many are left to share."""


@dataclass(eq=False, slots=True)
class Lane:
    """One sequence of a running task."""

    task: Task
    prompt: list[int]
    sequence: int
    checkpoints: set[int] = field(default_factory=set)
    """Lengths at which a model that cannot go back keeps a snapshot."""

    @property
    def end(self) -> int:
        return len(self.prompt) + len(self.task.answer)

    def tokens(self, start: int, end: int) -> list[int]:
        """A part of the prompt and the answer after it."""
        offset = len(self.prompt)
        return self.prompt[start:end] + self.task.answer[max(start - offset, 0) : max(end - offset, 0)]


class Lanes:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.can_ride = context.can_rewind
        self.cache = PrefixCache(context)
        self.waiting: deque[Task] = deque()
        self.running: dict[Task, list[Lane]] = {}
        """Oldest first."""

    def all(self) -> list[Lane]:
        return [lane for lanes in self.running.values() for lane in lanes]

    def pending(self, lane: Lane) -> list[int]:
        """The tokens that the lane has yet to evaluate."""
        return lane.tokens(self.cache.length(lane.sequence), lane.end)

    def is_open_to(self, task: Task, deferred: int) -> bool:
        """Whether the task may take sequences now, if as many as `deferred` are promised to earlier ones."""
        if not self.running:
            return True
        if task.options.repeatable or next(iter(self.running)).options.repeatable:
            return False
        return len(self.all()) + deferred + len(task.prompts) <= self._context.parallel

    def follows_another(self, task: Task) -> bool:
        """Whether a running task is about to evaluate a prefix that this one can then share."""
        if not task.reuses:
            return False
        tokens = (task.prompts[0] + task.answer)[:-1]
        reusable = self.cache.match(tokens).reusable
        worth = _LONGEST_RIDE if task.may_ride and self.can_ride else _WORTH_WAITING
        wanted = tokens[reusable : reusable + worth]
        for leader in self.all() if len(wanted) == worth else ():
            if leader.tokens(reusable, reusable + worth) == wanted:
                shared = shared_length(tokens, leader.tokens(0, len(tokens)))
                if shared > max(reusable + worth - 1, self.cache.length(leader.sequence)):
                    if not self._context.can_rewind:
                        leader.checkpoints.add(shared)
                    return True
        return False

    def start(self, task: Task) -> bool:
        """Give the task its sequences, unless that would crowd the running ones."""
        if task.options.repeatable:
            self.cache.make_room(self._context.size)
        if task.reuses and not self._restore_state(task):
            return False
        lanes = self.running[task] = []
        for prompt in task.prompts:
            lanes.append(self._open(task, prompt))
        if len(self.running) > 1 and not self._has_room(0):
            self.stop(task)
            return False
        if task.cached_tokens is None:
            task.cached_tokens = min(self.cache.length(lanes[0].sequence), len(task.prompts[0]))
        return True

    def _open(self, task: Task, prompt: list[int]) -> Lane:
        # The last token is always evaluated again, for its logits.
        tokens = (prompt + task.answer)[:-1] if task.reuses else []
        checkpoints = set() if self._context.can_rewind else {self.cache.match(tokens).seen, len(tokens)}
        return Lane(task, prompt, self.cache.acquire(tokens), checkpoints)

    def _restore_state(self, task: Task) -> bool:
        """Bring the task's saved state into the cache, if that gains anything. False while there is no room."""
        if task.state is None:
            return True
        saved, tokens = task.state.tokens[:-1], (task.prompts[0] + task.answer)[:-1]
        shared = shared_length(tokens, list(saved))
        usable = shared if self._context.can_rewind or shared == len(saved) else 0
        if usable <= self.cache.match(tokens).reusable or len(saved) >= self._context.size:
            return True
        if (self.running and not self._has_room(len(saved))) or not self.cache.make_room(len(saved)):
            return False
        self.cache.restore(saved, task.state.data)
        return True

    def _has_room(self, extra: int) -> bool:
        lanes = self.all()
        for lane in lanes:
            extra += lane.end - self.cache.length(lane.sequence)
            extra += min(lane.task.budget - len(lane.task.answer), _HEADROOM)
        free = self._context.size - extra
        return self.cache.used <= free or self.cache.cells_of(lane.sequence for lane in lanes) <= free

    def stop(self, task: Task, *, keep: bool = True) -> None:
        """Take a task's sequences back. Unless they may be damaged, they stay as cached prefixes."""
        for lane in self.running.pop(task, ()):
            if keep:
                self.cache.release(lane.sequence)
            else:
                self.cache.discard(lane.sequence)

    def preempt(self) -> None:
        """Send the youngest task back to wait. It carries on later from what it has written."""
        youngest = next(reversed(self.running))
        self.stop(youngest)
        self.waiting.appendleft(youngest)
