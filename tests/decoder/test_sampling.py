import ctypes
from collections import Counter

import numpy as np
import pytest

from structgen.backends.native import llama
from structgen.errors import UsageError
from structgen.runtime import Options
from structgen.runtime.sampling import Sampler

SHARES = {3: 0.4, 9: 0.25, 10: 0.2, 20: 0.1, 41: 0.05}


def masked(shares=SHARES):
    logits = np.full(50, -np.inf, np.float32)
    logits[list(shares)] = np.log(list(shares.values()))
    return logits


def draws(logits, count=1500, **options):
    sampler = Sampler(Options(**{"temperature": 1, "seed": 1, **options}))
    return Counter(sampler.pick(logits, [0] * position) for position in range(count))


@pytest.mark.parametrize("temperature", [0.5, 1, 2])
def test_draws_follow_the_distribution_over_allowed_tokens(temperature):
    weights = np.array(list(SHARES.values())) ** (1 / temperature)
    counts = draws(masked(), 4000, temperature=temperature)
    assert [counts[token] / 4000 for token in SHARES] == pytest.approx(weights / weights.sum(), abs=0.025)


def kept_by_llama_cpp(logits, sampler):
    allowed = np.flatnonzero(logits > -np.inf)
    data = (llama.llama_token_data * len(allowed))(*((token, logits[token], 0) for token in allowed))
    candidates = llama.llama_token_data_array(data, len(allowed), -1, False)
    llama.llama_sampler_apply(sampler, ctypes.byref(candidates))
    llama.llama_sampler_free(sampler)
    return {candidates.data[index].id for index in range(candidates.size)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("name", "value"), [("top_k", 3), ("top_p", 0.7), ("min_p", 0.3), ("typical_p", 0.5)])
def test_filters_keep_what_llama_cpp_keeps(name, value, seed):
    logits = masked(dict(zip(range(0, 50, 5), np.random.default_rng(seed).uniform(0.1, 1, 10) ** 2, strict=True)))
    make = getattr(llama, "llama_sampler_init_" + name.replace("typical_p", "typical"))
    judge = make(value) if name == "top_k" else make(value, 1)
    assert set(draws(logits, 300, **{name: value})) == kept_by_llama_cpp(logits, judge)


@pytest.mark.parametrize("version", [1, 2])
def test_mirostat_holds_the_surprise_near_its_target(version):
    logits = (-1.1 * np.log(np.arange(1, 1001))).astype(np.float32)
    logits[500:] = -np.inf
    mean_ranks = []
    for tau in (2, 5):
        counts = draws(logits, 600, mirostat=version, mirostat_tau=tau)
        shares = np.array(list(counts.values())) / 600
        assert -(shares * np.log2(shares)).sum() == pytest.approx(tau, abs=0.6) and max(counts) < 500
        mean_ranks.append(np.mean(list(counts.elements())))
    assert mean_ranks[0] < mean_ranks[1]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("shares", [SHARES, {7: 1}, {1: 0.5, 2: 0.5}], ids=len)
def test_mirostat_keeps_a_few_allowed_tokens(version, shares):
    assert set(draws(masked(shares), 400, mirostat=version)) == set(shares)


@pytest.mark.parametrize(
    ("options", "earlier", "expected"),
    [
        ({}, [3], 3),
        ({"repeat_penalty": 2}, [3], 9),
        ({"presence_penalty": 0.3}, [3, 3], 3),
        ({"frequency_penalty": 0.3}, [3, 3], 9),
        ({"frequency_penalty": 0.3, "penalty_window": 1}, [3, 3], 3),
        ({"logit_bias": {41: 5, 0: 100}}, [], 41),
        ({"logit_bias": dict.fromkeys(SHARES, -np.inf)}, [], 3),
    ],
    ids=str,
)
def test_penalties_and_bias_stay_inside_the_mask(options, earlier, expected):
    assert Sampler(Options(**options)).pick(masked(), earlier) == expected


@pytest.mark.parametrize("options", [{"top_p": 0}, {"min_p": 1}, {"top_k": 1}, {"temperature": 1e-5}], ids=str)
def test_the_narrowest_filters_keep_the_best_token(options):
    assert set(draws(masked(), 20, **options)) == {3}


def test_seeds_repeat_and_differ():
    assert draws(masked(), 99, seed=-5) == draws(masked(), 99, seed=-5) != draws(masked(), 99, seed=2**70)


def test_a_misspelt_option_is_named():
    with pytest.raises(UsageError, match="temprature; did you mean temperature"):
        Options.of({"temprature": 1})
