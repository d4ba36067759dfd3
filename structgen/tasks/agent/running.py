"""Runs tool calls. Whatever goes wrong becomes a result that the model can read."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from structgen.chat.events import ToolCall
from structgen.chat.messages import FAILURE_PREFIX
from structgen.chat.tools import Tool
from structgen.errors import StructgenError, UsageError

Approval: TypeAlias = Callable[[ToolCall], bool | str | Awaitable[bool | str]]
"""Asked before each call. Only True lets it run; a string tells the model why not."""


class ToolError(StructgenError):
    """Raise it in a tool to give the model exactly this message."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    call: ToolCall
    content: str
    """What the model is told."""
    error: Exception | None = field(default=None, compare=False)

    @classmethod
    def failed(cls, call: ToolCall, error: Exception) -> "ToolResult":
        kind = "" if isinstance(error, StructgenError) else f"{type(error).__name__}: "
        return cls(call, _encodable(f"{FAILURE_PREFIX}{kind}{error}"), error)

    @property
    def message(self) -> dict[str, Any]:
        return {"role": "tool", "tool_call_id": self.call.id, "content": self.content}


class ToolRunner:
    def __init__(
        self, tools: Sequence[Tool], timeout: float | None, approve: Approval | None, longest_result: int | None
    ) -> None:
        for tool in tools:
            if tool.function is None:
                raise UsageError(
                    f"an agent cannot run the tool {tool.name}: give a function, a Pydantic model with __call__, "
                    "or Tool.from_schema(..., function)"
                )
        self._tools = {tool.name: tool for tool in tools}
        self._timeout, self._approve, self._longest_result = timeout, approve, longest_result

    async def run_all(self, calls: Sequence[ToolCall]) -> list[ToolResult]:
        """Approvals are asked one by one, since a person may give them. Then the calls run side by side."""
        admitted = [await self._admit(call) for call in calls]
        return await asyncio.gather(*map(self._run, calls, admitted))

    async def _admit(self, call: ToolCall) -> Callable[[], Any] | Exception:
        try:
            bound = self._tools[call.name].bind(call.arguments_json)
        except StructgenError as error:
            return error
        approve = self._approve
        verdict = True if approve is None else await _call(lambda: approve(call))
        if verdict is True:
            return bound
        return ToolError("the user declined this call" + (f": {verdict}" if isinstance(verdict, str) else ""))

    async def _run(self, call: ToolCall, bound: Callable[[], Any] | Exception) -> ToolResult:
        if isinstance(bound, Exception):
            return ToolResult.failed(call, bound)
        deadline = asyncio.timeout(self._timeout)
        try:
            async with deadline:
                return ToolResult(call, self._as_text(await _call(bound)))
        except Exception as error:
            late = ToolError(f"no result came within {self._timeout} seconds; the call may still take effect")
            return ToolResult.failed(call, late if deadline.expired() else error)

    def _as_text(self, value: object) -> str:
        from pydantic_core import to_json

        text = (
            _encodable(value) if isinstance(value, str) else to_json(value, fallback=str, bytes_mode="base64").decode()
        )
        if self._longest_result is not None and len(text) > self._longest_result:
            raise ToolError(
                f"the call ran, but its result has {len(text):,} characters, too many to show; ask for less"
            )
        return text


def _encodable(text: str) -> str:
    """A file name, for one, may hold bytes that are not text."""
    return text.encode(errors="backslashreplace").decode()


async def _call(function: Callable[[], Any]) -> Any:
    """Runs a plain function on a thread of its own, so that one that hangs holds up neither others nor the exit."""
    outcome: Future[Any] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function())
            except StopIteration as error:  # which a future cannot carry
                outcome.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    value = await asyncio.wrap_future(outcome)
    return await value if inspect.isawaitable(value) else value
