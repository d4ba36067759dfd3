"""/v1/chat/completions."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

from structgen.chat.events import ArgumentsDelta, CallStarted, ChatEvent, Reply, ReplyDone, TextDelta, ThinkingDelta
from structgen.chat.messages import as_messages, with_system
from structgen.chat.tools import Tool, ToolChoice
from structgen.errors import GrammarError, UsageError
from structgen.grammar import Grammar
from structgen.runtime import Token
from structgen.server.bodies import ChatBody
from structgen.server.constraints import requested_grammar
from structgen.server.errors import bad_field
from structgen.server.sampling import UNSET, generation_options
from structgen.server.settings import Settings
from structgen.server.shown import shows_schema
from structgen.server.wire import Json, ending, envelope, text_of, usage_of
from structgen.tasks.chat import ChattingModel

THINKING_BUDGETS = {"none": False, "minimal": 128, "low": 512, "medium": 2048, "high": True, "xhigh": True, "max": True}
_OWN_VARIABLES = frozenset({"self", "messages", "tools", "prefill", "add_generation_prompt", "bos_token", "eos_token"})


class ChatAnswer:
    """Making one starts the replies, or refuses the request."""

    def __init__(self, body: ChatBody, model: ChattingModel, settings: Settings) -> None:
        if body.top_logprobs and not body.logprobs:
            raise bad_field("top_logprobs", "it needs logprobs to be true")
        self._body, self._model = body, model
        grammar = requested_grammar(body)
        messages, prefill = _conversation(body, grammar)
        tools, tool_choice = _tools(body)
        self._stream = model.stream_chat(
            messages,
            n=body.n,
            prefill=prefill,
            output=grammar,
            show_schema=_needs_outline(body, messages, grammar),
            tools=tools,
            tool_choice=tool_choice,
            parallel_tool_calls=body.parallel_tool_calls,
            thinking=_thinking(body, can_think=bool(model.prompter.turn.thinking_start)),
            template_variables=_template_variables(body),
            logprobs=body.top_logprobs if body.logprobs else None,
            **generation_options(body, settings, model.vocabulary),
        )

    def close(self) -> None:
        self._stream.close()

    async def whole(self) -> Json:
        replies = await self._stream
        choices = [self._choice(index, reply) for index, reply in enumerate(replies)]
        usage = usage_of([reply.usage for reply in replies], self._body.n)
        return envelope("chat.completion", "chatcmpl", self._model.name) | {"choices": choices, "usage": usage}

    async def chunks(self) -> AsyncIterator[Json]:
        head = envelope("chat.completion.chunk", "chatcmpl", self._model.name)
        for index in range(self._body.n):
            yield head | {"choices": [{"index": index, "delta": {"role": "assistant"}, "finish_reason": None}]}
        async for event in self._stream:
            if self._body.include_reasoning or not isinstance(event, ThinkingDelta):
                yield head | {"choices": [{"index": event.sample, "finish_reason": None} | self._change(event)]}
        if self._body.stream_options.include_usage:
            usage = usage_of([reply.usage for reply in await self._stream], self._body.n)
            yield head | {"choices": [], "usage": usage}

    def _choice(self, index: int, reply: Reply) -> Json:
        message = reply.message | ({"content": None} if reply.tool_calls and not reply.content else {})
        if (thinking := message.pop("reasoning_content", None)) and self._body.include_reasoning:
            message |= _reasoning(thinking)
        return {"index": index, "message": message, "logprobs": self._logprobs(reply.logprobs)} | _ending(reply)

    def _change(self, event: ChatEvent) -> Json:
        match event:
            case TextDelta():
                return {"delta": {"content": event.text}, "logprobs": self._logprobs(event.logprobs)}
            case ThinkingDelta():
                return {"delta": _reasoning(event.text)}
            case CallStarted():
                call = {"id": event.id, "type": "function", "function": {"name": event.name, "arguments": ""}}
                return {"delta": {"tool_calls": [{"index": event.index, **call}]}}
            case ArgumentsDelta():
                return {"delta": {"tool_calls": [{"index": event.index, "function": {"arguments": event.text}}]}}
            case ReplyDone():
                return {"delta": {}} | _ending(event.reply)

    def _logprobs(self, tokens: Sequence[Token]) -> Json | None:
        if not self._body.logprobs:
            return None
        pieces = self._model.vocabulary.pieces
        content = [
            _scored(token.piece, token.logprob)
            | {"origin": token.origin, "top_logprobs": [_scored(pieces[id], score) for id, score in token.alternatives]}
            for token in tokens
        ]
        return {"content": content}


def _reasoning(text: str) -> Json:
    """Under llama-server's name and under vLLM's."""
    return {"reasoning_content": text, "reasoning": text}


def _scored(piece: bytes, logprob: float) -> Json:
    return {"token": text_of(piece), "logprob": logprob, "bytes": list(piece)}


def _ending(reply: Reply) -> Json:
    return ending(reply.finish_reason, reply.cut_fields) | ({"reasoning_cut": True} if reply.thinking_cut else {})


def _conversation(body: ChatBody, grammar: Grammar | None) -> tuple[list[dict[str, Any]], str]:
    """The messages to answer, and the text that the answer goes on from."""
    messages = as_messages([{"reasoning_content": given.get("reasoning"), **given} for given in body.messages])
    if (form := body.response_format) and form.json_schema and form.json_schema.description:
        messages = with_system(messages, form.json_schema.description)
    *earlier, last = messages
    can_continue = bool(earlier) and last["role"] == "assistant" and "tool_calls" not in last
    can_continue &= grammar is None and not body.tools
    if body.continue_final_message and not can_continue:
        raise bad_field("continue_final_message", "it needs a last assistant message, and no tools or constraint")
    continues = can_continue and body.continue_final_message is not False and not body.add_generation_prompt
    if body.add_generation_prompt is False and not continues:
        raise bad_field("add_generation_prompt", "false is supported only for continuing a last assistant message")
    if body.add_generation_prompt and body.continue_final_message:
        raise bad_field("add_generation_prompt", "it contradicts continue_final_message")
    return (earlier, last["content"]) if continues else (messages, "")


def _needs_outline(body: ChatBody, messages: Sequence[dict[str, Any]], grammar: Grammar | None) -> bool:
    if body.show_schema is not None or grammar is None or grammar.schema is None:
        return bool(body.show_schema)
    asked = "\n".join(message["content"] for message in messages if message["role"] in ("system", "user"))
    return not shows_schema(asked, grammar.schema)


def _tools(body: ChatBody) -> tuple[list[Tool], ToolChoice]:
    tools = [_tool(index, spec) for index, spec in enumerate(body.tools)]
    match body.tool_choice:
        case {"type": "allowed_tools", "allowed_tools": {"mode": "auto" | "required" as mode, "tools": list(allowed)}}:
            by_name = {tool.name: tool for tool in tools}
            return [_allowed_tool(entry, by_name) for entry in allowed], mode
    return tools, body.tool_choice


def _allowed_tool(entry: Any, tools: dict[str, Tool]) -> Tool:
    match entry:
        case {"function": {"name": str(name)}} if name in tools:
            return tools[name]
    raise bad_field("tool_choice", f"{entry!r:.80} names none of the tools")


def _tool(index: int, spec: dict[str, Any]) -> Tool:
    try:
        return Tool.of(spec)
    except (GrammarError, UsageError) as error:
        raise bad_field(f"tools.{index}", error) from None


def _thinking(body: ChatBody, can_think: bool) -> bool | int | None:
    if body.thinking_budget not in (None, UNSET):
        name, wish = "thinking_budget_tokens", body.thinking_budget or False
    elif body.reasoning_effort is not None:
        name, wish = "reasoning_effort", THINKING_BUDGETS[body.reasoning_effort]
    else:
        return None
    if wish and not can_think:
        raise bad_field(name, "this model's chat template has no place for reasoning")
    return wish


def _template_variables(body: ChatBody) -> dict[str, Any]:
    for name in body.chat_template_kwargs.keys() & _OWN_VARIABLES:
        raise bad_field(f"chat_template_kwargs.{name}", "the server sets this variable itself")
    effort = {} if body.reasoning_effort in (None, "none") else {"reasoning_effort": body.reasoning_effort}
    return effort | body.chat_template_kwargs
