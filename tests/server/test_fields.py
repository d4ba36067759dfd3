"""What each field does, and what is refused."""

import json
import re

import jsonschema
import pytest

from tests.server.support import CHAT, CITY, HELLO, TEXT, WEATHER

OSLO, ROME = '{"city": "Oslo", "rank": 1}', '{"city": "Rome", "rank": 2}'


def only(mode, name):
    allowed = [{"type": "function", "function": {"name": name}}]
    return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": allowed}}


def call(arguments):
    return f'<tool_call>\n{{"name": "weather", "arguments": {arguments}}}\n</tool_call>'


@pytest.mark.parametrize(
    "fields",
    [
        {"response_format": {"type": "json_schema", "json_schema": {"name": "c", "schema": CITY, "strict": None}}},
        {"response_format": {"type": "json_schema", "schema": CITY}},
        {"response_format": {"type": "json_object", "schema": CITY}},
        {"response_format": {"type": "json_object"}, "json_schema": CITY},
        {"json_schema": CITY, "grammar": "", "response_format": {"type": "text"}},
        {"guided_json": CITY},
        {"guided_json": json.dumps(CITY)},
        {"structured_outputs": {"json": CITY, "regex": None}},
    ],
)
def test_every_way_to_give_a_schema(stage, actor, fields):
    actor.script = '{"city": "Oslo", "rank": 0, "more": 1}'
    jsonschema.validate(json.loads(stage.chat(**fields).content), CITY)


@pytest.mark.parametrize("path", [CHAT, TEXT])
@pytest.mark.parametrize(
    "fields",
    [
        {"grammar": 'root ::= "yes" | "no"'},
        {"grammar": '%llguidance {}\nstart: "yes" | "no"'},
        {"guided_regex": "yes|no"},
        {"guided_choice": ["yes", "no"]},
        {"guided_grammar": '# a comment\nroot ::= "yes" | "no"'},
        {"structured_outputs": {"regex": "yes|no"}},
        {"structured_outputs": {"choice": ["yes", "no"]}},
        {"structured_outputs": {"grammar": 'start: "yes" | "no" // not ::= GBNF'}},
    ],
)
def test_every_way_to_give_a_grammar(stage, path, fields):
    [choice] = stage.send(path, fields | ({"messages": HELLO} if path == CHAT else {"prompt": "Hi"})).data["choices"]
    assert (choice["message"]["content"] if path == CHAT else choice["text"]) in ("yes", "no")


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"temprature": 1}, "temprature"),
        ({"audio": {"voice": "alloy"}}, "audio"),
        ({"store": True}, "store"),
        ({"dry_multiplier": 0.8, "dry_base": 1.75}, "dry_multiplier"),
        ({"stop_token_ids": [500]}, "stop_token_ids"),
        ({"top_k": 2.5}, "top_k"),
        ({"tools": [WEATHER], "tool_choice": only("required", "other")}, "tool_choice"),
        ({"modalities": ["text", "audio"]}, "modalities"),
        ({"functions": [WEATHER["function"]]}, "functions"),
        ({"temperature": "hot"}, "temperature"),
        ({"temperature": -1}, "temperature"),
        ({"top_p": 2}, "top_p"),
        ({"n": 0}, "n"),
        ({"n": 10**9}, "n"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"max_tokens": 1, "json_schema": CITY}, "max_tokens"),
        ({"n_predict": 0}, "n_predict"),
        ({"n": 1, "n_cmpl": 2}, "n_cmpl"),
        ({"stop": [""]}, "stop.0"),
        ({"stop": ["x"] * 100}, "stop"),
        ({"logit_bias": {"word": 1}}, "logit_bias"),
        ({"logit_bias": {"99999999": 1}}, "logit_bias"),
        ({"logit_bias": [[1.5, 1]]}, "logit_bias"),
        ({"top_logprobs": 2}, "top_logprobs"),
        ({"stream_options": {"include_obfuscation": True}}, "stream_options.include_obfuscation"),
        ({"messages": None}, "messages"),
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "robot", "content": "x"}]}, "messages"),
        (
            {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "a.png"}}]}]},
            "messages",
        ),
        ({"response_format": {"type": "xml"}}, "response_format.type"),
        ({"response_format": {"type": "json_schema"}}, "response_format.json_schema"),
        (
            {"response_format": {"type": "json_schema", "json_schema": {"name": "x"}}},
            "response_format.json_schema.schema",
        ),
        ({"response_format": {"type": "text", "schema": CITY}}, "response_format"),
        ({"json_schema": {"type": "strng"}}, "json_schema"),
        ({"json_schema": False}, "json_schema"),
        ({"json_schema": CITY, "grammar": 'root ::= "a"'}, "grammar"),
        ({"response_format": {"type": "json_object"}, "guided_regex": "a"}, "guided_regex"),
        ({"grammar": 'root ::= "a'}, "grammar"),
        ({"guided_regex": "(a)\\1"}, "guided_regex"),
        ({"guided_choice": []}, "guided_choice"),
        ({"guided_json": '{"const": "\\ud800", "type": "null"}'}, "guided_json"),
        ({"structured_outputs": {"whitespace_pattern": " "}}, "structured_outputs.whitespace_pattern"),
        ({"tools": [{"type": "web_search"}]}, "tools.0"),
        ({"tools": [WEATHER, {"function": {"name": "f", "parameters": {"type": "objct"}}}]}, "tools.1"),
        ({"tools": [WEATHER], "tool_choice": {"type": "function", "function": {"name": "other"}}}, "tool_choice"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"chat_template_kwargs": {"messages": []}}, "chat_template_kwargs.messages"),
        ({"continue_final_message": True}, "continue_final_message"),
        ({"add_generation_prompt": False}, "add_generation_prompt"),
    ],
)
def test_a_field_that_cannot_be_honoured_is_named(stage, fields, param):
    reply = stage.chat(**fields, stream=True)
    assert (reply.status, reply.error["param"], reply.error["type"]) == (400, param, "invalid_request_error")
    assert param in reply.error["message"]


