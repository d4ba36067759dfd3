import asyncio
import json
import re

import pytest
from pydantic import BaseModel, field_validator

from structgen import ChatTemplate, Model, TokenError, UsageError
from structgen.chat.events import ArgumentsDelta, CallStarted, ReplyDone, TextDelta, ThinkingDelta
from structgen.tasks.generation import InvalidOutputError
from tests.chat.scripts import Script, call


def weather(city: str):
    """Get the weather in a city."""


def add(a: int, b: int):
    """Add two numbers."""


class Answer(BaseModel):
    text: str


THOUGHT = "".join(map(chr, range(0x4E00, 0x4F00)))
TOOLS = [weather, add]
TWO_CALLS = call("weather", city="Zürich") + call("weather", city="Oslo")


def say(model, reply, then=None, **options):
    return model.chat("Hi", hook=Script(model, reply, then=then), **options)


def joined(events, kind):
    return "".join(event.text for event in events if isinstance(event, kind))


@pytest.mark.parametrize(
    "choice", ["auto", "required", "weather", {"type": "function", "function": {"name": "weather"}}]
)
def test_parallel_calls_stream_under_every_choice(puppet, choice):
    *events, done = puppet.stream_chat("Hi", tools=TOOLS, tool_choice=choice, hook=Script(puppet, TWO_CALLS))
    calls = done.reply.tool_calls
    assert [(made.name, made.arguments) for made in calls] == [("weather", {"city": c}) for c in ("Zürich", "Oslo")]
    assert (done.reply.finish_reason, done.reply.content) == ("tool_calls", "")
    assert calls[0].id != calls[1].id
    starts = [event for event in events if isinstance(event, CallStarted)]
    assert starts == [CallStarted(index, made.id, "weather") for index, made in enumerate(calls)]
    for index, made in enumerate(calls):
        fragments = [event.text for event in events if isinstance(event, ArgumentsDelta) and event.index == index]
        assert len(fragments) > 2
        assert json.loads("".join(fragments)) == made.arguments


@pytest.mark.parametrize(
    ("reply", "options"),
    [
        ("Sunny.", {"tool_choice": "required"}),
        (call("add", a=1, b=2), {"tool_choice": "weather"}),
        (call("add", a=1, b=2), {"tool_choice": "none"}),
        (call("add", a="1", b=2), {}),
        ("Sunny.", {"output": Answer}),
    ],
)
def test_the_grammar_enforces_the_choice(puppet, reply, options):
    with pytest.raises((TokenError, ValueError)):
        say(puppet, reply, tools=TOOLS, **options)


def test_one_call_ends_the_reply_without_parallel_calls(puppet):
    assert len(say(puppet, TWO_CALLS, tools=TOOLS, parallel_tool_calls=False).tool_calls) == 1


def test_an_output_leaves_room_for_either_a_call_or_an_answer(puppet):
    called = say(puppet, TWO_CALLS, tools=TOOLS, output=Answer)
    answered = say(puppet, '{"text":"<tool_call>"}', tools=TOOLS, output=Answer)
    assert (len(called.tool_calls), called.value) == (2, None)
    assert (answered.tool_calls, answered.value, answered.finish_reason) == ([], Answer(text="<tool_call>"), "stop")


@pytest.mark.parametrize("output", [None, Answer])
def test_a_call_that_the_limit_cuts_is_never_returned(puppet, output):
    whole = say(puppet, TWO_CALLS, tools=TOOLS)
    expected = [made.arguments for made in whole.tool_calls]
    for limit in range(15, whole.usage.completion_tokens, 3):
        options = {"tools": TOOLS, "output": output, "max_tokens": limit, "hook": Script(puppet, TWO_CALLS)}
        try:
            *events, done = puppet.stream_chat("Hi", **options)
        except ValueError:  # the script cannot follow a steered answer
            continue
        assert done.reply.finish_reason == "length"
        assert [made.arguments for made in done.reply.tool_calls] in ([], expected[:1])
        assert "".join(made.arguments_json for made in whole.tool_calls).startswith(joined(events, ArgumentsDelta))


def test_a_cut_answer_is_valid_and_names_what_was_cut(puppet):
    reply = say(puppet, '<think>hm</think>{"text":"' + "long " * 30, output=Answer, max_tokens=60)
    assert (reply.finish_reason, reply.cut_fields) == ("length", (("text",),))
    assert reply.value.text.startswith("long")


