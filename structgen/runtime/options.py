"""The options of one generation."""

import dataclasses
import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple, TypedDict

from structgen.errors import UsageError


class OptionKeywords(TypedDict, total=False):
    """`Options` as keyword arguments."""

    max_tokens: int | None
    temperature: float
    top_k: int
    top_p: float
    min_p: float
    typical_p: float
    mirostat: int
    mirostat_tau: float
    mirostat_eta: float
    repeat_penalty: float
    frequency_penalty: float
    presence_penalty: float
    penalty_window: int
    logit_bias: Mapping[int, float] | None
    guidance_scale: float
    seed: int | None
    stop: str | Sequence[str] | None
    logprobs: int | None
    timeout: float | None
    repeatable: bool
    reuse_prompt: bool
    force_tokens: bool
    drafts: bool
    split_passes: bool
    fold_forbidden: bool
    steer: bool
    curb_runs: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    max_tokens: int | None = None
    """None allows whatever the context leaves."""
    temperature: float = 0.0
    """0 always takes the likeliest allowed token."""
    top_k: int = 0
    top_p: float = 1.0
    min_p: float = 0.0
    typical_p: float = 1.0
    mirostat: int = 0
    """1 or 2 replaces the four filters above with that version of Mirostat."""
    mirostat_tau: float = 5.0
    mirostat_eta: float = 0.1
    repeat_penalty: float = 1.0
    frequency_penalty: float = 0.0
    presence_penalty: float = 0.0
    penalty_window: int = 64
    """How many of the answer's latest tokens the penalties count."""
    logit_bias: Mapping[int, float] | None = None
    guidance_scale: float = 1.0
    """How far to move away from the negative prompt; 1 ignores it."""
    seed: int | None = None
    stop: str | Sequence[str] | None = ()
    logprobs: int | None = None
    """How many of the likeliest alternatives to record with each token."""
    timeout: float | None = None
    """Seconds from submission, waiting included."""
    repeatable: bool = False
    """Run alone, from an empty cache and in passes of fixed sizes, so that rounding is the same every time."""
    reuse_prompt: bool = True
    force_tokens: bool = True
    drafts: bool = True
    split_passes: bool = True
    fold_forbidden: bool = True
    steer: bool = True
    curb_runs: bool = True

    def __post_init__(self) -> None:
        for name, bounds in _RANGES.items():
            bounds.check(name, getattr(self, name))
        for name in _SWITCHES:
            check_switch(name, getattr(self, name))
        if not isinstance(self.logit_bias, Mapping | None):
            raise UsageError("logit_bias must map token ids to numbers")
        for token, bias in (self.logit_bias or {}).items():
            _Range(Integral, 0).check("a token in logit_bias", token)
            if bias != -math.inf:
                _Range(Real, -_HUGE, _HUGE).check("a bias in logit_bias", bias)
        if not isinstance(self.stop, Sequence | None) or not all(isinstance(s, str) and s for s in self.stop_texts):
            raise UsageError(f"stop must be a text or a list of texts, none of them empty, not {self.stop!r}")

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "Options":
        """Options from a caller's keywords, with a clear error for a misspelt one."""
        for name in keywords.keys() - _NAMES:
            hint = "".join(f"; did you mean {close}?" for close in difflib.get_close_matches(name, _NAMES, 1))
            raise UsageError(f"there is no generation option {name}{hint}")
        return cls(**keywords)

    @property
    def stop_texts(self) -> tuple[str, ...]:
        return (self.stop,) if isinstance(self.stop, str) else tuple(self.stop or ())

    def for_sample(self, index: int) -> "Options":
        """The options of one among several samples: each has a seed of its own, and the first keeps the given one."""
        return self if self.seed is None else dataclasses.replace(self, seed=self.seed + index * _SEED_STRIDE)


def check_switch(name: str, value: object) -> None:
    """A text such as "no" would count as true."""
    if value not in (True, False):
        raise UsageError(f"{name} must be True or False, not {value!r}")


class _Range(NamedTuple):
    kind: type
    low: float = -math.inf
    high: float = math.inf
    optional: bool = False

    def check(self, name: str, value: Any) -> None:
        if value is None and self.optional:
            return
        if isinstance(value, bool) or not isinstance(value, self.kind) or not self.low <= value <= self.high:  # type: ignore[operator]
            kind = "a whole number" if self.kind is Integral else "a number"
            low = f" from {self.low:g}" * (self.low > -math.inf)
            high = f" to {self.high:g}" * (self.high < math.inf)
            raise UsageError(f"{name} must be {kind}{low}{high}, not {value!r}")


_HUGE = 1e6
_SEED_STRIDE = 0x9E3779B97F4A7C15
_NAMES = [field.name for field in dataclasses.fields(Options)]
_SWITCHES = [field.name for field in dataclasses.fields(Options) if field.type is bool]
_RANGES = {
    "max_tokens": _Range(Integral, 1, optional=True),
    "temperature": _Range(Real, 0, _HUGE),
    "top_k": _Range(Integral, 0),
    "top_p": _Range(Real, 0, 1),
    "min_p": _Range(Real, 0, 1),
    "typical_p": _Range(Real, 0, 1),
    "mirostat": _Range(Integral, 0, 2),
    "mirostat_tau": _Range(Real, 0, 100),
    "mirostat_eta": _Range(Real, 0, 1),
    "repeat_penalty": _Range(Real, 1 / _HUGE, _HUGE),
    "frequency_penalty": _Range(Real, -_HUGE, _HUGE),
    "presence_penalty": _Range(Real, -_HUGE, _HUGE),
    "penalty_window": _Range(Integral, 0),
    "guidance_scale": _Range(Real, 0, 1000),
    "seed": _Range(Integral, optional=True),
    "logprobs": _Range(Integral, 0, 1000, optional=True),
    "timeout": _Range(Real, 0, optional=True),
}
