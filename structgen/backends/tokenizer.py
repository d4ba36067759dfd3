"""What a `Vocabulary` needs from a tokenizer."""

from dataclasses import dataclass
from typing import Protocol

SPACES_ONLY_FIRST = "structgen.tokenizer.spaces_only_first"
"""The key under which an imported GGUF file records that setting, which the format lacks."""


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
    spaces_only_first: bool = False
    """SentencePiece's leading space belongs before a text alone, even if `split` puts one after added tokens too."""


class Tokenizer(Protocol):
    def tokens(self) -> TokenList: ...

    def split(self, text: str) -> list[int]:
        """The tokens of a text, with no BOS or EOS. Added tokens are recognised, and a space may be put in front."""
