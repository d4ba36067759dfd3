"""llama.cpp's grammar elements: a rule is a flat list of them, closed by END."""

from enum import IntEnum
from typing import NamedTuple

LARGEST_VALUE = 0xFFFF_FFFF
"""An element's value is a uint32."""


class ElementType(IntEnum):
    """The `LLAMA_GRETYPE_*` constants, with llama.cpp's own numbers."""

    END = 0
    """Closes the rule."""
    ALT = 1
    """Starts another alternative."""
    RULE_REF = 2
    """The rule whose index is the value."""
    CHAR = 3
    """Opens a character class with this code point."""
    CHAR_NOT = 4
    """Opens a negated character class with this code point."""
    CHAR_RNG_UPPER = 5
    """Makes the previous character a range, up to and including this code point."""
    CHAR_ALT = 6
    """Adds this code point to the open class."""
    CHAR_ANY = 7
    """Any one character."""
    TOKEN = 8
    """Opens a token set with this id."""
    TOKEN_NOT = 9
    """Opens a negated token set with this id."""
    TOKEN_RNG_UPPER = 10
    """Makes the previous id a range, up to and including this id."""
    TOKEN_ALT = 11
    """Adds this id to the open set."""


class GrammarElement(NamedTuple):
    """One `llama_grammar_element`."""

    type: ElementType
    value: int = 0

    def __repr__(self) -> str:
        return f"GrammarElement({getattr(self.type, 'name', self.type)}, {self.value})"
