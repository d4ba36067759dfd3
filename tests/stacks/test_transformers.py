import re

import pytest
import torch
from pydantic import BaseModel, Field
from transformers import AutoModelForCausalLM, AutoTokenizer

from structgen.integrations.transformers import TransformersProcessor
from tests.conftest import TEST_MODEL

QUESTIONS = ["Capital of France?", "Please tell me which city is the capital of Japan, if you would."]
PATTERN = re.compile(r"(Paris|Tokyo|Rome) [0-9]{1,2}é🌕")


class Capital(BaseModel):
    city: str = Field(max_length=12)
    rank: int = Field(ge=3, le=7)


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(TEST_MODEL, padding_side="left")


@pytest.fixture(scope="module")
def network():
    torch.set_num_threads(1)
    loaded = AutoModelForCausalLM.from_pretrained(TEST_MODEL, dtype=torch.float32)
    loaded.resize_token_embeddings(loaded.config.vocab_size + 70, mean_resizing=False)  # wider than the vocabulary
    return loaded


@pytest.fixture
def answers(network, tokenizer):
    def generate(processor, questions=QUESTIONS, **options):
        torch.manual_seed(0)
        chats = [[{"role": "user", "content": question}] for question in questions]
        inputs = tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")
        output = network.generate(**inputs, logits_processor=[processor], max_new_tokens=40, **options)
        return tokenizer.batch_decode(output[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

    return generate


def test_a_padded_batch_and_then_another_call(answers, tokenizer):
    processor = TransformersProcessor(tokenizer, Capital)
    together = answers(processor)
    assert [3 <= Capital.model_validate_json(text).rank <= 7 for text in together] == [True, True]
    assert answers(processor, QUESTIONS[:1]) == together[:1]


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"do_sample": True, "temperature": 2.0, "num_return_sequences": 3}, 6),
        ({"num_beams": 4, "num_return_sequences": 3}, 6),
        ({"num_beams": 3, "do_sample": True}, 2),
        ({"min_new_tokens": 39, "do_sample": True}, 2),
        ({"questions": ["Repeat: Paris 12 Paris 1 Rome 7"], "prompt_lookup_num_tokens": 4}, 1),
    ],
    ids=["sampling", "beams", "sampled beams", "a minimum length", "drafts"],
)
def test_every_way_of_decoding(answers, tokenizer, options, count):
    texts = answers(TransformersProcessor(tokenizer, PATTERN), **options)
    assert [bool(PATTERN.fullmatch(text)) for text in texts] == [True] * count, texts


def test_more_beams_than_the_grammar_has_texts(answers, tokenizer):
    assert answers(TransformersProcessor(tokenizer, re.compile("[12]")), num_beams=8)[0] in ("1", "2")


def test_half_precision_scores_are_copied_and_masked(tokenizer):
    scores = torch.ones(1, len(tokenizer) + 5, dtype=torch.bfloat16)
    masked = TransformersProcessor(tokenizer, re.compile("7"))(torch.tensor([[5]]), scores)
    assert (masked.dtype, tokenizer.decode(masked[0].isfinite().nonzero().flatten())) == (torch.bfloat16, "7")
    assert scores.isfinite().all()
