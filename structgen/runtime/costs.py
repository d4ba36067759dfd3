"""What a forward pass costs, learnt from the passes that have run.

The cost is far from linear in the tokens. With some weight formats two tokens together take longer than two
passes of one, and eight take less than six.
"""

import bisect
import statistics
from collections import deque

SMALL = 16
"""Passes up to this size are measured one by one, and split where that is quicker."""
_SAMPLES = 5
_TRUSTED = 2
"""A small size is taken to be cheap until it has this many samples, so that it does get tried."""
_REFRESH = 400
"""After this many passes a size's samples are stale: the machine's load or the context's length may have changed."""


class CostCurve:
    def __init__(self) -> None:
        self._samples: dict[int, deque[float]] = {}
        self._seconds: dict[int, float] = {}
        self._measured_at: dict[int, int] = {}
        self._passes = 0
        self._splits: list[tuple[float, int]] | None = None

    def record(self, size: int, seconds: float) -> None:
        if size > SMALL:  # Large passes are pooled by the power of two below them.
            pooled = 1 << (size.bit_length() - 1)
            size, seconds = pooled, seconds * pooled / size
        self._passes += 1
        samples = self._samples.setdefault(size, deque(maxlen=_SAMPLES))
        if self._is_stale(size):
            samples.clear()
        samples.append(seconds)
        self._seconds[size] = statistics.median_low(samples)
        self._measured_at[size] = self._passes
        if len(samples) <= _TRUSTED or self._passes % 16 == 0:
            self._splits = None

    def seconds(self, size: int) -> float:
        """The time for this many tokens, split into passes in the best way."""
        return self._best_splits()[size][0] if size <= SMALL else self._one_pass(size)

    def first_pass(self, size: int) -> int:
        """How many of these tokens to evaluate at once."""
        return self._best_splits()[size][1] if size <= SMALL else size

    def size_within(self, seconds: float) -> int:
        """The size of a large pass that takes about this long; 0 before any has been measured."""
        largest = max(self._seconds, default=0)
        return int(seconds * largest / self._seconds[largest]) if largest else 0

    def _is_stale(self, size: int) -> bool:
        return self._passes - self._measured_at.get(size, 0) > _REFRESH

    def _best_splits(self) -> list[tuple[float, int]]:
        if self._splits is None:
            whole = [self._one_pass(size) for size in range(SMALL + 1)]
            splits = [(0.0, 0)]
            for size in range(1, SMALL + 1):
                splits.append(min((whole[first] + splits[size - first][0], first) for first in range(1, size + 1)))
            self._splits = splits
        return self._splits

    def _one_pass(self, size: int) -> float:
        known = self._seconds
        if not known:
            return 1.0 + size / 8
        if size in known and len(self._samples[size]) >= _TRUSTED and not self._is_stale(size):
            return known[size]
        sizes = sorted(known.keys() - {size}) or [size]
        index = bisect.bisect(sizes, size)
        if index == 0:
            guess = known[sizes[0]] * (8 + size) / (8 + sizes[0])
        elif index == len(sizes):
            last = sizes[-1]
            guess = known[last] * (8 + size) / (8 + last)
        else:
            low, high = sizes[index - 1], sizes[index]
            guess = known[low] + (known[high] - known[low]) * (size - low) / (high - low)
        return min(guess, known.get(size, guess))
