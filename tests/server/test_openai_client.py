"""The openai package, over HTTP, on the real model."""

import json
import math
from typing import Literal

import jsonschema
import openai
import pytest
from pydantic import BaseModel, Field

from tests.server.support import CITY, WEATHER

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # the client says so of text completions

FRANCE = [{"role": "user", "content": "What is the capital of France?"}]
COUNT = [{"role": "user", "content": "Count from 1 to 30, with commas."}]
CITY_FORMAT = {"type": "json_schema", "json_schema": {"name": "city", "schema": CITY}}


class Capital(BaseModel):
    city: str = Field(max_length=20)
    continent: Literal["Europe", "Asia"]


def create(client, messages=FRANCE, **fields):
    return client.chat.completions.create(model="any", messages=messages, **fields)


def test_a_reply_is_the_librarys_and_fits_the_clients_own_types(client, model):
    reply = create(client, max_tokens=20, extra_body={"cache_prompt": False})
    own = model.chat(FRANCE, max_tokens=20, reuse_prompt=False)
    type(reply).model_validate(reply.to_dict())
    assert reply.choices[0].message.content == own.content
    assert "Paris" in own.content
    assert (reply.model, reply.usage.total_tokens) == (model.name, own.usage.total_tokens)


def test_models_are_listed(client, model):
    assert [card.id for card in client.models.list()] == [model.name]
    assert client.models.retrieve("owner/name").id == model.name


def test_parse_gives_the_type(client):
    reply = client.chat.completions.parse(model="any", messages=FRANCE, response_format=Capital)
    assert reply.choices[0].message.parsed.city == "Paris"


def test_a_streamed_type_comes_with_usage(client):
    options = {"response_format": Capital, "stream_options": {"include_usage": True}}
    with client.chat.completions.stream(model="any", messages=FRANCE, **options) as stream:
        deltas = [event.delta for event in stream if event.type == "content.delta"]
        reply = stream.get_final_completion()
    assert len(deltas) > 1
    assert reply.choices[0].message.parsed == Capital.model_validate_json("".join(deltas))
    assert reply.usage.completion_tokens > 5


def test_json_mode_gives_an_object(client):
    reply = create(client, response_format={"type": "json_object"}, max_tokens=24)
    assert isinstance(json.loads(reply.choices[0].message.content), dict)


def test_a_cut_answer_is_valid_and_says_what_the_limit_decided(client):
    schema = {"type": "object", "properties": {"story": {"type": "string"}, "words": {"type": "integer"}}}
    form = {"type": "json_schema", "json_schema": {"name": "tale", "schema": schema | {"required": ["story", "words"]}}}
    [choice] = create(
        client, [{"role": "user", "content": "Tell a story."}], response_format=form, max_tokens=11
    ).choices
    assert json.loads(choice.message.content).keys() == {"story", "words"}
    assert (choice.finish_reason, choice.cut_fields) == ("length", [["story"], ["words"]])


def test_samples_differ_and_count_their_prompt_once(client):
    ask = [{"role": "user", "content": "Name any city."}]
    several = create(client, ask, n=4, seed=3, response_format=CITY_FORMAT)
    texts = [choice.message.content for choice in several.choices]
    for text in texts:
        jsonschema.validate(json.loads(text), CITY)
    assert [choice.index for choice in several.choices] == [0, 1, 2, 3]
    assert len(set(texts)) > 1
    one = create(client, ask, response_format=CITY_FORMAT)
    assert one.usage.prompt_tokens == several.usage.prompt_tokens
    assert one.usage.prompt_tokens_details.cached_tokens >= one.usage.prompt_tokens - 1


def test_a_seed_repeats_and_another_does_not(client):
    ask = [{"role": "user", "content": "Say something odd."}]
    first, again, other = (create(client, ask, seed=seed, max_tokens=8).choices[0].message for seed in (1, 1, 2))
    assert first.content == again.content != other.content


def test_a_stop_text_never_reaches_the_stream(client):
    chunks = list(create(client, stop="Paris", stream=True, max_tokens=20))
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "The capital of France is "
    assert [chunk.choices[0].finish_reason for chunk in chunks if chunk.choices[0].finish_reason] == ["stop"]


@pytest.mark.parametrize("stream", [False, True])
def test_logprobs_cover_the_content_and_name_forced_tokens(client, stream):
    reply = create(client, response_format=CITY_FORMAT, logprobs=True, top_logprobs=3, stream=stream)
    choices = [chunk.choices[0] for chunk in reply] if stream else reply.choices
    tokens = [token for choice in choices if choice.logprobs for token in choice.logprobs.content]
    text = "".join((choice.delta if stream else choice.message).content or "" for choice in choices)
    assert bytes(byte for token in tokens for byte in token.bytes).decode() == text
    assert {token.logprob for token in tokens if token.origin == "forced"} == {0.0}
    for token in tokens:
        if token.origin != "forced":
            assert token.top_logprobs[0].token == token.token
            assert sum(math.exp(other.logprob) for other in token.top_logprobs) < 1.0001


def test_a_tool_is_called_and_its_result_is_read(client):
    ask = [{"role": "user", "content": "What is the weather in Oslo?"}]
    [choice] = create(client, ask, tools=[WEATHER], tool_choice="required", parallel_tool_calls=False).choices
    [call] = choice.message.tool_calls
    assert (choice.finish_reason, choice.message.content, call.function.name) == ("tool_calls", None, "weather")
    assert json.loads(call.function.arguments)["city"] == "Oslo"
    result = {"role": "tool", "tool_call_id": call.id, "content": "Snow."}
    [choice] = create(client, [*ask, choice.message, result], tools=[WEATHER], tool_choice="none", max_tokens=8).choices
    assert choice.message.content
    assert not choice.message.tool_calls


def test_text_completions_take_several_prompts_in_either_form(client, model):
    prompts = ["The capital of France is", "The capital of Japan is"]
    for given in (prompts, [model.vocabulary.encode(prompt) for prompt in prompts]):
        fields = {"prompt": given, "n": 2, "temperature": 0, "extra_body": {"guided_choice": [" Paris", " Tokyo"]}}
        reply = client.completions.create(model="any", echo=True, **fields)
        assert [choice.text for choice in reply.choices] == [prompts[0] + " Paris"] * 2 + [prompts[1] + " Tokyo"] * 2
        assert reply.usage.prompt_tokens == 10


def test_streamed_text_has_offsets_into_the_whole(client):
    prompt, options = "Café, café, café,", {"include_usage": True}
    fields = {"prompt": prompt, "max_tokens": 6, "logprobs": 2, "stream_options": options}
    *chunks, last = client.completions.create(model="any", stream=True, **fields)
    choices = [chunk.choices[0] for chunk in chunks]
    whole = prompt + "".join(choice.text for choice in choices)
    placed = [pair for c in choices for pair in zip(c.logprobs.text_offset, c.logprobs.tokens, strict=True)]
    assert len(placed) == last.usage.completion_tokens == 6
    assert all(whole.startswith(token, offset) for offset, token in placed)
    assert choices[-1].finish_reason == "length"


def test_a_prompt_that_does_not_fit_is_refused_with_both_counts(client, model):
    with pytest.raises(openai.BadRequestError, match=f"{model.context_size:,}") as refusal:
        create(client, [{"role": "user", "content": "word " * model.context_size}], stream=True)
    assert (refusal.value.code, refusal.value.param) == ("context_length_exceeded", "messages")
