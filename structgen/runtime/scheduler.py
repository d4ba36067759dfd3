"""The door to the decode loop: any thread may submit, and one thread of its own runs the model."""

import dataclasses
import os
import threading
from collections.abc import Sequence

from structgen.backends.context import Context, Logits
from structgen.engine import Matcher, TokenTable
from structgen.errors import ModelError, StructgenError, UsageError
from structgen.runtime.drafts import DraftRecord
from structgen.runtime.errors import ContextOverflowError, DecodeCancelledError
from structgen.runtime.job import Job, cancelling
from structgen.runtime.loop import DecodeLoop
from structgen.runtime.options import Options
from structgen.runtime.records import Stats
from structgen.runtime.request import Request
from structgen.runtime.scoring import Exporter, Scorer
from structgen.runtime.state import SavedState
from structgen.runtime.task import Task, checked_prompt, checked_tokens
from structgen.runtime.writer import Writer


class Scheduler:
    """Owns a context, and closes it when it is closed itself."""

    def __init__(self, context: Context, vocabulary: TokenTable) -> None:
        self._context, self._vocabulary = context, vocabulary
        self._loop = DecodeLoop(context)
        self._drafts = DraftRecord()
        self._wakeup = threading.Condition()
        self._arrivals: list[Task] = []
        self._closed = False
        self._process = os.getpid()
        self._thread = threading.Thread(target=self._serve, name="structgen-decode", daemon=True)
        self._thread.start()

    @property
    def context_size(self) -> int:
        """The most tokens in a prompt and its answer."""
        return self._context.size

    @property
    def stats(self) -> Stats:
        stats = self._loop.stats
        return dataclasses.replace(stats, waiting=stats.waiting + len(self._arrivals))

    def submit(self, request: Request) -> Job:
        [job] = self.submit_all([request])
        return job

    def submit_all(self, requests: Sequence[Request]) -> list[Job]:
        """Start all of the requests, or refuse them all. What their prompts share is evaluated once."""
        self._check_open()
        writers: list[Writer] = []
        try:
            writers.extend(map(self._writer, requests))
        except StructgenError as error:
            if len(requests) > 1:
                error.add_note(f"The request at index {len(writers)} was refused, so none was started.")
            raise
        return self._enqueue(writers)

    def _writer(self, request: Request) -> Writer:
        if request.state is not None and request.state.fingerprint != self._context.fingerprint:
            raise UsageError(
                f"the state was saved with another model or other settings ({request.state.fingerprint}); "
                f"this one has {self._context.fingerprint}"
            )
        return Writer(request, self._vocabulary, self.context_size, self._drafts)

    def submit_scoring(
        self,
        prompt: Sequence[int],
        continuations: Sequence[Sequence[int]],
        *,
        matcher: Matcher | None = None,
        timeout: float | None = None,
    ) -> list[Job]:
        """A job for each continuation. Its tokens get their log-probabilities, under the matcher's masks if given."""
        vocabulary, options = self._vocabulary, Options(timeout=timeout)
        tokens = checked_prompt("the prompt", prompt, len(vocabulary))
        scripts = [checked_tokens("a continuation", script, len(vocabulary)) for script in continuations]
        if len(tokens) + (longest := max(map(len, scripts), default=0)) > self.context_size:
            raise ContextOverflowError(len(tokens), self.context_size, longest)
        first_row: list[Logits] = []
        return self._enqueue(
            [
                Scorer(tokens, script, None if matcher is None else matcher.copy(), vocabulary, options, first_row)
                for script in scripts
            ]
        )

    def score(
        self,
        prompt: Sequence[int],
        continuations: Sequence[Sequence[int]],
        *,
        matcher: Matcher | None = None,
        timeout: float | None = None,
    ) -> list[list[float]]:
        """The log-probability of each token of each continuation."""
        with cancelling(jobs := self.submit_scoring(prompt, continuations, matcher=matcher, timeout=timeout)):
            return [[token.logprob for token in job.result().tokens] for job in jobs]

    async def ascore(
        self,
        prompt: Sequence[int],
        continuations: Sequence[Sequence[int]],
        *,
        matcher: Matcher | None = None,
        timeout: float | None = None,
    ) -> list[list[float]]:
        with cancelling(jobs := self.submit_scoring(prompt, continuations, matcher=matcher, timeout=timeout)):
            return [[token.logprob for token in (await job).tokens] for job in jobs]

    def evaluate(self, prompt: Sequence[int], *, timeout: float | None = None) -> SavedState:
        """Evaluate a prompt, for any number of later requests in this process or another."""
        self._check_open()
        tokens = checked_prompt("the prompt", prompt, len(self._vocabulary))
        if len(tokens) >= self.context_size:
            raise ContextOverflowError(len(tokens), self.context_size)
        exporter = Exporter(tokens[:-1], self._context, Options(timeout=timeout))
        if len(tokens) > 1:
            self._enqueue([exporter])[0].result()
        return SavedState(tuple(tokens), self._context.fingerprint, exporter.data)

    def close(self) -> None:
        """Cancel every request and free the model."""
        if os.getpid() != self._process:
            return
        with self._wakeup:
            self._closed = True
            self._wakeup.notify()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _check_open(self) -> None:
        if os.getpid() != self._process:
            raise ModelError("a model cannot be used after a fork: load it in the new process")
        if self._closed:
            raise ModelError("the model is closed")

    def _enqueue(self, tasks: Sequence[Task]) -> list[Job]:
        self._check_open()  # After a fork, the lock may be held for ever.
        with self._wakeup:
            self._check_open()
            self._arrivals += tasks
            self._wakeup.notify()
        return [task.job for task in tasks]

    def _serve(self) -> None:
        lanes = self._loop.lanes
        try:
            while self._take_arrivals():
                self._loop.turn()
        finally:
            with self._wakeup:
                self._closed = True
            for task in (*lanes.running, *lanes.waiting, *self._arrivals):
                task.job.settle(DecodeCancelledError("the model was closed"))
            self._context.close()

    def _take_arrivals(self) -> bool:
        """Wait until there is work; False once the scheduler is closed."""
        with self._wakeup:
            self._wakeup.wait_for(lambda: self._closed or self._arrivals or self._loop.has_work)
            self._loop.lanes.waiting.extend(self._arrivals)
            self._loop.stats.waiting += len(self._arrivals)
            self._arrivals.clear()
            return not self._closed
