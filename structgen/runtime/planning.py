"""What goes into the next pass: answers first, then a chunk of the prompts, then the guesses that pay."""

from dataclasses import dataclass, field

from structgen.backends.context import Entry
from structgen.runtime.costs import CostCurve
from structgen.runtime.lanes import Lane, Lanes
from structgen.runtime.prefix_cache import shared_length
from structgen.runtime.task import Guess, Task

LONGEST_DRAFT = 15
_LEAST_CHUNK = 64
_FIXED_CHUNK = 256
_SHARED_PASS_SECONDS = 0.25
"""How long a prompt may keep running answers waiting for their next token."""
_LONE_PASS_SECONDS = 1.0
"""With no answer running, the bound is only how soon a cancellation or a new request is noticed."""
_SHORT = 16
"""A task with no more than this to evaluate goes ahead of prompts."""
_LEAST_RETURN = 1.5
_LEAST_GAIN = 0.05
"""The share of a pass's time that guesses must be expected to save."""


@dataclass(eq=False, slots=True)
class Share:
    """One task's part in a pass."""

    task: Task
    tokens: dict[Lane, list[int]]
    ready: bool
    """Whether the pass reaches the task's last token, so that it can take a step."""
    guesses: list[Guess] = field(default_factory=list)
    ridden: int = 0
    """How many tokens before these it gets from another share, which has them too."""
    riders: dict[Lane, int] = field(default_factory=dict)
    """The lanes that get this share's first tokens, and how many each."""

    def __len__(self) -> int:
        return sum(map(len, self.tokens.values())) + sum(len(guess.tokens) for guess in self.guesses)


def plan(tasks: list[Task], lanes: Lanes, curve: CostCurve, batch_size: int) -> tuple[list[Share], int]:
    """The shares of the tokens that must be evaluated anyway, and the room that is left in the pass."""
    pending = {task: {lane: lanes.pending(lane) for lane in lanes.running[task]} for task in tasks}
    is_short = {task: sum(map(len, tokens.values())) <= _SHORT for task, tokens in pending.items()}
    if any(task.options.repeatable for task in pending):
        room = _FIXED_CHUNK
    else:
        room = max(
            _LEAST_CHUNK, curve.size_within(_SHARED_PASS_SECONDS if any(is_short.values()) else _LONE_PASS_SECONDS)
        )
        room += sum(len(pending[task]) for task in pending if is_short[task])
    room = min(room, batch_size)
    shares = []
    leaders: dict[tuple[object, int], Share] = {}
    for task in sorted(pending, key=lambda task: not is_short[task]):
        lane, tokens = next(iter(pending[task].items()))
        start = (lanes.cache.place(lane.sequence), tokens[0])
        may_ride = task.may_ride and lanes.can_ride
        ridden = _ride(leaders[start], lane, tokens) if may_ride and start in leaders else 0
        share = _share(lanes, task, pending[task] | {lane: tokens[ridden:]}, room)
        share.ridden = ridden
        if len(share) or ridden:
            shares.append(share)
            room -= len(share)
            if may_ride:
                leaders.setdefault(start, share)
    return shares, room


def _ride(leader: Share, lane: Lane, tokens: list[int]) -> int:
    """Let a lane take the tokens that it has in common with a share. It keeps its last, for logits of its own."""
    [leading] = leader.tokens.values()
    leader.riders[lane] = shared_length(leading, tokens[:-1])
    return leader.riders[lane]


def _share(lanes: Lanes, task: Task, pending: dict[Lane, list[int]], room: int) -> Share:
    reachable = {}
    for lane, tokens in pending.items():
        held = lanes.cache.length(lane.sequence)
        reachable[lane] = tokens[: min((stop - held for stop in lane.checkpoints if stop > held), default=None)]
    if reachable == pending and sum(map(len, pending.values())) <= room:
        return Share(task, pending, ready=True)
    # The sequences of a task must all give their logits in the same pass, so each keeps its last token for it.
    for lane, tokens in reachable.items():
        reachable[lane] = tokens[: min(room, len(pending[lane]) - 1)]
        room -= len(reachable[lane])
    return Share(task, reachable, ready=False)


def draft_room(shares: list[Share], curve: CostCurve, room: int) -> int:
    """How many tokens each answer may guess: none where passes are so wide that even a sure guess gains little."""
    size, answers = sum(map(len, shares)), sum(share.ready for share in shares)
    added_cost = (curve.seconds(size + LONGEST_DRAFT) - curve.seconds(size)) / LONGEST_DRAFT
    return min(room, LONGEST_DRAFT) if curve.seconds(answers) > _LEAST_RETURN * added_cost * answers else 0


def choose_guesses(shares: list[Share], offers: dict[Share, list[Guess]], curve: CostCurve, room: int) -> None:
    """Add the certain guesses to their shares, and as many of the others as save the most time."""
    ranked = sorted(((guess, share) for share in offers for guess in offers[share]), key=lambda pair: -pair[0].chance)
    size, answers = sum(map(len, shares)), len(offers)
    base = curve.seconds(size)
    saved, added, best_gain, best_count = 0.0, 0, _LEAST_GAIN * curve.seconds(answers), 0
    for count, (guess, _) in enumerate(ranked, 1):
        added += len(guess.tokens)
        if added > room:
            break
        if guess.chance == 1:
            base, best_count = curve.seconds(size + added), count
            continue
        # A right guess spares its task's part in a later pass.
        saved += guess.chance * curve.seconds(answers * len(guess.tokens)) / answers
        if (gain := saved - (curve.seconds(size + added) - base)) > best_gain:
            best_gain, best_count = gain, count
    for guess, share in ranked[:best_count]:
        share.guesses.append(guess)


def entries_of(share: Share, lanes: Lanes) -> list[Entry]:
    """A share's tokens in order. Logits are asked for only where a choice is made."""
    entries: list[Entry] = []
    for lane, tokens in share.tokens.items():
        position = start = lanes.cache.length(lane.sequence) + share.ridden
        for run in (tokens, *(guess.tokens for guess in share.guesses)):
            for index, token in enumerate(run, 1):
                riders = tuple(rider.sequence for rider, count in share.riders.items() if position - start < count)
                entries.append(Entry(lane.sequence, position, token, share.ready and index == len(run), riders))
                position += 1
    return entries
