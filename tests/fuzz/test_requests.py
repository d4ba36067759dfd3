"""Requests with odd values in odd places. The server may refuse one, but never fails on it."""

import copy

import pytest

from structgen.server.bodies import ChatBody, TextBody
from tests.server.support import CHAT, CITY, TEXT, WEATHER, ScriptedModel, serving

CALL = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
MESSAGES = [
    {"role": "system", "content": [{"type": "text", "text": "Be brief."}]},
    {"role": "user", "content": "Weather?", "name": "ann"},
    {"role": "assistant", "content": None, "reasoning": "Look it up.", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "Snow."},
]
NAMED = {"type": "function", "function": {"name": "weather"}}
FEATURES = [
    {"response_format": {"type": "json_schema", "json_schema": {"name": "c", "description": "d", "schema": CITY}}},
    {"json_schema": CITY, "stop": ["}", "a"]},
    {"grammar": 'root ::= "a" [0-9]* | <[7]>'},
    {"structured_outputs": {"choice": ["yes", "no"]}, "n": 2},
    {"guided_regex": "[a-z]*", "logit_bias": {"5": 2.0}},
    {"temperature": 0.5, "top_k": 5, "seed": 1, "logit_bias": [[5, False]], "mirostat": 1},
    {"stream": True, "stream_options": {"include_usage": True}},
]
CHAT_FEATURES = [
    {"tools": [WEATHER], "tool_choice": NAMED},
    {"tools": [WEATHER], "tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [NAMED]}}},
    {"logprobs": True, "top_logprobs": 2, "chat_template_kwargs": {"enable_thinking": True}},
    {"thinking_budget_tokens": 2},
]
ODD_VALUES = [
    *[None, True, False, 0, 1, -1, 2, 2**31, 2**64, 10**400, 0.5, -0.5, 1e-300, 1e300],
    *[
        "",
        " ",
        "a",
        "\0",
        "é🌕",
        "<|im_end|>",
        "<think>",
        "{{ 7 * 7 }}",
        "assistant",
        "string",
        "#",
        '{"a": "\\ud800"}',
    ],
    *[[], [[]], [None], [""], [0], [2**64], ["a", "a"], [{}], {}, {"": {}}, {"type": None}, {"$ref": "#"}],
]


@pytest.fixture(scope="module")
def server(model):
    with ScriptedModel(model.vocabulary) as scripted, serving(scripted, max_tokens=24) as address:
        yield address


def places(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        if isinstance(value, dict | list):
            yield from places(value)


def test_no_request_gets_a_server_error(server, fuzz):
    def check(chance):
        if chance.random() < 0.7:
            path, kind, body = CHAT, ChatBody, {"messages": MESSAGES[: chance.randint(1, 4)]}
            body |= chance.choice([{}, *CHAT_FEATURES])
        else:
            path, kind, body = TEXT, TextBody, {"prompt": chance.choice(["Hi", [[5], [6]]]), "logprobs": 1}
        body = copy.deepcopy(body | chance.choice(FEATURES) | chance.choice(FEATURES[-2:]))
        for _ in range(chance.randint(1, 2)):
            new_field = (body, chance.choice(list(kind.model_fields)))
            holder, key = new_field if chance.random() < 0.3 else chance.choice(list(places(body)))
            holder[key] = copy.deepcopy(chance.choice(ODD_VALUES))
        reply = server.send(path, body)
        assert reply.status in (200, 400), body
        assert not any(word in reply.text for word in ("server_error", "invalid_output", "NaN,", "Infinity,")), body

    fuzz(check, 150)
