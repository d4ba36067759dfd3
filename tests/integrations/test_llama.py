import gc
import re
import weakref

import llama_cpp
import pytest
from llama_cpp.llama_speculative import LlamaPromptLookupDecoding
from pydantic import BaseModel, Field

from structgen import DeadEndError, UsageError
from structgen.integrations.following import Follower
from structgen.integrations.llama import LlamaProcessor


class Capital(BaseModel):
    city: str = Field(max_length=20)
    rank: int = Field(ge=3, le=7)


def load(path):
    return llama_cpp.Llama(str(path), n_ctx=256, n_threads=1, n_threads_batch=1, verbose=False)


@pytest.fixture(scope="module")
def llama(model_path):
    loaded = load(model_path)
    yield loaded
    loaded.close()


def test_one_processor_serves_a_whole_conversation(llama):
    processor, messages = LlamaProcessor(llama, Capital), []
    for country, temperature in [("France", 0.0), ("Japan", 1.0)]:
        messages.append({"role": "user", "content": f"What is the capital of {country}?"})
        reply = llama.create_chat_completion(messages, logits_processor=processor, temperature=temperature, seed=1)
        [choice] = reply["choices"]
        assert (choice["finish_reason"], bool(Capital.model_validate_json(choice["message"]["content"]))) == (
            "stop",
            True,
        )
        messages.append(choice["message"])


@pytest.mark.parametrize("how", ["streamed", "in a list", "with a bias"])
def test_the_same_prompt_again(llama, how):
    pattern = re.compile(r" [0-9]{3}é🌕")
    processor = LlamaProcessor(llama, pattern)
    options = {
        "streamed": {"logits_processor": processor, "stream": True},
        "in a list": {"logits_processor": llama_cpp.LogitsProcessorList([processor])},
        "with a bias": {"logits_processor": processor, "logit_bias": {token: -float("inf") for token in range(300)}},
    }[how]
    for seed in (1, 2):
        reply = llama("Once upon a", seed=seed, **options)
        assert pattern.fullmatch(
            "".join(part["choices"][0]["text"] for part in (reply if "stream" in options else [reply]))
        )


def test_a_failure_ends_the_answer_and_never_frees_it(llama, monkeypatch, caplog):
    def fail(*arguments):
        raise DeadEndError("stuck")

    processor = LlamaProcessor(llama, Capital)
    monkeypatch.setattr(Follower, "allowed", fail)
    assert llama("Once upon a", logits_processor=processor)["choices"][0]["text"] == ""
    assert "stuck" in caplog.text


def test_drafts_are_refused(llama, monkeypatch):
    monkeypatch.setattr(llama, "draft_model", LlamaPromptLookupDecoding())
    with pytest.raises(UsageError, match="draft_model"):
        LlamaProcessor(llama, Capital)


def test_the_model_is_not_kept_alive(model_path):
    llama = load(model_path)
    LlamaProcessor(llama, Capital)
    reference = weakref.ref(llama)
    del llama
    gc.collect()
    assert reference() is None
