"""What the decode loop reports."""

import enum
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

FinishReason: TypeAlias = Literal["stop", "length"]


class Origin(enum.StrEnum):
    SAMPLED = "sampled"
    """The model chose it."""
    DRAFTED = "drafted"
    """The model chose it, as a draft had guessed, which saved a pass."""
    FORCED = "forced"
    """The grammar left no other text, or the caller dictated it."""
    STEERED = "steered"
    """A limit chose it, to keep the text valid. It is not the model's answer."""


class Token(NamedTuple):
    id: int
    piece: bytes
    origin: Origin
    logprob: float = 0.0
    """Among the allowed tokens, before bias, penalties and temperature. 0 where the model was not asked."""
    raw_logprob: float = 0.0
    """The same among all tokens, as if there were no grammar."""
    favourite: int | None = None
    """The token that the model liked best, if the grammar forbade it."""
    alternatives: tuple[tuple[int, float], ...] = ()
    """The likeliest allowed tokens with their log-probabilities, if `logprobs` asked for them."""

    @property
    def overruled(self) -> bool:
        return self.favourite is not None


class Chunk(NamedTuple):
    """New text, in whole characters, and the tokens that it completes."""

    text: str
    tokens: tuple[Token, ...]


@dataclass(frozen=True, slots=True)
class Usage:
    prompt_tokens: int = 0
    cached_tokens: int = 0
    """Prompt tokens that did not have to be evaluated."""
    completion_tokens: int = 0
    forced_tokens: int = 0
    drafted_tokens: int = 0
    passes: int = 0
    """Steps of the loop that this request took part in."""

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    tokens: tuple[Token, ...]
    """Those of the text, with no end token. After a stop text, the last may reach past the text's end."""
    finish_reason: FinishReason
    usage: Usage
    stop_text: str | None = None
    steered_from: int | None = None
    """The offset in the text at which a limit first took over."""
    curbed: bool = False
    """An endless run was ended. That counts as a limit too."""


@dataclass(slots=True)
class Stats:
    """A scheduler's load now, and its totals so far."""

    running: int = 0
    waiting: int = 0
    cells_used: int = 0
    passes: int = 0
    evaluated_tokens: int = 0
    pass_seconds: float = 0.0
    """Time inside forward passes."""
    busy_seconds: float = 0.0
    """Time with work to do, the passes included."""
    prompt_tokens: int = 0
    cached_tokens: int = 0
    generated_tokens: int = 0
    forced_tokens: int = 0
    drafted_tokens: int = 0
    """Guesses put to the model."""
    accepted_drafts: int = 0
    preemptions: int = 0
