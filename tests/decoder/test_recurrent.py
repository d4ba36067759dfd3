"""Models that cannot drop the end of a sequence, on tiny random weights."""

import pytest

from structgen.grammar import Grammar
from structgen.tasks.generation import GeneratingModel, SavedState
from tests.decoder.tiny_models import same, write_model

STEM = "Each of these prompts begins with the same long instruction. "
LETTERS = Grammar.from_regex("[a-z]{6}, and then [a-z]{6}")


@pytest.fixture(scope="module")
def mamba_path(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("mamba") / "mamba.gguf", "mamba")


@pytest.fixture
def mamba(mamba_path):
    with GeneratingModel(mamba_path, threads=1) as model:
        yield model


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
