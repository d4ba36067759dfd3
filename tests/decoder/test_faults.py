"""Bad arguments and failures: an ordinary exception, and nothing else is lost."""

import asyncio
import errno
import os
import pickle
import re

import numpy as np
import pytest

from structgen.errors import ModelError, UsageError
from structgen.runtime import ContextOverflowError
from structgen.tasks.generation import BatchError, GeneratingModel, SavedState
from tests.decoder.tiny_models import write_model

LETTERS = re.compile("[a-z]{4}")


@pytest.fixture(scope="module")
def tiny_path(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("tiny") / "tiny.gguf", "llama")


@pytest.fixture
def tiny(tiny_path):
    with GeneratingModel(tiny_path, threads=1, context_size=256) as model:
        yield model


def failing_once():
    failures = [KeyError("the hook failed")]

    def hook(step):
        if failures:
            raise failures.pop()

    return hook


@pytest.mark.parametrize(
    "call",
    [
        lambda model, **options: model.generate_all(["a", "b", "c"], LETTERS, **options),
        lambda model, **options: model.sample("a", LETTERS, n=3, **options),
        lambda model, **options: asyncio.run(model.agenerate_all(["a", "b", "c"], LETTERS, **options)),
    ],
)
def test_one_failure_keeps_the_rest_of_a_batch(tiny, call):
    with pytest.raises(BatchError, match=r"1 of 3 .* index 0: 'the hook failed'") as caught:
        call(tiny, hook=failing_once())
    failure, *results = caught.value.outcomes
    assert caught.value.errors == {0: failure} and caught.value.__cause__ is failure
    assert all(LETTERS.fullmatch(result.text) for result in results)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_one_answer_raises_its_own_error(tiny):
    with pytest.raises(KeyError):
        asyncio.run(tiny.agenerate("a", LETTERS, hook=failing_once()))


def test_a_refused_batch_names_the_prompt_and_starts_nothing(tiny):
    with pytest.raises(ContextOverflowError, match="index 1"):
        tiny.generate_all(["a", "b" * 300], LETTERS)
    assert not tiny.scheduler.stats.passes


@pytest.mark.parametrize(
    "prompt", [None, 5, b"text", [], [5, "a"], [5, -1], [259], [2**70], [1.5], [[5]], [True], np.array([[5, 6]]), {5}]
)
def test_a_bad_prompt_is_a_usage_error(tiny, prompt):
    for call in (
        tiny.generate,
        tiny.evaluate,
        lambda negative: tiny.generate("a", negative_prompt=negative, guidance_scale=2),
    ):
        with pytest.raises(UsageError):
            call(prompt)
    with pytest.raises(UsageError):
        tiny.scheduler.score(prompt, [[5]])


def test_token_ids_may_come_as_an_array(tiny):
    as_array, as_list = (tiny.generate(prompt, LETTERS, repeatable=True) for prompt in (np.array([5, 6]), [5, 6]))
    assert as_array.tokens == as_list.tokens


@pytest.mark.parametrize(
    "options", [{"hook": 3}, {"state": "file"}, {"steer": "no"}, {"raw": "no"}, {"stop": b"x"}], ids=str
)
def test_an_option_of_the_wrong_type_is_named(tiny, options):
    with pytest.raises(UsageError, match=next(iter(options))):
        tiny.generate("a", LETTERS, **options)


@pytest.mark.parametrize("prompts", ["text", None, {"role": "user", "content": "a"}])
def test_a_batch_needs_a_list(tiny, prompts):
    with pytest.raises(UsageError, match="list of prompts"):
        tiny.generate_all(prompts)


def test_every_call_of_a_closed_model_says_so(tiny):
    state = tiny.evaluate("a")
    tiny.close()
    for prompt in ("a", [5], state):
        for call in (tiny.generate, tiny.evaluate, lambda one: tiny.generate_all([one], LETTERS)):
            with pytest.raises(ModelError, match="closed"):
                call(prompt)


def test_a_full_disk_keeps_the_earlier_file_and_leaves_no_other(tiny, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (earlier := tiny.evaluate("a")).save(path := tmp_path / "state")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UsageError, match="No space"):
        tiny.evaluate("b").save(path)
    assert SavedState.load(path) == earlier and list(tmp_path.iterdir()) == [path]
