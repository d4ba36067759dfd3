"""Choosing one token from masked logits. Every filter sees only the allowed tokens."""

import math
import secrets
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from structgen.backends.context import Logits
from structgen.runtime.options import Options

Indices: TypeAlias = NDArray[np.intp]
Weights: TypeAlias = NDArray[np.float32]

_NEGLIGIBLE = 25.0
"""Tokens this many nats behind the best are left out; a whole vocabulary of them weighs under 1e-5."""
_ZIPF_SAMPLE = 100
_BELOW_ONE = 1 - 2.0**-52


def log_total(logits: Logits) -> float:
    """What to subtract from logits to get log-probabilities."""
    top = logits.max()
    return float(top) + math.log(np.exp(logits - top).sum())


def guide(logits: Logits, negative: Logits, scale: float) -> Logits:
    """Classifier-free guidance. Normalising the two first would only add a constant."""
    return negative + np.float32(scale) * (logits - negative)


def likeliest(values: Logits, count: int) -> Indices:
    """The indices of the largest values, largest first."""
    if count >= len(values):
        return np.argsort(-values, kind="stable")
    best = np.argpartition(-values, count)[:count]
    return best[np.argsort(-values[best], kind="stable")]


class Sampler:
    """One generation's sampling state: bias and penalties, then temperature, then the filters."""

    def __init__(self, options: Options) -> None:
        self._options = options
        bias = options.logit_bias or {}
        self._biased = np.fromiter(bias, np.intp, len(bias))
        self._biases = np.fromiter(bias.values(), np.float32, len(bias))
        penalties = (options.repeat_penalty, options.frequency_penalty, options.presence_penalty)
        self._penalises = penalties != (1, 0, 0) and options.penalty_window > 0
        self._greedy = options.temperature < 1e-6
        seed = secrets.randbits(64) if options.seed is None else int(options.seed) % 2**64
        self._key = _split_mix(np.array([seed], np.uint64), np.uint64(1))[0]
        self._surprise_limit = 2 * options.mirostat_tau

    def pick(self, logits: Logits, earlier: Sequence[int]) -> int:
        """Choose the token that follows the answer's `earlier` ones. `logits` has a finite entry and is not changed."""
        if self._penalises or len(self._biased):
            logits = self._adjusted(logits, earlier)
        best = int(logits.argmax())
        if self._greedy:
            return best
        temperature = np.float32(self._options.temperature)
        tokens = np.flatnonzero(logits >= logits[best] - _NEGLIGIBLE * temperature)
        weights = np.exp((logits[tokens] - logits[best]) / temperature)
        kept = self._mirostat(weights) if self._options.mirostat else self._filter(weights)
        tokens, weights = tokens[kept], weights[kept]
        winner = int((weights / self._waiting_times(tokens, len(earlier))).argmax())
        if self._options.mirostat:
            surprise = -math.log2(weights[winner] / weights.sum())
            self._surprise_limit -= self._options.mirostat_eta * (surprise - self._options.mirostat_tau)
        return int(tokens[winner])

    def _waiting_times(self, tokens: Indices, position: int) -> NDArray[np.float64]:
        """Exponential variates for a race among the tokens, each fixed by the seed, position and token alone.

        Batching changes logits by rounding. The winner of a race seldom changes with it, as a draw from the
        cumulative distribution would.
        """
        counters = (tokens + (position << 32)).astype(np.uint64)
        return -np.log(((_split_mix(counters, self._key) >> 11) + 0.5) * 2.0**-53 * _BELOW_ONE)

    def _adjusted(self, logits: Logits, earlier: Sequence[int]) -> Logits:
        options, adjusted = self._options, logits.copy()
        adjusted[self._biased] += self._biases
        if self._penalises and earlier:
            counts = Counter(earlier[-options.penalty_window :])
            seen = np.fromiter(counts, np.intp)
            values = adjusted[seen]
            values = np.where(values > 0, values / options.repeat_penalty, values * options.repeat_penalty)
            repeats = np.fromiter(counts.values(), np.float32)
            adjusted[seen] = values - repeats * options.frequency_penalty - options.presence_penalty
        # A bias may ban every token that the grammar allows. The grammar wins.
        return adjusted if adjusted.max() > -np.inf else logits

    def _filter(self, weights: Weights) -> Indices:
        options, kept = self._options, np.arange(len(weights))
        if options.top_k:
            kept = likeliest(weights, options.top_k)
        if options.typical_p < 1:
            shares = weights[kept] / weights[kept].sum()
            surprises = -np.log(shares)
            distances = np.abs(surprises - (shares * surprises).sum())
            kept = _leading(kept[np.argsort(distances)], weights, options.typical_p)
        if options.top_p < 1:
            kept = _leading(kept[np.argsort(-weights[kept])], weights, options.top_p)
        if options.min_p:
            kept = kept[weights[kept] >= options.min_p * weights[kept].max()]
        return kept

    def _mirostat(self, weights: Weights) -> Indices:
        if self._options.mirostat == 2:
            surprises = -np.log2(weights / weights.sum())
            return np.flatnonzero(surprises <= max(self._surprise_limit, surprises.min()))
        return likeliest(weights, _zipf_cutoff(weights, self._surprise_limit))


def _split_mix(counters: NDArray[np.uint64], key: np.uint64) -> NDArray[np.uint64]:
    """The SplitMix64 generator's outputs at these places, which unlike NumPy's generators can be read in any order."""
    bits: NDArray[np.uint64] = counters * np.uint64(0x9E3779B97F4A7C15) + key
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def _leading(ordered: Indices, weights: Weights, share: float) -> Indices:
    """The fewest leading indices, at least one, that hold this share of their weight."""
    totals = np.cumsum(weights[ordered], dtype=np.float64)
    return ordered[: int(np.searchsorted(totals, share * totals[-1])) + 1]


def _zipf_cutoff(weights: Weights, surprise_limit: float) -> int:
    """Mirostat 1: the top-k that bounds the surprise, if the weights follow Zipf's law."""
    count = len(weights)
    head = weights[likeliest(weights, _ZIPF_SAMPLE)].astype(np.float64)
    rank_steps = np.diff(np.log(np.arange(1, len(head) + 1)))
    exponent = float(rank_steps @ -np.diff(np.log(head)) / (rank_steps @ rank_steps)) if count > 1 else 0.0
    if exponent <= 0:
        return count
    excess = exponent - 1
    scale = excess / (1 - count**-excess) if abs(excess) > 1e-9 else 1 / math.log(count)
    log_cutoff = (math.log(scale) + surprise_limit * math.log(2)) / exponent
    return max(1, round(math.exp(min(log_cutoff, math.log(count)))))
