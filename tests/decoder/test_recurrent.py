"""Models that cannot drop the end of a sequence, on tiny random weights."""

import gguf
import numpy as np
import pytest

from structgen.grammar import Grammar
from structgen.tasks.generation import GeneratingModel, SavedState

WIDTH, INNER, STATE, RANK, KERNEL = 32, 64, 8, 4, 4
PIECES = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
MAMBA_LAYER = {
    "attn_norm.weight": [WIDTH],
    "ssm_in.weight": [2 * INNER, WIDTH],
    "ssm_conv1d.weight": [INNER, KERNEL],
    "ssm_conv1d.bias": [INNER],
    "ssm_x.weight": [RANK + 2 * STATE, INNER],
    "ssm_dt.weight": [INNER, RANK],
    "ssm_dt.bias": [INNER],
    "ssm_a": [INNER, STATE],
    "ssm_d": [INNER],
    "ssm_out.weight": [WIDTH, INNER],
}
STEM = "Each of these prompts begins with the same long instruction. "
LETTERS = Grammar.from_regex("[a-z]{6}, and then [a-z]{6}")


@pytest.fixture(scope="module")
def mamba_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("mamba") / "mamba.gguf"
    writer, chance = gguf.GGUFWriter(path, "mamba"), np.random.default_rng(0)
    writer.add_context_length(2048)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(0)
    writer.add_head_count(0)
    writer.add_block_count(2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_ssm_conv_kernel(KERNEL)
    writer.add_ssm_inner_size(INNER)
    writer.add_ssm_state_size(STATE)
    writer.add_ssm_time_step_rank(RANK)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(PIECES)
    writer.add_token_scores([0.0] * len(PIECES))
    writer.add_token_types([gguf.TokenType.UNKNOWN, *[gguf.TokenType.CONTROL] * 2, *[gguf.TokenType.BYTE] * 256])
    shapes = {
        "token_embd.weight": [len(PIECES), WIDTH],
        "output.weight": [len(PIECES), WIDTH],
        "output_norm.weight": [WIDTH],
    }
    shapes |= {f"blk.{layer}.{name}": shape for layer in range(2) for name, shape in MAMBA_LAYER.items()}
    for name, shape in shapes.items():
        weights = chance.normal(0, 0.5, shape).astype(np.float32)
        writer.add_tensor(name, -np.abs(weights) / 20 if name.endswith("ssm_a") else weights)  # a slow decay
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.fixture
def mamba(mamba_path):
    with GeneratingModel(mamba_path, threads=1) as model:
        yield model


def same(result, fresh):
    scores = [[token.logprob for token in one.tokens] for one in (result, fresh)]
    return result.text == fresh.text and scores[0] == pytest.approx(scores[1], abs=1e-3)


def test_snapshots_give_what_a_fresh_evaluation_gives(mamba):
    prompts = [STEM + ending for ending in ("one", "two", "three", "one", "four", "five", "six", "seven")]
    fresh = [mamba.generate(prompt, LETTERS, repeatable=True) for prompt in prompts]
    assert not same(mamba.generate(STEM[::-1] + "one", LETTERS), fresh[0])
    for results in (mamba.generate_all(prompts, LETTERS), [mamba.generate(prompt, LETTERS) for prompt in prompts]):
        assert all(map(same, results, fresh))
        assert results[-1].usage.cached_tokens > len(STEM)


def test_samples_fork_from_one_snapshot(mamba):
    results = mamba.sample(STEM, LETTERS, n=7, seed=1)
    assert len({result.text for result in results}) == 7
    assert [result.usage.prompt_tokens - result.usage.cached_tokens for result in results[1:]] == [1] * 6


def test_a_saved_state_is_restored(mamba, mamba_path, tmp_path):
    mamba.evaluate(STEM, raw=True).save(tmp_path / "state")
    with GeneratingModel(mamba_path, threads=1) as other:
        result = other.generate(STEM + "more", LETTERS, raw=True, state=(state := SavedState.load(tmp_path / "state")))
    assert result.usage.cached_tokens == len(state.tokens) - 1
    assert same(result, mamba.generate(STEM + "more", LETTERS, raw=True, repeatable=True))
