"""Replies in progress, for threads and for asyncio."""

import dataclasses
from collections import deque
from collections.abc import AsyncIterator, Generator, Iterator
from typing import Any, Literal

from structgen.chat.coach import Coach
from structgen.chat.events import ChatEvent, Reply, ReplyDone, TextDelta, ThinkingDelta
from structgen.chat.formats.calls import FALLBACK
from structgen.chat.grammar.reply import ReplyShape
from structgen.chat.reading.reader import ReplyReader
from structgen.errors import StructgenError
from structgen.runtime import Chunk, Completion, Job, Origin, Token, cancelling
from structgen.tasks.generation.results import InvalidOutputError, read_result
from structgen.tasks.generation.streams import ClosingStream


class ReplyBuilder:
    """Turns one job's chunks into events, and last into the reply."""

    def __init__(self, sample: int, job: Job, shape: ReplyShape, coach: Coach, validates_calls: bool) -> None:
        self.job, self.chunks_read = job, 0
        self.reply: Reply | None = None
        self._sample, self._shape, self._coach, self._validates_calls = sample, shape, coach, validates_calls
        self._reader = ReplyReader(shape, drops_repeats=shape.speech.calls is FALLBACK)
        self._content: list[str] = []
        self._thinking: list[str] = []
        self._content_tokens: list[Token] = []
        self._unreported: list[Token] = []

    def take(self, chunk: Chunk | None) -> list[ChatEvent]:
        """None is the end of the job."""
        if chunk is None:
            return [*self._read("", last=True), ReplyDone(self._finish(self.job.result()), sample=self._sample)]
        self.chunks_read += 1
        self._unreported += chunk.tokens
        origins = [token.origin for token in chunk.tokens]
        if Origin.STEERED not in origins:
            return self._read(chunk.text)
        steered = sum(len(token.piece) for token in chunk.tokens[origins.index(Origin.STEERED) :])
        own = chunk.text.encode()[: -steered or None].decode(errors="ignore")
        events = self._read(own)
        self._reader.refuse_further_calls()
        return events + self._read(chunk.text[len(own) :])

    def _read(self, text: str, *, last: bool = False) -> list[ChatEvent]:
        reader = self._reader
        events = reader.feed(text, last=last)
        for place, event in enumerate(events):
            if isinstance(event, TextDelta):
                tokens, self._unreported = self._tokens_of(event.text), []
                self._content.append(event.text)
                self._content_tokens += tokens
                event = TextDelta(event.text, tokens)
            elif isinstance(event, ThinkingDelta):
                self._thinking.append(event.text)
            events[place] = dataclasses.replace(event, sample=self._sample) if self._sample else event
        if reader.is_thinking or reader.is_calling:
            self._unreported.clear()
        return events

    def _tokens_of(self, text: str) -> tuple[Token, ...]:
        """The unreported tokens, less the markers that came before the content's first text."""
        tokens = self._unreported
        before = 0 if self._content else b"".join(token.piece for token in tokens).rfind(text.encode())
        while tokens and len(tokens[0].piece) <= before:
            before -= len(tokens.pop(0).piece)
        return tuple(tokens)

    def _finish(self, completion: Completion) -> Reply:
        reader, content = self._reader, "".join(self._content)
        if self._validates_calls:
            self._validate_calls(completion)
        thinking, tokens = "".join(self._thinking), tuple(self._content_tokens)
        answer = None
        if self._shape.output is not None and reader.is_answering:
            answer = read_result(_only(content, tokens, completion), self._shape.output)
        reason: Literal["stop", "tool_calls", "length"] = "tool_calls" if reader.calls else "stop"
        if completion.finish_reason == "length" or reader.is_calling:
            reason = "length"
        self.reply = Reply(
            content,
            reader.calls,
            reason,
            value=answer and answer.value,
            cut_fields=answer.cut_fields if answer else (),
            thinking=thinking,
            thinking_cut=self._coach.cut_thinking,
            completion=completion,
            logprobs=tokens,
        )
        return self.reply

    def _validate_calls(self, completion: Completion) -> None:
        """The grammar cannot know a Pydantic validator."""
        schemas = {tool.name: tool.schema for tool in self._shape.tools}
        for call in self._reader.calls:
            try:
                schemas[call.name].parse(call.arguments_json)
            except StructgenError as error:
                result = dataclasses.replace(read_result(completion, None), value=None)
                raise InvalidOutputError(result, f"in the call of {call.name}, {error}") from error


def _only(content: str, tokens: tuple[Token, ...], completion: Completion) -> Completion:
    """The completion as if the model had written nothing but the content."""
    start, steered = completion.text.rfind(content), completion.steered_from
    steered_from = None if steered is None else max(steered - start, 0)
    return dataclasses.replace(completion, text=content, tokens=tokens, steered_from=steered_from)


class ChatStream(ClosingStream):
    """Iterate it, with `for` or `async for`. Closing or dropping it cancels what is still to be written."""

    def __init__(self, builders: list[ReplyBuilder], model: object) -> None:
        self.jobs = [builder.job for builder in builders]
        self._builders, self._turns = builders, deque(builders)
        self._model = model  # which must outlive the jobs
        self._events: deque[ChatEvent] = deque()

    @property
    def replies(self) -> list[Reply]:
        """Waits for the end. In asyncio, `await stream` instead."""
        with cancelling(self.jobs):
            for builder in self._builders:
                builder.job.result()
                while builder.reply is None:
                    builder.take(builder.job.chunk(builder.chunks_read))
        self._turns.clear()
        return [builder.reply for builder in self._builders if builder.reply is not None]

    @property
    def reply(self) -> Reply:
        return self.replies[0]

    def __await__(self) -> Generator[Any, None, list[Reply]]:
        with cancelling(self.jobs):
            for job in self.jobs:
                yield from job.__await__()
        return self.replies

    def __iter__(self) -> Iterator[ChatEvent]:
        return self

    def __next__(self) -> ChatEvent:
        with cancelling(self.jobs):
            while not self._events and self._turns:
                self._take(self._turns[0].job.chunk(self._turns[0].chunks_read))
        if not self._events:
            raise StopIteration
        return self._events.popleft()

    def __aiter__(self) -> AsyncIterator[ChatEvent]:
        return self

    async def __anext__(self) -> ChatEvent:
        with cancelling(self.jobs):
            while not self._events and self._turns:
                self._take(await self._turns[0].job.achunk(self._turns[0].chunks_read))
        if not self._events:
            raise StopAsyncIteration
        return self._events.popleft()

    def _take(self, chunk: Chunk | None) -> None:
        """Samples advance together, so taking a chunk of each in turn keeps up with them all."""
        if self._turns:
            builder = self._turns.popleft()
            self._events += builder.take(chunk)
            if chunk is not None:
                self._turns.append(builder)

    def close(self) -> None:
        self._turns.clear()
        self._events.clear()
        for job in self.jobs:
            job.cancel()
