"""The one decode loop. Each turn admits tasks, runs a pass for all of them, and lets each take its steps."""

import contextlib
import time
from collections.abc import Iterator

from structgen.backends.context import Context, Entry, Logits
from structgen.runtime.costs import CostCurve
from structgen.runtime.errors import DecodeTimeoutError
from structgen.runtime.lanes import Lanes
from structgen.runtime.planning import LONGEST_DRAFT, Share, choose_guesses, draft_room, entries_of, plan
from structgen.runtime.records import Stats, Usage
from structgen.runtime.rota import Rota
from structgen.runtime.task import Guess, Task


class DecodeLoop:
    """Belongs to one thread."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._curve = CostCurve()
        self._rota = Rota()
        self.lanes = Lanes(context)
        self.stats = Stats()

    @property
    def has_work(self) -> bool:
        return bool(self.lanes.running or self.lanes.waiting)

    def turn(self) -> None:
        began = time.perf_counter()
        try:
            self._drop_abandoned()
            self._admit()
            self._count()
            if self.lanes.running:
                self._advance()
        except Exception as error:  # The memory of any running task may be damaged.
            for task in list(self.lanes.running):
                self._fail(task, error)
        self._count()
        self.stats.busy_seconds += time.perf_counter() - began

    def _count(self) -> None:
        stats, lanes = self.stats, self.lanes
        stats.running, stats.waiting, stats.cells_used = len(lanes.running), len(lanes.waiting), lanes.cache.used

    def _drop_abandoned(self) -> None:
        lanes, now = self.lanes, time.monotonic()
        abandoned = [task for task in (*lanes.running, *lanes.waiting) if task.job.done or task.deadline <= now]
        for task in abandoned:
            lanes.stop(task)
            task.job.settle(DecodeTimeoutError(f"the request took longer than its timeout of {task.options.timeout} s"))
        if abandoned:
            remaining = [task for task in lanes.waiting if not task.job.done]
            lanes.waiting.clear()
            lanes.waiting.extend(remaining)

    def _admit(self) -> None:
        lanes = self.lanes
        deferred: list[Task] = []
        blocked = False
        while lanes.waiting and not blocked:
            task = lanes.waiting.popleft()
            with self._isolating(task):
                task.prepare()
                if task.finished:
                    self._report(task)
                    continue
                blocked = not lanes.is_open_to(task, len(deferred))
                if blocked or lanes.follows_another(task) or (blocked := not lanes.start(task)):
                    deferred.append(task)
        lanes.waiting.extendleft(reversed(deferred))

    def _advance(self) -> None:
        lanes = self.lanes
        while True:
            shares, room = plan(self._rota.due(lanes.running), lanes, self._curve, self._context.batch_size)
            if lanes.cache.make_room(size := sum(map(len, shares))):
                break
            lanes.preempt()
            self.stats.preemptions += 1
        lanes.cache.make_room(size + min(room, LONGEST_DRAFT))
        room = min(room, self._context.size - lanes.cache.used - size)
        drafts = draft_room(shares, self._curve, room) if self._context.can_rewind else 0
        offers = {share: self._guesses(share.task, room, drafts) for share in shares if share.ready}
        if any(share.task not in lanes.running for share in shares):
            return  # One failed while guessing, and others may have been riding along with it.
        choose_guesses(shares, offers, self._curve, room)

        entries = [entry for share in shares for entry in entries_of(share, lanes)]
        whole = any(share.task.options.repeatable or not share.task.options.split_passes for share in shares)
        rows = iter(self._evaluate(entries, whole=whole))
        for share in shares:
            own_rows = [next(rows) for _ in range(share.ready * (len(share.tokens) + len(share.guesses)))]
            with self._isolating(share.task), self._rota.timing(share.task, len(own_rows)):
                self._take_steps(share, own_rows)

    def _guesses(self, task: Task, room: int, drafts: int) -> list[Guess]:
        with self._isolating(task), self._rota.timing(task, drafts):
            if certain := task.script(room):
                return certain
            if drafts and not task.options.repeatable:
                return task.guesses(drafts)
        return []

    def _evaluate(self, entries: list[Entry], *, whole: bool) -> list[Logits]:
        rows: list[Logits] = []
        while entries:
            size = len(entries) if whole else self._curve.first_pass(len(entries))
            began = time.perf_counter()
            rows += self._context.evaluate(entries[:size])
            seconds = time.perf_counter() - began
            self._curve.record(size, seconds)
            for entry in entries[:size]:
                self.lanes.cache.extend(entry.sequence, entry.token, entry.riders)
            self.stats.passes += 1
            self.stats.evaluated_tokens += size
            self.stats.pass_seconds += seconds
            entries = entries[size:]
        return rows

    def _take_steps(self, share: Share, rows: list[Logits]) -> None:
        task, cache = share.task, self.lanes.cache
        if not task.passes:
            task.cached_tokens = min((task.cached_tokens or 0) + share.ridden, len(task.prompts[0]))
        task.passes += 1
        for lane in share.tokens:
            if (length := cache.length(lane.sequence)) in lane.checkpoints and not share.guesses:
                lane.checkpoints.remove(length)
                cache.snapshot(lane.sequence)
        if not share.ready:
            return
        if not share.guesses:
            task.step(rows, None)
        else:
            self._verify(share, rows)
        self._report(task)

    def _verify(self, share: Share, rows: list[Logits]) -> None:
        """Step through the rows for as long as the guesses prove right, then forget the others."""
        task, [lane] = share.task, share.tokens
        right = len(task.answer)
        for row, guess in zip(rows, [*share.guesses, None], strict=True):
            task.step([row], guess.tokens[0] if guess else None)
            if guess is None or task.finished or tuple(task.answer[right:]) != guess.tokens:
                break
            task.publish()  # so that a stream has the same chunks whatever was guessed
            right = len(task.answer)
            self.stats.accepted_drafts += guess.chance < 1
        self.stats.drafted_tokens += sum(guess.chance < 1 for guess in share.guesses)
        self.lanes.cache.truncate(lane.sequence, len(lane.prompt) + right)

    def _report(self, task: Task) -> None:
        task.publish()
        if not task.finished:
            return
        if task in self.lanes.running:
            task.keep(self.lanes.running[task][0].sequence)
            self.lanes.stop(task)
        completion = task.completion(Usage(len(task.prompts[0]), task.cached_tokens or 0, passes=task.passes))
        stats, usage = self.stats, completion.usage
        stats.prompt_tokens += usage.prompt_tokens
        stats.cached_tokens += usage.cached_tokens
        stats.generated_tokens += usage.completion_tokens
        stats.forced_tokens += usage.forced_tokens
        self._count()
        task.job.settle(completion)

    @contextlib.contextmanager
    def _isolating(self, task: Task) -> Iterator[None]:
        """An error in the block fails only this task."""
        try:
            yield
        except BaseException as error:  # Even a hook's SystemExit belongs to its caller.
            self._fail(task, error)

    def _fail(self, task: Task, error: BaseException) -> None:
        task.job.settle(error)
        self.lanes.stop(task, keep=False)
