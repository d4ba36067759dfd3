"""What a caller asks of the decode loop."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from structgen.backends.context import Logits
from structgen.engine import Matcher
from structgen.errors import UsageError
from structgen.runtime.options import Options
from structgen.runtime.records import Token
from structgen.runtime.state import SavedState


@dataclass(frozen=True, slots=True)
class Step:
    """The choice of one token, as a hook sees it. Only `logits` may be changed."""

    logits: Logits
    """One for each token of the vocabulary; forbidden ones are -inf."""
    tokens: Sequence[int]
    written: Sequence[Token]
    """The same tokens, with their origins and log-probabilities."""
    text: bytes
    matcher: Matcher | None
    remaining: int
    """Tokens that the limit still allows."""


Hook: TypeAlias = Callable[[Step], int | Sequence[int] | None]
"""Runs on the decode thread before each choice.

It returns None to sample from the logits as it left them, a token to pick it, or a list of tokens to force.
"""


@dataclass(frozen=True, slots=True)
class Request:
    prompt: Sequence[int]
    matcher: Matcher | None = None
    """The request's own: the loop advances it."""
    options: Options = field(default_factory=Options)
    hook: Hook | None = None
    draft_texts: Sequence[str] = ()
    """Texts that the answer is likely to copy, besides the prompt."""
    negative_prompt: Sequence[int] | None = None
    prefix: Sequence[int] = ()
    """Tokens that the answer must begin with."""
    state: SavedState | None = None
    """An evaluated prompt that this one may begin like."""
    guesser: Callable[[bytes], Iterable[bytes]] | None = None
    """Given the answer so far, texts that may well come next. The first that the grammar allows becomes a draft."""
    give_up: Callable[[Sequence[Token]], bool] | None = None
    """Given the tokens so far, after each step: whether to end the answer now, as the token limit would."""

    def __post_init__(self) -> None:
        if not (self.hook is None or callable(self.hook)):
            raise UsageError(f"hook must be a function, not {self.hook!r}")
        if not isinstance(self.state, SavedState | None):
            raise UsageError("state must be a SavedState; SavedState.load(path) reads one from a file")
