"""From messages and tools to a prompt and the shape of its reply, in the model's own format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from structgen.chat.fallback.nudges import Nudges, PunctuationTokens
from structgen.chat.fallback.prompt import Shortlist, with_examples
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
    ) -> Turn:
        """The messages are those of `as_messages`."""
        prompter, support, nudges = self._prompter, self.support, None
        allowed, must_call = apply_choice(choice, tools)
        if support.format is FALLBACK:
            # Other tools would only tempt a model with no training. But after a call its prompt is in the cache.
            tools = tools if messages[-1]["role"] == "tool" and not allowed else allowed
            if tools:
                shortlist = Shortlist.of(messages, tools)
                nudges = Nudges(self._punctuation, shortlist, messages[-1])
                messages = with_examples(messages, shortlist)
        elif tools and not support.lists_tools:
            messages = self._with_listing(messages, tools)

        wanted, budget = self._thinking_wish(thinking)
        specs = [tool.spec for tool in tools] if support.lists_tools else []
        variables = {**thinking_variables(wanted), **(variables or {}), "tools": specs or None}
        prompt = prompter.lay_out(self._history(messages), **variables)
        if variables["enable_thinking"] is False:
            prompt, state = prompt + prompter.turn.skip_thinking(prompt), Thinking.OFF
        else:
            state = self._thinking_state(prompt)
        parallel = parallel and support.parallel
        knows_tools = bool(tools) or any(message["role"] == "tool" for message in messages)
        shape = ReplyShape(self.speech, allowed, must_call, parallel, output, state, knows_tools=knows_tools)
        return Turn(prompter.tokenize(prompt), shape, budget, nudges)

    def continuation(self, messages: Sequence[Message], prefill: str, variables: Mapping[str, Any] | None) -> Turn:
        """Free text that goes on from `prefill`."""
        prompter = self._prompter
        speech = Speech(prompter.vocabulary, TurnFormat(), FALLBACK, prompter.stop)
        prompt = prompter.encode(self._history(messages), prefill=prefill, **(variables or {}))
        return Turn(prompt, ReplyShape(speech, continues=True), None, None)

    def _history(self, messages: Sequence[Message]) -> Sequence[Message]:
        if not self.support.writes_calls:
            return as_plain_turns(messages, self.support.format, self._prompter.guard)
        return with_arguments_as_text(messages) if self.support.arguments_as_text else messages

    @cached_property
    def _punctuation(self) -> PunctuationTokens:
        return PunctuationTokens(self._prompter.vocabulary)

    def _with_listing(self, messages: Sequence[Message], tools: Sequence[Signature]) -> list[Message]:
        guard = self._prompter.guard
        listing = "\n".join(describe_tool(tool.name, tool.description, tool.parameters) for tool in tools)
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

    def _thinking_state(self, prompt: str) -> Thinking:
        turn = self._prompter.turn
        if turn.is_thinking(prompt):
            return Thinking.OPEN
        return Thinking.MAY_OPEN if turn.thinking_start and not turn.has_thought(prompt) else Thinking.OFF
