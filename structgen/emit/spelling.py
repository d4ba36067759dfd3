"""How characters are written: as they are, or inside a JSON string."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from structgen.automata import MAX_CODE, CharSet
from structgen.emit.rules import Atom, Builder, Counted, Option

_EVERYTHING = ~CharSet()
_NON_ASCII = CharSet([(0x80, MAX_CODE)])
_CONTROLS = CharSet([(0, 0x1F)])
_NEEDS_ESCAPE = _CONTROLS | CharSet.of('"\\')
_HEX = CharSet.of("0123456789ABCDEFabcdef")


@dataclass(frozen=True)
class Spelling:
    """Each character stands for itself."""

    def text(self, characters: str) -> str:
        return characters

    def one_of(self, members: CharSet, builder: Builder) -> Atom:
        return members


@dataclass(frozen=True)
class JsonSpelling(Spelling):
    """Only a string that may hold anything gets every escape; `\\u0061` beside each `a` would bury the rules."""

    all_escapes: bool

    def text(self, characters: str) -> str:
        return json.dumps(characters, ensure_ascii=False)[1:-1]

    def one_of(self, members: CharSet, builder: Builder) -> Atom:
        if not _needs_escapes(members):
            return members
        is_any = members == _EVERYTHING
        return builder.rule((self, members), lambda: self._options(members, builder), "char" * is_any, is_any)

    def _options(self, members: CharSet, builder: Builder) -> Iterator[Option]:
        if plain := members - _NEEDS_ESCAPE:
            yield (plain,)
        is_open = self.all_escapes and not _NON_ASCII - members
        escaped = _EVERYTHING if is_open and members == _EVERYTHING else members & _NEEDS_ESCAPE
        key = (self, escaped, is_open)
        yield "\\", builder.rule(key, lambda: _escapes(escaped, is_open, builder), "escape", is_named=True)


@lru_cache(maxsize=256)
def _needs_escapes(members: CharSet) -> bool:
    return bool(members & _NEEDS_ESCAPE)


def _escapes(members: CharSet, is_open: bool, builder: Builder) -> Iterator[Option]:
    """What may follow the backslash. An open string may also escape whatever is not ASCII."""
    short = "".join(
        letter for letter, meaning in zip('"\\/bfnrt', '"\\/\b\f\n\r\t', strict=True) if ord(meaning) in members
    )
    if short:
        yield (CharSet.of(short),)
    digit = builder.rule("hex", lambda: [(_HEX,)], "hex", is_named=True)
    if members == _EVERYTHING:
        yield "u00", CharSet.of("01234567"), digit
    else:
        spelled = [f"{code:04x}" for code in range(0x20) if code in members and chr(code) not in "\b\f\n\r\t"]
        for start in sorted({digits[:3] for digits in spelled}):
            yield f"u{start}", CharSet.of("".join(digits[3] for digits in spelled if digits.startswith(start)))
    if is_open:
        yield "u", builder.rule("non-ascii", lambda: _non_ascii_units(digit), "non-ascii", is_named=True)


def _non_ascii_units(digit: Atom) -> Iterator[Option]:
    """The hexadecimal digits of U+0080 and above, with surrogates only in pairs."""
    two, letter_d = Counted(digit, 2, 2), CharSet.of("Dd")
    yield "00", CharSet.of("89ABCDEFabcdef"), digit
    yield "0", _HEX - CharSet.of("0"), two
    yield _HEX - CharSet.of("0Dd"), Counted(digit, 3, 3)
    yield letter_d, CharSet.of("01234567"), two
    yield letter_d, CharSet.of("89ABab"), two, "\\u", letter_d, CharSet.of("CDEFcdef"), two
