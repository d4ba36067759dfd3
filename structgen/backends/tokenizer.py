"""What a `Vocabulary` needs from a tokenizer."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class AddedToken:
    """A token that the tokenizer finds by its text, before it splits the rest."""

    id: int
    is_control: bool
    strips_left: bool = False
    strips_right: bool = False


@dataclass(frozen=True, slots=True)
class TokenList:
    pieces: list[bytes]
    added: list[AddedToken]
    end_tokens: list[int]
    bos_token: int | None
    eos_token: int | None
    adds_bos: bool


class Tokenizer(Protocol):
    def tokens(self) -> TokenList: ...

    def split(self, text: str) -> list[int]:
        """The tokens of a text, with no BOS or EOS. Added tokens are recognised, and a space may be put in front."""
