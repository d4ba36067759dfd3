"""One request's life: a place in the queue, a start off the event loop, and an answer while the client stays."""

import asyncio
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Protocol

from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from structgen.server.bodies import Body
from structgen.server.errors import ApiError, api_error, bad_field
from structgen.server.starting import start_aside
from structgen.server.wire import END_OF_STREAM, Json, event, json_response

_STREAM_HEADERS = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


class Answer(Protocol):
    async def whole(self) -> Json: ...
    def chunks(self) -> AsyncIterator[Json]: ...
    def close(self) -> None: ...


class Queue:
    """Counts the answers under way. It belongs to the event loop."""

    def __init__(self, size: int) -> None:
        self.size, self.length = size, 0

    def enter(self, start: Callable[[], Answer], places: int) -> asyncio.Future[Answer]:
        if places > self.size:
            raise bad_field("n", f"{places:,} answers are more than this server's limit of {self.size:,}")
        if self.length + places > self.size:
            message = f"the queue is full: {self.length:,} of {self.size:,} answers are under way"
            raise ApiError(message, 429, code="queue_full", headers={"Retry-After": "1"})
        started = start_aside(start)
        self.length += places
        return started

    def leave(self, places: int, started: asyncio.Future[Answer]) -> None:
        self.length -= places
        if started.exception() is None:
            started.result().close()


class Exchange(Response):
    def __init__(self, body: Body, start: Callable[[], Answer], queue: Queue) -> None:
        super().__init__()
        self._body, self._start, self._queue = body, start, queue

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = self._queue.enter(self._start, self._body.answers)
        try:
            async with asyncio.TaskGroup() as group:
                answering = group.create_task(self._answer(started, scope, receive, send))
                watching = group.create_task(_until_gone(receive))
                answering.add_done_callback(lambda _: watching.cancel())
                watching.add_done_callback(lambda _: answering.cancel())
        finally:
            # A thread cannot be stopped, so a request that is still starting keeps its place until it has.
            started.add_done_callback(partial(self._queue.leave, self._body.answers))

    async def _answer(self, started: asyncio.Future[Answer], scope: Scope, receive: Receive, send: Send) -> None:
        try:
            answer = await asyncio.shield(started)
            response = None if self._body.stream else json_response(await answer.whole())
        except Exception as error:
            response = api_error(error, self._body.model_fields_set).response()
        if response is not None:
            await response(scope, receive, send)
        else:
            events = StreamingResponse(self._events(answer), 200, _STREAM_HEADERS, "text/event-stream")
            await events.stream_response(send)

    async def _events(self, answer: Answer) -> AsyncIterator[bytes]:
        try:
            async for chunk in answer.chunks():
                yield event(chunk)
        except Exception as error:
            yield event(api_error(error, self._body.model_fields_set).body())
        yield END_OF_STREAM


async def _until_gone(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
