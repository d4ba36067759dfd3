"""From messages and tools to a prompt and the shape of its reply, in the model's own format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from structgen.chat.fallback.nudges import Nudges, Punctuation
from structgen.chat.fallback.prompt import with_examples
from structgen.chat.fallback.shortlist import Shortlist, TopicSource, no_topics
from structgen.chat.formats.calls import FALLBACK
from structgen.chat.formats.turns import TurnFormat
from structgen.chat.grammar.reply import ReplyShape, Speech, Thinking
from structgen.chat.guard import Markup
from structgen.chat.messages import Message, paragraphs
from structgen.chat.signatures import Signature
from structgen.chat.templates import Prompter, thinking_variables
from structgen.chat.tool_support import ToolSupport, with_arguments_as_text
from structgen.chat.tools import ToolChoice, apply_choice
from structgen.chat.transcript import as_plain_turns, describe_tool, write_calls
from structgen.errors import UsageError
from structgen.grammar import Grammar


@dataclass(frozen=True, slots=True)
class Turn:
    """All that is needed to write and read the assistant's next message."""

    prompt: list[int]
    shape: ReplyShape
    thinking_budget: int | None
    nudges: Nudges | None


class Conversations:
    """One for each model. It may be shared between threads."""

    def __init__(self, prompter: Prompter) -> None:
        self._prompter = prompter
        self.support = ToolSupport.of(prompter)
        self.speech = Speech(prompter.vocabulary, prompter.turn, self.support.format, prompter.turn_stop)

    def next_turn(
        self,
        messages: Sequence[Message],
        tools: tuple[Signature, ...] = (),
        *,
        choice: ToolChoice = None,
        parallel: bool = True,
        output: Grammar | None = None,
        thinking: bool | int | None = None,
        variables: Mapping[str, Any] | None = None,
        topics_of: TopicSource = no_topics,
    ) -> Turn:
        """The messages are those of `as_messages`."""
        support, nudges, calls_after_text = self.support, None, True
        allowed, must_call = apply_choice(choice, tools)
        wanted, budget = self._thinking_wish(thinking)
        if support.format is FALLBACK:
            # Other tools would only tempt a model with no training. But after a call its prompt is in the cache.
            tools = tools if messages[-1]["role"] == "tool" and not allowed else allowed
            if tools:
                is_decided = must_call and len(tools) == 1
                shortlist = Shortlist.of(messages, tools, no_topics if is_decided else topics_of)
                nudges = Nudges(self._punctuation, shortlist, messages[-1])
                # Where no tool fits, a small model's answer often drifts into a made-up example of a call.
                calls_after_text = shortlist.evidence > 0
                messages = with_examples(messages, shortlist.listing())
        elif tools and not support.lists_tools:
            messages = self._with_listing(messages, tools)

        specs = [tool.spec for tool in tools] if support.lists_tools else []
        variables = {**thinking_variables(wanted), **(variables or {}), "tools": specs or None}
        prompt, state = self._lay_out(messages, variables)
        shape = ReplyShape(
            self.speech,
            allowed,
            must_call=must_call,
            parallel=parallel and support.parallel,
            output=output,
            thinking=state,
            knows_tools=bool(tools) or any(message["role"] == "tool" for message in messages),
            calls_after_text=calls_after_text,
        )
        return Turn(self._prompter.tokenize(prompt), shape, budget, nudges)

    def continuation(self, messages: Sequence[Message], prefill: str, variables: Mapping[str, Any] | None) -> Turn:
        """Free text that goes on from `prefill`."""
        prompter = self._prompter
        speech = Speech(prompter.vocabulary, TurnFormat(), FALLBACK, prompter.stop)
        prompt = prompter.encode(self._history(messages), prefill=prefill, **(variables or {}))
        return Turn(prompt, ReplyShape(speech, continues=True), None, None)

    def _lay_out(self, messages: Sequence[Message], variables: Mapping[str, Any]) -> tuple[str, Thinking]:
        prompt, turn = self._prompter.lay_out(self._history(messages), **variables), self._prompter.turn
        if variables["enable_thinking"] is False:
            return prompt + turn.skip_thinking(prompt), Thinking.OFF
        if turn.is_thinking(prompt):
            return prompt, Thinking.OPEN
        return prompt, Thinking.MAY_OPEN if turn.thinking_start and not turn.has_thought(prompt) else Thinking.OFF

    def _history(self, messages: Sequence[Message]) -> Sequence[Message]:
        if not self.support.writes_calls:
            return as_plain_turns(messages, self.support.format, self._prompter.guard)
        return with_arguments_as_text(messages) if self.support.arguments_as_text else messages

    @cached_property
    def _punctuation(self) -> Punctuation:
        return Punctuation(self._prompter.vocabulary)

    def _with_listing(self, messages: Sequence[Message], tools: Sequence[Signature]) -> list[Message]:
        guard = self._prompter.guard
        listing = "\n".join(map(describe_tool, tools))
        example = write_calls([("function_name", {"parameter": "value"})], self.support.format, guard)
        own, rest = (messages[0]["content"], messages[1:]) if messages[0]["role"] == "system" else ("", messages)
        text = guard.wedged(paragraphs(own, f"You can call these functions:\n{listing}"))
        return [{"role": "system", "content": Markup(paragraphs(text, f"Write a call like this: {example}"))}, *rest]

    def _thinking_wish(self, thinking: bool | int | None) -> tuple[bool | None, int | None]:
        if not isinstance(thinking, int | None) or (thinking or 0) < 0:
            raise UsageError(f"thinking is True, False, None or a number of tokens, not {thinking!r}")
        if thinking and not self._prompter.turn.thinking_start:
            raise UsageError("this model's chat template has no thinking markers, so it cannot think")
        return None if thinking is None else bool(thinking), None if isinstance(thinking, bool) else thinking