@pytest.mark.parametrize(
    "fields", [{"prompt": ""}, {"prompt": []}, {"prompt": [-1]}, {"echo": True, "logprobs": 0}, {"suffix": "x"}]
)
def test_so_is_one_of_a_text_completion(stage, fields):
    reply = stage.send(TEXT, {"prompt": "Hi"} | fields)
    assert (reply.status, reply.error["param"]) == (400, next(iter(fields)))


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b'{"a": NaN}', b"\xff\xfe{\x00}\x00", b"[" * 100_000, b'{"prompt": "\\ud800"}']
)
def test_a_body_that_is_no_json_object_is_refused(stage, body):
    reply = stage.send(TEXT, body)
    assert (reply.status, reply.error["message"][:8]) == (400, "the body")


def test_labels_nulls_and_features_that_are_switched_off_are_taken(stage):
    fields = {"model": "../x.gguf", "user": "u", "store": False, "n_predict": -1, "seed": -1, "top_k": -1, "stop": None}
    assert stage.chat(**fields, audio=None, temperature=0).content == "Hi there."
    assert stage.send(CHAT, "\ufeff".encode() + json.dumps({"messages": HELLO}).encode()).content == "Hi there."


LLAMA_SERVER_DEFAULTS = {
    "n_predict": -1,
    "n_keep": 0,
    "n_probs": 0,
    "n_cmpl": 1,
    "min_keep": 0,
    "top_n_sigma": -1.0,
    "mirostat": 0,
    "dry_multiplier": 0.0,
    "dry_base": 1.75,
    "dry_allowed_length": 2,
    "dry_sequence_breakers": ["\n", ":"],
    "xtc_probability": 0.0,
    "xtc_threshold": 0.1,
    "dynatemp_range": 0.0,
    "dynatemp_exponent": 1.0,
    "reasoning_budget_tokens": -1,
    "reasoning_format": "auto",
    "id_slot": -1,
    "grammar_lazy": False,
    "stop": "",
}
VLLM_DEFAULTS = {
    "echo": False,
    "add_special_tokens": False,
    "skip_special_tokens": True,
    "spaces_between_special_tokens": True,
    "priority": 0,
    "min_tokens": 0,
    "stop_token_ids": [2],
    "include_reasoning": True,
    "top_k": 20.0,
    "stream_options": {"include_usage": True, "continuous_usage_stats": False},
}


@pytest.mark.parametrize("fields", [LLAMA_SERVER_DEFAULTS, VLLM_DEFAULTS])
def test_a_client_may_spell_out_its_servers_defaults(stage, fields):
    assert stage.chat(**fields).content == "Hi there."


def test_the_least_of_several_token_limits_holds(stage):
    assert stage.chat(max_tokens=2, max_completion_tokens=9, n_predict=-1).data["usage"]["completion_tokens"] == 2


def test_end_tokens_can_be_ignored(stage):
    assert stage.chat(ignore_eos=True, max_tokens=9).data["usage"]["completion_tokens"] == 9


def test_the_choice_of_tools_can_be_narrowed(stage, actor):
    actor.script = call(OSLO)
    tools = [WEATHER, {"type": "function", "function": {"name": "wait"}}]
    message = stage.chat(tools=tools, tool_choice=only("required", "wait")).data["choices"][0]["message"]
    assert [made["function"]["name"] for made in message["tool_calls"]] == ["wait"]


def test_a_token_is_banned_in_either_spelling(stage, actor):
    first = actor.vocabulary.spell(b"Hi there.")[0]
    for bias in ({str(first): -100}, [[first, False]]):
        assert not stage.chat(logit_bias=bias, max_tokens=2).content.startswith("Hi")


