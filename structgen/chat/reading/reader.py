"""Takes a reply apart as it is written: thinking, content, and calls with their arguments as JSON."""

import json
import re
import secrets
from contextlib import suppress

from structgen.chat.events import ArgumentsDelta, CallStarted, ChatEvent, TextDelta, ThinkingDelta, ToolCall
from structgen.chat.formats import patterns
from structgen.chat.formats.calls import Pairs
from structgen.chat.grammar.reply import ReplyShape, Thinking
from structgen.chat.reading.literals import as_json, read_literal, read_raw_string
from structgen.chat.reading.scanning import Emit, Scanner, UnfinishedError, Waiting
from structgen.chat.signatures import Signature

_BLANK = f"[{patterns.WHITESPACE}]"
_NEVER = "(?!)"


class ReplyReader:
    """The text must follow the shape's grammar, but may stop anywhere. How it is cut into parts makes no difference."""

    def __init__(self, shape: ReplyShape, *, drops_repeats: bool = False) -> None:
        self._shape, self._layout, self._drops_repeats = shape, shape.speech.calls, drops_repeats
        self._tools = {tool.name: tool for tool in shape.tools}
        self._scanner = Scanner()
        self._events: list[ChatEvent] = []
        self._takes_calls = True
        self.calls: list[ToolCall] = []
        self.is_thinking = False
        self.is_answering = False
        self.is_calling = False
        """Whether the text so far ends inside a call."""
        self._steps = self._reply()

    def feed(self, text: str, *, last: bool = False) -> list[ChatEvent]:
        self._scanner.feed(text)
        self._scanner.ended = last
        with suppress(UnfinishedError):
            next(self._steps, None)
        events, self._events = self._events, []
        return events

    def refuse_further_calls(self) -> None:
        """From here on a limit writes the text. A call that is open stays unfinished."""
        self._takes_calls = False

    def _reply(self) -> Waiting[None]:
        shape, scanner, turn = self._shape, self._scanner, self._shape.speech.turn
        if shape.thinking is Thinking.OPEN or (
            shape.thinking is Thinking.MAY_OPEN and (yield from scanner.choose(_spaced(turn.thinking_start)))
        ):
            yield from self._thinking()
        if (yield from self._is_answer()):
            self.is_answering = True
            if shape.has_gap:
                yield from scanner.until(f"(?=[^{patterns.WHITESPACE}])", _ignore)
            enders = "|".join(map(re.escape, shape.text_enders))
            ending = f"{_BLANK}{{0,8}}(?={enders})" if enders else _NEVER
            yield from scanner.until(ending, lambda text: self._events.append(TextDelta(text)))
        if shape.tools:
            yield from self._calls()

    def _thinking(self) -> Waiting[None]:
        scanner, end = self._scanner, self._shape.speech.turn.thinking_end
        self.is_thinking = True
        yield from scanner.until(r"(?=\S)", _ignore)
        ending = rf"\s{{0,8}}(?={re.escape(patterns.lead(end))})"
        yield from scanner.through(ending, lambda text: self._events.append(ThinkingDelta(text)))
        self.is_thinking = False
        yield from scanner.expect(patterns.expression(end))

    def _is_answer(self) -> Waiting[bool]:
        shape, scanner, start = self._shape, self._scanner, self._shape.speech.turn.answer_start
        if shape.must_call or start:
            return not shape.must_call and (yield from scanner.choose(_spaced(start))) is not None
        if not shape.tools:
            return True
        if shape.output is None:
            leads = "|".join(re.escape(lead.lstrip()) for lead in shape.speech.call_lead)
            return (yield from scanner.choose(f"(?={_BLANK}*(?:{leads}))")) is None
        # A typed answer may start like a call, but hardly go on with a tool's name.
        found = yield from scanner.choose(*[f"(?={head})" for head in self._heads(self._layout.opening)])
        return found is None or found[1]["name"] not in self._tools

    def _heads(self, before: str) -> list[str]:
        return [_spaced(before + head) for head in self._layout.heads]

    def _calls(self) -> Waiting[None]:
        heads = self._heads(self._layout.opening)
        while (found := (yield from self._scanner.choose(*heads))) and found[1]["name"] in self._tools:
            yield from self._call(self._tools[found[1]["name"]])
            heads = self._heads(self._layout.separator)

    def _call(self, tool: Signature) -> Waiting[None]:
        index, call_id, written = len(self.calls), f"call_{secrets.token_hex(12)}", list[str]()
        unsent: list[ChatEvent] = [CallStarted(index, call_id, tool.name)]
        alike = [call.arguments_json for call in self.calls if call.name == tool.name and self._drops_repeats]

        def emit(text: str) -> None:
            """While the call could turn out to repeat an earlier one, nothing is sent."""
            written.append(text)
            if text:
                unsent.append(ArgumentsDelta(index, text))
            alike[:] = [rest.removeprefix(text) for rest in alike if rest.startswith(text)]
            if self._takes_calls and not alike:
                self._events += unsent
                unsent.clear()

        self.is_calling = True
        emit("")
        if self._layout.pairs is None:
            yield from read_literal(self._scanner, emit)
            yield from self._scanner.expect(*map(_spaced, self._layout.tails))
        else:
            yield from self._pairs(tool, self._layout.pairs, emit)
        self.is_calling = False
        if self._takes_calls and not alike:
            arguments = "".join(written)
            self.calls.append(ToolCall(call_id, tool.name, json.loads(arguments), arguments))

    def _pairs(self, tool: Signature, pairs: Pairs, emit: Emit) -> Waiting[None]:
        forms = [*pairs.raw, (pairs.before, pairs.after)]
        emit("{")
        separator, comma = "", ""
        while True:
            openers = [_spaced(separator + before) for before, _ in forms]
            chosen, match = yield from self._scanner.expect(_spaced(self._layout.tail), *openers)
            if chosen == 0:
                emit("}")
                return
            emit(f"{comma}{json.dumps(match['key'], ensure_ascii=False)}: ")
            yield from self._value(tool, match["key"], pairs, *forms[chosen - 1], emit)
            separator, comma = pairs.separator, ", "

    def _value(self, tool: Signature, key: str, pairs: Pairs, before: str, closer: str, emit: Emit) -> Waiting[None]:
        """Where nothing in the text tells 7 from "7", the schema does."""
        scanner, others = self._scanner, None
        may_be_string = (before, closer) in pairs.raw
        if may_be_string and before == pairs.before:
            may_be_string, others = self._shape.speech.arguments(tool).alternatives(key)
        if not may_be_string:
            yield from read_literal(scanner, emit)
            yield from scanner.expect(re.escape(closer))
        elif others is None:
            yield from read_raw_string(scanner, closer, emit)
        else:
            parts: list[str] = []
            yield from scanner.through(re.escape(closer), parts.append)
            raw = "".join(parts)
            emit(as_json(raw) if others.matches(raw) else json.dumps(raw, ensure_ascii=False))


def _spaced(pattern: str) -> str:
    return patterns.expression(f"~{pattern.lstrip('~ ')}") if pattern else ""


def _ignore(_text: str) -> None:
    pass
