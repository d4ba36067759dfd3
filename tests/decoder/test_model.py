"""Generation on a real model."""

import asyncio
import dataclasses
import gc
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import llama_cpp
import numpy as np
import pytest
from pydantic import BaseModel, Field, field_validator

from structgen.chat.templates import ChatTemplate
from structgen.errors import GrammarError, ModelError, UsageError
from structgen.grammar import Grammar
from structgen.runtime import ContextOverflowError, DecodeCancelledError, DecodeTimeoutError
from structgen.tasks.generation import GeneratingModel, InvalidOutputError, SavedState

TEXT = "Ada Lovelace is 36 years old."


class Person(BaseModel):
    name: str
    age: int = Field(description="In whole years")


@pytest.fixture(scope="module")
def small(model_path):
    template = "{% for m in messages %}human: {{ m.content }} <sep> {% endfor %}assistant:"
    with GeneratingModel(
        model_path, threads=1, context_size=100, chat_template=ChatTemplate(template, "<sep>")
    ) as model:
        yield model


def test_a_typed_answer_with_its_fields(model):
    result = model.generate(TEXT, Person)
    assert (result.value, result.finish_reason) == (Person(name="Ada Lovelace", age=36), "stop")
    age = result.fields["age",]
    assert result.text[age.start : age.end] == "36" and 0.3 < age.probability <= 1 and not age.cut
    assert result.usage.passes < result.usage.completion_tokens


def test_logits_agree_with_llama_cpp_pythons_own(model, model_path):
    tokens = model.vocabulary.encode("The capital of France is Paris, on the Seine.")
    # Both must use one attention kernel: two differ by up to 0.25 here, depending on the processor.
    settings = {"n_ctx": 64, "n_threads": 1, "n_threads_batch": 1, "flash_attn": True}
    llama = llama_cpp.Llama(str(model_path), **settings, logits_all=True, verbose=False)
    llama.eval(tokens)
    expected = [row[token] - np.logaddexp.reduce(row) for row, token in zip(llama.scores, tokens[1:], strict=False)]
    assert model.scheduler.score(tokens[:1], [tokens[1:]])[0] == pytest.approx(expected, abs=0.25)
    with GeneratingModel(llama, threads=1, context_size=64) as borrowing:
        assert borrowing.generate(tokens, max_tokens=1).tokens
        llama.close()
        with pytest.raises(ModelError):
            borrowing.generate(tokens, max_tokens=1)


def test_a_stream_adds_up_to_the_result(model):
    with model.stream(TEXT, Person) as stream:
        events = list(stream)
    assert "".join(event.text for event in events) == stream.result.text
    assert events[-1].partial == stream.result.value.model_dump()
    assert {"name": "Ada Lovelace"} in [event.partial for event in events]


def test_partial_values_leave_out_what_the_limit_wrote(model):
    stream = model.stream(TEXT, Person, max_tokens=9)
    assert all("age" not in (event.partial or {}) for event in stream)
    assert stream.result.finish_reason == "length" and ("age",) in stream.result.cut_fields


def test_closing_or_dropping_a_stream_cancels_it(model):
    endless = re.compile("(a|b ){900}")
    stream = model.stream("Go on.", endless)
    next(stream)
    stream.close()
    with pytest.raises(DecodeCancelledError):
        stream.result  # noqa: B018
    job = model.stream("Go on.", endless).job
    assert job.done
    with pytest.raises(DecodeTimeoutError):
        model.generate("Go on.", endless, timeout=0.01)


def test_threads_and_asyncio_get_their_own_answers(model):
    outputs = [Literal[f"{n}a", f"{n}b"] for n in range(4)]

    async def main():
        events = [event.text async for event in model.astream("Pick.", outputs[0])]
        assert json.loads("".join(events))[0] == "0"
        return await asyncio.gather(*(model.agenerate("Pick.", output) for output in outputs))

    with ThreadPoolExecutor(4) as pool:
        for results in (pool.map(lambda output: model.generate("Pick.", output), outputs), asyncio.run(main())):
            assert [result.value[0] for result in results] == list("0123")


def test_samples_come_from_one_prefill_and_follow_the_seed(model):
    word = re.compile("[A-Z][a-z]{2,6}")
    first, again = (model.sample("Name any animal, please.", word, n=4, seed=3) for _ in range(2))
    assert [result.text for result in first] == [result.text for result in again]
    assert len({result.text for result in first}) > 1
    assert all(result.usage.cached_tokens == result.usage.prompt_tokens - 1 for result in first[1:])


def test_prompts_that_share_a_pass_get_the_logits_that_they_get_alone(model):
    prompts = [
        f"These sentences all open in one way, and then we count {start}" for start in ("1, 2,", "a, b,", "I, II,")
    ]
    together = model.generate_all(prompts, raw=True, max_tokens=1)
    assert sum(result.usage.cached_tokens for result in together) > 20
    for prompt, result in zip(prompts, together, strict=True):
        [alone] = model.generate(prompt, raw=True, max_tokens=1, repeatable=True).tokens
        assert (result.tokens[0].id, result.tokens[0].logprob) == (alone.id, pytest.approx(alone.logprob, abs=0.15))