def test_a_validator_is_asked_about_a_call(puppet):
    class Even(BaseModel):
        number: int

        @field_validator("number")
        @classmethod
        def is_even(cls, number):
            assert number % 2 == 0, "it is odd"
            return number

    with pytest.raises(InvalidOutputError, match=r"(?s)call of Even.*it is odd"):
        say(puppet, call("Even", number=3), tools=[Even])


@pytest.mark.parametrize("opened", [False, True])
def test_thinking_is_free_and_apart_and_the_answer_is_constrained(puppet, opened):
    reply = "<think>" * (not opened) + '\nNot {json}.\n</think>\n\n{"text":"ok"}'
    options = {"output": Answer, "template_variables": {"opened": opened}, "hook": Script(puppet, reply)}
    *events, done = puppet.stream_chat("Hi", **options)
    assert joined(events, ThinkingDelta) == done.reply.thinking == "Not {json}."
    assert joined(events, TextDelta) == done.reply.content == '{"text":"ok"}'
    assert b"".join(token.piece for token in done.reply.logprobs) == b'{"text":"ok"}'
    assert (done.reply.value, done.reply.thinking_cut) == (Answer(text="ok"), False)


@pytest.mark.parametrize(("options", "most"), [({"thinking": 20}, 22), ({"max_tokens": 200}, 102)])
def test_thinking_is_closed_at_its_budget(puppet, options, most):
    reply = say(puppet, "<think>" + THOUGHT, then=call("add", a=1, b=2), tools=TOOLS, **options)
    assert reply.thinking_cut
    assert THOUGHT.startswith(reply.thinking)
    assert most - 12 <= len(reply.thinking.encode()) <= most
    assert (reply.finish_reason, reply.tool_calls[0].arguments) == ("tool_calls", {"a": 1, "b": 2})


def test_thinking_can_be_switched_off_where_the_template_opens_it(puppet):
    reply = say(puppet, "Yes", thinking=False, template_variables={"opened": True})
    assert (reply.thinking, reply.content) == ("", "Yes")


def test_a_stop_text_ends_content_but_neither_thinking_nor_a_call(puppet):
    reply = say(puppet, "<think>a;b</think>c;d", stop=";")
    assert (reply.thinking, reply.content) == ("a;b", "c")
    assert say(puppet, call("weather", city="a;b"), tools=TOOLS, stop=";").tool_calls[0].arguments == {"city": "a;b"}


def test_an_answer_keeps_whitespace_that_its_grammar_has(puppet):
    assert say(puppet, "<think>a</think>  b", output=re.compile(" +b")).value == "  b"


def test_a_prefill_is_continued(puppet):
    assert say(puppet, " cat", prefill="the").content == " cat"


def test_samples_stream_side_by_side_in_asyncio(puppet):
    options = {"tools": [add], "tool_choice": "add", "parallel_tool_calls": False, "thinking": False, "seed": 1}

    async def follow():
        return [event async for event in puppet.astream_chat("Hi", n=3, **options)], await puppet.achat("Hi", **options)

    events, single = asyncio.run(follow())
    replies = {event.sample: event.reply for event in events if isinstance(event, ReplyDone)}
    assert len({reply.tool_calls[0].arguments_json for reply in replies.values()}) == 3
    for sample, reply in replies.items():
        own = [event for event in events if event.sample == sample]
        assert joined(own, ArgumentsDelta) == reply.tool_calls[0].arguments_json
    assert single.usage.prompt_tokens == replies[0].usage.prompt_tokens


def test_closing_a_stream_cancels_it(puppet):
    with puppet.stream_chat("Hi", hook=Script(puppet, "word " * 1000)) as stream:
        next(stream)
    assert stream.jobs[0].done
    assert list(stream) == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tool_choice": "required"}, "no tool is given"),
        ({"tools": TOOLS, "tool_choice": "news"}, "the tools are weather, add"),
        ({"tools": TOOLS, "prefill": "a"}, "free text"),
        ({"thinking": True}, "no thinking markers"),
        ({"thinking": -1}, "number of tokens"),
        ({"max_token": 3}, "did you mean max_tokens"),
    ],
)
def test_a_bad_request_is_refused_before_it_starts(untrained, options, cause):
    with pytest.raises(UsageError, match=cause):
        untrained.stream_chat("Hi", **options)


def test_a_users_template_ends_at_its_stop_text(puppet_path):
    source = "{% for m in messages %}{{ m.role }}: {{ m.content }} <sep> {% endfor %}assistant:"
    with Model(puppet_path, threads=1, chat_template=ChatTemplate(source)) as model:
        assert say(model, " Hello<sep> user: more").content == "Hello"
        assert say(model, " Hello<sep> user: more", tools=TOOLS).content == "Hello"
