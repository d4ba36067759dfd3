"""What the decode loop needs from a loaded model."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Logits: TypeAlias = NDArray[np.float32]


class Entry(NamedTuple):
    """One token of a forward pass."""

    sequence: int
    position: int
    token: int
    wants_logits: bool
    riders: tuple[int, ...] = ()
    """Other sequences that get the token too. They hold the very same cells so far."""


class Context(Protocol):
    """Numbered token sequences in one pool of cells. A copied prefix shares its cells. One thread at a time."""

    size: int
    """Cells in the pool."""
    sequences: int
    parallel: int
    """How many of the sequences may run at once. The others hold cached prefixes."""
    batch_size: int
    """The most entries in one pass."""
    can_rewind: bool
    """False for recurrent models, whose sequences can only be copied or dropped whole."""

    @property
    def fingerprint(self) -> str:
        """Equal for two contexts only if one can restore what the other exports."""

    def evaluate(self, entries: Sequence[Entry]) -> list[Logits]:
        """Run one pass. The caller owns the rows returned, one for each entry that wants logits."""

    def copy(self, source: int, target: int, length: int) -> None:
        """Give an empty sequence the first `length` tokens of another."""

    def shortest_copy(self, sequence: int) -> int:
        """The shortest prefix that can still be copied: 0, unless a sliding window has forgotten early tokens."""

    def truncate(self, sequence: int, length: int) -> None: ...

    def export(self, sequence: int) -> bytes: ...

    def restore(self, sequence: int, data: bytes, length: int) -> None:
        """Fill an empty sequence with exported data, which must be that of `length` tokens."""

    def close(self) -> None: ...
