"""The agent's loop. It is written once, for asyncio; the blocking calls drive it on a loop of their own."""

import asyncio
import dataclasses
from collections.abc import AsyncGenerator, Generator, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar, Unpack, overload

from structgen.chat.events import ChatEvent, Reply, ToolCall
from structgen.chat.formats.calls import FALLBACK
from structgen.chat.messages import FAILURE_PREFIX, Message, as_messages
from structgen.chat.tools import ToolChoice, ToolSource, apply_choice, as_tools
from structgen.errors import StructgenError, UsageError
from structgen.runtime import ContextOverflowError, OptionKeywords, Usage
from structgen.tasks.agent.running import Approval, ToolResult, ToolRunner
from structgen.tasks.chat import ChatStream, ChattingModel
from structgen.tasks.generation import InvalidOutputError
from structgen.tasks.generation.prompts import generation_grammar

T = TypeVar("T")

History: TypeAlias = list[dict[str, Any]]


class AgentKeywords(OptionKeywords, total=False):
    instructions: str | None
    max_steps: int
    tool_timeout: float | None
    approve: Approval | None
    longest_result: int | None
    tool_choice: ToolChoice
    parallel_tool_calls: bool
    thinking: bool | int | None


@dataclass(frozen=True)
class AgentResult(Generic[T]):
    value: T
    """The validated answer, or its text where there is no `output`."""
    messages: History = field(repr=False)
    """The whole conversation but for the instructions, as plain OpenAI-shaped data."""
    steps: int
    usage: Usage


@dataclass(frozen=True)
class AgentDone(Generic[T]):
    result: AgentResult[T]


AgentEvent: TypeAlias = ChatEvent | ToolResult | AgentDone[T]


class AgentError(StructgenError):
    """A run ended without an answer. `messages` has what happened, and can be passed as a `history`."""

    def __init__(self, reason: str, messages: History) -> None:
        super().__init__(reason, messages)
        self.reason, self.messages = reason, messages

    def __str__(self) -> str:
        return self.reason


class StepLimitError(AgentError):
    """The model had not answered after `max_steps` replies."""


