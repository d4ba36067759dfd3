"""Reads GBNF's quoted literals and character classes."""

import re
import string

from structgen.automata import MAX_CODE, CharSet
from structgen.frontends.syntax_errors import syntax_error

_HEX_ESCAPE = re.compile(
    r"\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})"
    r"|\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|u\{([0-9a-fA-F]{1,6})\})"
)
_PLAIN_TEXT = re.compile(r"""[^"'\\]+""")
_HEX_DIGITS = {"x": 2, "u": 4, "U": 8}
_CONTROL_ESCAPES = {"t": "\t", "r": "\r", "n": "\n", "f": "\f", "v": "\v", "b": "\b"}
_CLASS_ESCAPES = {
    "\\d": CharSet.of(string.digits),
    "\\w": CharSet.of(string.ascii_letters + string.digits + "_"),
    "\\s": CharSet.of(string.whitespace),
}
_CLASS_ESCAPES |= {escape.upper(): ~members for escape, members in _CLASS_ESCAPES.items()}


def read_literal(source: str, start: int) -> tuple[str, int]:
    """The text of the literal whose opening quote is at `start`, and the offset after it."""
    quote, position, characters = source[start], start + 1, []
    while position < len(source) and source[position] != quote:
        if plain := _PLAIN_TEXT.match(source, position):
            characters.append(plain[0])
            position = plain.end()
            continue
        code, after = _read_character(source, position)
        if code > MAX_CODE or 0xD800 <= code <= 0xDFFF:
            raise syntax_error(source, position, f"U+{code:04X} is not a Unicode character")
        characters.append(chr(code))
        position = after
    if position == len(source):
        raise syntax_error(source, start, f"this literal has no closing {quote}")
    return "".join(characters), position + 1


def read_class(source: str, start: int) -> tuple[CharSet | None, int]:
    """The class whose `[` is at `start` (None if it lists nothing), and the offset after it."""
    negated = source.startswith("^", start + 1)
    first = position = start + 1 + negated
    ranges: list[tuple[int, int]] = []
    while position < len(source) and source[position] != "]":
        if (members := _CLASS_ESCAPES.get(source[position : position + 2])) is not None:
            ranges.extend(members.ranges)
            position += 2
            continue
        low, position = _read_character(source, position)
        high = low
        if source.startswith("-", position) and source[position + 1 : position + 2] not in ("]", ""):
            high, position = _read_character(source, position + 1)
        if low <= high:  # llama.cpp loads a backward range, which holds nothing
            ranges.append((low, high))
    if position == len(source):
        raise syntax_error(source, start, "this character class has no closing ]")
    if position == first:
        return None, position + 1
    return ~CharSet(ranges) if negated else CharSet(ranges), position + 1


def _read_character(source: str, position: int) -> tuple[int, int]:
    if source[position] != "\\":
        return ord(source[position]), position + 1
    if escape := _HEX_ESCAPE.match(source, position):
        if escape[1]:
            return 0x10000 + (int(escape[1], 16) - 0xD800 << 10) + int(escape[2], 16) - 0xDC00, escape.end()
        return int("".join(escape.groups("")), 16), escape.end()
    letter = source[position + 1 : position + 2]
    if letter in _CONTROL_ESCAPES:
        return ord(_CONTROL_ESCAPES[letter]), position + 2
    if letter and letter in string.punctuation + " ":
        return ord(letter), position + 2
    if letter in _HEX_DIGITS:
        raise syntax_error(source, position, f"\\{letter} takes {_HEX_DIGITS[letter]} hexadecimal digits")
    if f"\\{letter}" in _CLASS_ESCAPES:
        raise syntax_error(source, position, f"\\{letter} stands for many characters; write it as [\\{letter}]")
    raise syntax_error(source, position, f"unknown escape \\{letter.strip()}; write a backslash as \\\\")