def test_the_schema_is_shown_unless_the_prompt_has_it(stage, actor):
    actor.script = OSLO
    schema = CITY | {"description": "A town in Québec"}

    def shown(prompt, **fields):
        assert stage.chat([{"role": "user", "content": prompt}], json_schema=schema, **fields).content == OSLO
        return "Reply with JSON" in actor.seen

    assert shown("Which city has which rank?")
    assert shown(json.dumps(CITY))
    assert shown(json.dumps(schema), show_schema=True)
    assert not shown("Hello", show_schema=False)
    assert not any(map(shown, [json.dumps(schema), json.dumps(schema, indent=2, ensure_ascii=False), repr(schema)]))


def test_a_last_assistant_message_is_continued(stage, actor):
    actor.script = "<think>\n\n</think>\n\nOnce upon a time."
    started = [*HELLO, {"role": "assistant", "content": "Once upon"}]
    assert stage.chat(started).content == " a time."
    actor.script = "Again."
    assert stage.chat(started, continue_final_message=False).content == "Again."


def test_a_raw_prompt_stays_text_unless_it_asks_otherwise(stage):
    def tokens(**fields):
        return stage.send(TEXT, {"prompt": "<|im_end|>", "max_tokens": 1, **fields}).data["usage"]["prompt_tokens"]

    assert tokens() > tokens(parse_special=True) == 1


def test_reasoning_is_apart_from_the_constrained_content(stage, actor):
    actor.script = f"<think>\nIt is cold.\n</think>\n\n{OSLO}"
    message = stage.chat(json_schema=CITY).data["choices"][0]["message"]
    assert (message["reasoning_content"], message["content"]) == ("It is cold.", OSLO)
    deltas = [event["choices"][0]["delta"] for event in stage.chat(json_schema=CITY, stream=True).events]
    for key in ("role", "reasoning_content", "reasoning", "content"):
        assert "".join(delta.get(key, "") for delta in deltas) == message[key]


def test_reasoning_can_be_withheld_and_sent_back(stage, actor):
    actor.script = "<think>\nIt is cold.\n</think>\n\nSnow."
    for stream in (False, True):
        text = stage.chat(include_reasoning=False, stream=stream).text
        assert ("Snow" in text, "cold" in text) == (True, False)
    stage.chat([*HELLO, {"role": "assistant", "content": "Hi", "reasoning": "A greeting."}, *HELLO])
    assert "A greeting." in actor.seen


def test_reasoning_can_be_bounded_or_switched_off(stage, actor):
    actor.script = "<think>\n" + "Let me see. " * 20
    [choice] = stage.chat(guided_regex="yes|no", thinking_budget_tokens=5).data["choices"]
    assert choice["reasoning_cut"] is True
    assert choice["message"]["content"] in ("yes", "no")
    for off in ({"reasoning_effort": "none"}, {"chat_template_kwargs": {"enable_thinking": False}}):
        assert "reasoning_content" not in stage.chat(guided_regex="yes|no", **off).data["choices"][0]["message"]


def test_a_model_that_cannot_reason_says_so(server):
    assert server.chat(reasoning_effort="high").error["param"] == "reasoning_effort"


def test_parallel_calls_stream_as_the_client_expects(stage, actor):
    actor.script = f"{call(OSLO)}\n{call(ROME)}"
    tool = {"type": "function", "function": WEATHER["function"] | {"strict": True}}
    with stage.client() as client, client.chat.completions.stream(model="any", messages=HELLO, tools=[tool]) as stream:
        [choice] = stream.get_final_completion().choices
    calls = choice.message.tool_calls
    assert [(c.function.name, c.function.parsed_arguments["city"]) for c in calls] == [
        ("weather", "Oslo"),
        ("weather", "Rome"),
    ]
    assert (choice.finish_reason, choice.message.role, len({c.id for c in calls})) == ("tool_calls", "assistant", 2)


def test_a_cut_call_is_not_delivered(stage, actor):
    actor.script = call(OSLO)
    [choice] = stage.chat(tools=[WEATHER], max_tokens=20).data["choices"]
    assert (choice["finish_reason"], choice["message"].get("tool_calls")) == ("length", None)


def test_streamed_samples_each_start_and_end_once(stage, actor):
    actor.script = "日本\u2028🌕"
    reply = stage.chat(n=3, stream=True, stream_options={"include_usage": True})
    *events, last = reply.events
    assert re.match("text/event-stream", reply.headers["content-type"])
    assert (last["choices"], len({event["id"] for event in reply.events})) == ([], 1)
    for index in range(3):
        own = [choice for event in events for choice in event["choices"] if choice["index"] == index]
        assert "".join(choice["delta"].get("content", "") for choice in own) == actor.script
        assert [choice["finish_reason"] for choice in own] == [None] * (len(own) - 1) + ["stop"]
