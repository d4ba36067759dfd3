"""A model that chats. Every call here is a thin form of `stream_chat`."""

import asyncio
import dataclasses
import time
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Unpack

from structgen.chat.coach import Coach
from structgen.chat.conversation import Conversations
from structgen.chat.events import ChatEvent, Reply
from structgen.chat.fallback.topics import Topics
from structgen.chat.grammar.reply import reply_grammar
from structgen.chat.messages import Message, as_messages, with_system
from structgen.chat.tools import ToolChoice, ToolSource, as_tools
from structgen.engine import Matcher
from structgen.errors import UsageError
from structgen.runtime import Hook, OptionKeywords, Options, Request, SavedState
from structgen.tasks.chat.stream import ChatStream, ReplyBuilder
from structgen.tasks.generation import GeneratingModel
from structgen.tasks.generation.key_guesses import KeyGuesses
from structgen.tasks.generation.prompts import MOST_SAMPLES, generation_grammar, schema_instruction


class ChatKeywords(OptionKeywords, total=False):
    tools: Iterable[ToolSource] | None
    tool_choice: ToolChoice
    parallel_tool_calls: bool
    output: Any
    thinking: bool | int | None
    prefill: str
    show_schema: bool
    template_variables: Mapping[str, Any] | None
    validate_calls: bool
    state: SavedState | None
    hook: Hook | None


class ChattingModel(GeneratingModel):
    def chat(self, messages: str | Sequence[Message], **options: Unpack[ChatKeywords]) -> Reply:
        """The assistant's next message: text, or calls of the `tools`, or an answer of the `output` type.

        `tool_choice` is "auto", "none", "required" or a tool's name. `thinking` is a switch or a budget in tokens.
        """
        return self.stream_chat(messages, **options).reply

    async def achat(self, messages: str | Sequence[Message], **options: Unpack[ChatKeywords]) -> Reply:
        [reply] = await self.achat_samples(messages, n=1, **options)
        return reply

    def chat_samples(
        self, messages: str | Sequence[Message], *, n: int, **options: Unpack[ChatKeywords]
    ) -> list[Reply]:
        """`n` replies from one evaluation of the prompt. The temperature of several is 1 unless given."""
        return self.stream_chat(messages, n=n, **options).replies

    async def achat_samples(
        self, messages: str | Sequence[Message], *, n: int, **options: Unpack[ChatKeywords]
    ) -> list[Reply]:
        return await (await asyncio.to_thread(self.stream_chat, messages, n=n, **options))

    def stream_chat(
        self, messages: str | Sequence[Message], *, n: int = 1, **options: Unpack[ChatKeywords]
    ) -> ChatStream:
        """Start `n` replies and follow their events. A bad request is refused here."""
        if not isinstance(n, int) or not 1 <= n <= MOST_SAMPLES:
            raise UsageError(f"n must be a whole number from 1 to {MOST_SAMPLES:,}, not {n!r}")
        keywords: dict[str, Any] = {"temperature": 1.0} if n > 1 else {}
        keywords.update(options)
        return self._start_chat(as_messages(messages), n, **keywords)

    async def astream_chat(
        self, messages: str | Sequence[Message], *, n: int = 1, **options: Unpack[ChatKeywords]
    ) -> AsyncGenerator[ChatEvent, None]:
        async with await asyncio.to_thread(self.stream_chat, messages, n=n, **options) as stream:
            async for event in stream:
                yield event

    @cached_property
    def conversations(self) -> Conversations:
        return Conversations(self.prompter)

    @cached_property
    def _topics(self) -> Topics:
        return Topics(self.prompter, self.scheduler)

    def _start_chat(
        self,
        messages: Sequence[Message],
        samples: int,
        *,
        tools: Iterable[ToolSource] | None = None,
        tool_choice: ToolChoice = None,
        parallel_tool_calls: bool = True,
        output: Any = None,
        thinking: bool | int | None = None,
        prefill: str = "",
        show_schema: bool = True,
        template_variables: Mapping[str, Any] | None = None,
        validate_calls: bool = True,
        state: SavedState | None = None,
        hook: Hook | None = None,
        **keywords: Any,
    ) -> ChatStream:
        began, answer = time.monotonic(), generation_grammar(output)
        # A cut call is dropped, so only a typed answer is worth steering to a valid end.
        options = Options.of({"steer": answer is not None, **keywords})
        if show_schema and answer is not None and answer.schema is not None:
            messages = with_system(messages, schema_instruction(answer.schema))
        signatures = tuple(tool.signature for tool in as_tools(tools))
        if prefill and (signatures or answer is not None or thinking):
            raise UsageError("a prefill continues free text, so it cannot go with tools, an output or thinking")
        if prefill:
            turn = self.conversations.continuation(messages, prefill, template_variables)
        else:
            turn = self.conversations.next_turn(
                messages,
                signatures,
                choice=tool_choice,
                parallel=parallel_tool_calls,
                output=answer,
                thinking=thinking,
                variables=template_variables,
                topics_of=partial(self._topics.of, like=options),
            )
        if options.timeout is not None:  # the fallback may have waited for the model already
            options = dataclasses.replace(options, timeout=max(options.timeout - (time.monotonic() - began), 0))
        if answer is None or turn.shape.tools:
            options = dataclasses.replace(options, stop=options.stop_texts + turn.shape.speech.stop)
        grammar = reply_grammar(turn.shape)
        guesser = None if answer is None or answer.schema is None else KeyGuesses(answer.schema)
        coaches = [Coach(turn.shape, turn.thinking_budget, turn.nudges, hook) for _ in range(samples)]
        requests = [
            Request(
                turn.prompt,
                None if grammar is None else Matcher(grammar, self.vocabulary),
                options.for_sample(index),
                coach if coach.is_needed else None,
                state=state,
                guesser=guesser,
            )
            for index, coach in enumerate(coaches)
        ]
        jobs = enumerate(self.scheduler.submit_all(requests))
        return ChatStream([ReplyBuilder(i, job, turn.shape, coaches[i], validate_calls) for i, job in jobs], self)