class Agent(Generic[T]):
    """It keeps no state between runs, so one may serve many at once."""

    @overload
    def __init__(
        self: "Agent[str]",
        model: ChattingModel,
        tools: Iterable[ToolSource] = (),
        output: None = None,
        **options: Unpack[AgentKeywords],
    ) -> None: ...
    @overload
    def __init__(
        self,
        model: ChattingModel,
        tools: Iterable[ToolSource] = (),
        output: type[T] = ...,
        **options: Unpack[AgentKeywords],
    ) -> None: ...
    @overload
    def __init__(
        self: "Agent[Any]",
        model: ChattingModel,
        tools: Iterable[ToolSource] = (),
        output: object = ...,
        **options: Unpack[AgentKeywords],
    ) -> None: ...
    def __init__(
        self,
        model: ChattingModel,
        tools: Iterable[ToolSource] = (),
        output: Any = None,
        *,
        instructions: str | None = None,
        max_steps: int = 10,
        tool_timeout: float | None = 60.0,
        approve: Approval | None = None,
        longest_result: int | None = 20_000,
        tool_choice: ToolChoice = None,
        **options: Any,
    ) -> None:
        """`tool_choice` holds for a run's first step. The other options are those of `chat`, for every step."""
        if not isinstance(max_steps, int) or max_steps < 1:
            raise UsageError(f"max_steps must be a whole number from 1, not {max_steps!r}")
        self._model, self._max_steps, self._first_choice = model, max_steps, tool_choice
        self._system = [{"role": "system", "content": instructions}] if instructions else []
        offered = as_tools(tools)
        apply_choice(tool_choice, tuple(tool.signature for tool in offered))
        self._runner = ToolRunner(offered, tool_timeout, approve, longest_result)
        self._options: dict[str, Any] = {"tools": offered, "output": generation_grammar(output), **options}
        self._options["validate_calls"] = False  # the runner does, and tells the model

    def run(self, question: str | Sequence[Message], *, history: Sequence[Message] = ()) -> AgentResult[T]:
        *_, done = self.stream(question, history=history)
        assert isinstance(done, AgentDone)
        return done.result

    async def arun(self, question: str | Sequence[Message], *, history: Sequence[Message] = ()) -> AgentResult[T]:
        *_, done = [event async for event in self.astream(question, history=history)]
        assert isinstance(done, AgentDone)
        return done.result

    def stream(
        self, question: str | Sequence[Message], *, history: Sequence[Message] = ()
    ) -> Generator[AgentEvent[T], None, None]:
        """Each step's chat events and tool results, then `AgentDone`. Closing it ends the run."""
        from anyio.from_thread import start_blocking_portal

        events = self.astream(question, history=history)
        with start_blocking_portal() as portal:
            while (event := portal.call(_next_of, events)) is not None:
                yield event

    async def astream(
        self, question: str | Sequence[Message], *, history: Sequence[Message] = ()
    ) -> AsyncGenerator[AgentEvent[T], None]:
        asked = [{"role": "user", "content": question}] if isinstance(question, str) else question
        as_messages([*history, *asked])
        messages = [dict(message) for message in (*history, *asked)]
        choice, usage, made = self._first_choice, Usage(), list[ToolCall]()
        for step in range(1, self._max_steps + 1):
            try:
                async with await self._start(messages, choice) as stream:
                    async for event in stream:
                        yield event
                    reply = stream.reply
            except InvalidOutputError as error:
                usage = _sum(usage, error.result.usage)
                messages.append({"role": "assistant", "content": error.result.text})
                messages.append({"role": "user", "content": f"{FAILURE_PREFIX}{error.reason}\nAnswer again."})
                choice = None
                continue
            except StructgenError as error:
                if not made and not isinstance(error, ContextOverflowError):
                    raise
                # Calls that have run cannot be taken back, so their record must reach the caller.
                raise AgentError(f"step {step} failed: {error}", messages) from error
            usage = _sum(usage, reply.usage)
            _require_finished(reply, messages)
            if self._is_stuck(reply.tool_calls, made):
                choice = "none"
                continue
            messages.append(reply.message)
            if not reply.tool_calls:
                value: Any = reply.content if self._options["output"] is None else reply.value
                yield AgentDone(AgentResult(value, messages, step, usage))
                return
            made, choice = reply.tool_calls, None
            for result in await self._runner.run_all(made):
                messages.append(result.message)
                yield result
        raise StepLimitError(f"there was no answer after max_steps={self._max_steps} steps", messages)

    async def _start(self, messages: History, choice: ToolChoice) -> ChatStream:
        conversation = [*self._system, *messages]
        return await asyncio.to_thread(self._model.stream_chat, conversation, tool_choice=choice, **self._options)

    def _is_stuck(self, calls: list[ToolCall], previous: list[ToolCall]) -> bool:
        """A model with no training for tools copies its last call for ever. A trained one may be polling."""
        known = [(call.name, call.arguments) for call in previous]
        is_untrained = self._model.conversations.support.format is FALLBACK
        return is_untrained and bool(calls) and all((call.name, call.arguments) in known for call in calls)


async def _next_of(events: AsyncGenerator[T, None]) -> T | None:
    return await anext(events, None)


def _require_finished(reply: Reply, messages: History) -> None:
    if reply.finish_reason == "length":
        advice = "the model kept repeating itself" if reply.completion.curbed else "raise max_tokens or context_size"
        raise AgentError(
            f"a reply was cut after {reply.usage.completion_tokens} tokens, and not used: {advice}", messages
        )


def _sum(first: Usage, second: Usage) -> Usage:
    return Usage(*map(sum, zip(dataclasses.astuple(first), dataclasses.astuple(second), strict=True)))
