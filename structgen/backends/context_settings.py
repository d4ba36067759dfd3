"""The options of a model's context."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from structgen.errors import UsageError

_COUNTS = {"threads": 512, "context_size": 1 << 24, "max_sequences": 224}


@dataclass(frozen=True, slots=True)
class ContextSettings:
    """None leaves a setting to the model or the machine."""

    threads: int | None = None
    context_size: int | None = None
    max_sequences: int | None = None
    rope_base: float | None = None
    rope_scale: float | None = None
    flash_attention: bool = True

    def __post_init__(self) -> None:
        for name, most in _COUNTS.items():
            count = getattr(self, name)
            if count is not None and not (isinstance(count, Integral) and 1 <= int(count) <= most):
                raise UsageError(f"{name} must be a whole number from 1 to {most:,}, not {count!r}")
        for name in ("rope_base", "rope_scale"):
            factor = getattr(self, name)
            if factor is not None and not (isinstance(factor, Real) and 0 < float(factor) < math.inf):
                raise UsageError(f"{name} must be a positive number, not {factor!r}")