def test_a_repeatable_run_repeats_to_the_bit(model):
    alone = model.generate("Count.", max_tokens=6, temperature=1, seed=1, repeatable=True)
    with model.stream("Count to ten.", max_tokens=4):
        assert model.generate("Count.", max_tokens=6, temperature=1, seed=1, repeatable=True).tokens == alone.tokens


def test_the_schema_is_shown_unless_switched_off(model):
    shown, hidden = (model.evaluate("Hi", Person, show_schema=on).tokens for on in (True, False))
    assert "In whole years" in model.vocabulary.decode(shown) and "age" not in model.vocabulary.decode(hidden).split()


def test_a_validator_that_objects_is_an_error_with_the_text(model):
    class Adult(Person):
        @field_validator("age")
        @classmethod
        def never(cls, age):
            raise ValueError("too young")

    with pytest.raises(InvalidOutputError, match="too young") as caught:
        model.generate(TEXT, Adult)
    assert json.loads(caught.value.result.text)["age"] == 36
    assert model.generate(TEXT, Adult, max_tokens=9).value is None


def test_a_bad_grammar_is_refused_before_any_pass(model):
    passes = model.scheduler.stats.prompt_tokens
    with pytest.raises(GrammarError):
        model.stream("Hi", {"type": "integer", "minimum": 2, "maximum": 1})
    assert model.scheduler.stats.prompt_tokens == passes


def test_a_templates_stop_text_ends_free_text(small):
    script = small.vocabulary.encode(" Hello <sep> human: more")
    stream = small.stream("Hi", hook=lambda step: script[len(step.tokens)])
    assert "".join(event.text for event in stream) == " Hello " and stream.result.finish_reason == "stop"


def test_a_small_context_refuses_steers_and_queues(small):
    with pytest.raises(ContextOverflowError, match="holds 100"):
        small.generate("word " * 100)
    results = small.generate_all([f"{n} " + "word " * 72 for n in range(2)], Grammar.from_regex('"[a-z ]{9,}!"'))
    assert all(result.usage.total_tokens <= 100 and result.value.endswith('!"') for result in results)


def test_guidance_changes_the_odds(model):
    choice = re.compile("Yes|No")
    plain = model.generate("Say Yes.", choice)
    guided = model.generate("Say Yes.", choice, negative_prompt="Say No.", guidance_scale=3)
    assert guided.text == "Yes" and guided.tokens[0].logprob > plain.tokens[0].logprob


def test_rope_settings_reach_the_model(model_path):
    scores = set()
    for settings in ({}, {"rope_base": 500.0}, {"rope_scale": 0.25}):
        with GeneratingModel(model_path, threads=1, context_size=32, **settings) as model:
            scores.add(model.generate("One, two, three,", raw=True, max_tokens=1).tokens[0].logprob)
    assert len(scores) == 3


@pytest.mark.parametrize(
    "settings", [{"threads": 0}, {"context_size": -1}, {"max_sequences": 300}, {"rope_scale": float("nan")}], ids=str
)
def test_bad_settings_are_refused(model_path, settings):
    with pytest.raises(UsageError, match=next(iter(settings))):
        GeneratingModel(model_path, **settings)


def test_a_dropped_model_is_freed_and_a_closed_one_says_so(model_path):
    model = GeneratingModel(model_path, threads=1, context_size=32, max_sequences=224)
    scheduler = model.scheduler
    del model
    gc.collect()
    with pytest.raises(ModelError, match="closed"):
        scheduler.score([1], [[1]])


def test_a_state_is_restored_in_another_process(model, model_path, tmp_path):
    state = model.evaluate(TEXT, Person)
    state.save(tmp_path / "ada.state")
    program = """if True:
        import sys
        from structgen.tasks.generation import GeneratingModel, SavedState
        model = GeneratingModel(sys.argv[1], threads=1)
        result = model.generate(SavedState.load(sys.argv[2]), max_tokens=5)
        print(result.usage.cached_tokens, ascii(result.text))
        still_running = model.stream("Tell a long story.")
    """
    ran = subprocess.run(
        [sys.executable, "-c", program, model_path, tmp_path / "ada.state"], capture_output=True, text=True
    )
    assert (ran.returncode, ran.stderr) == (0, "")
    assert ran.stdout == f"{len(state.tokens) - 1} {model.generate(state, max_tokens=5).text!a}\n"


def test_a_wrong_or_damaged_state_is_refused(model, tmp_path):
    state, path = model.evaluate("A state that is saved to be spoilt."), tmp_path / "state"
    state.save(path)
    saved = path.read_bytes()
    for data, cause in [
        (saved[:-9], "damaged"),
        (saved[:60], "damaged"),
        (saved.replace(b", [1,", b", [2,", 1), "damaged"),
        (saved.replace(b"state 1", b"state 9", 1), "version 9"),
        (b"GGUF", "not a saved state"),
    ]:
        path.write_bytes(data)
        with pytest.raises(UsageError, match=cause):
            SavedState.load(path)
    with pytest.raises(UsageError, match="another model"):
        model.generate(dataclasses.replace(state, fingerprint="other"))
    for data in (state.data[:99], state.data):
        with pytest.raises(ModelError, match="state"):
            model.generate(SavedState((7, 8, 9), state.fingerprint, data))
    assert model.generate(state, max_tokens=1).tokens
