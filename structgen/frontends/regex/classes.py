"""Escapes and character classes, where the two dialects differ most."""

import enum
import re
import sys
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from structgen.automata import CharSet
from structgen.frontends.regex.unicode import ecma_shorthand, fold_case, property_chars, python_shorthand


class Reading(enum.Enum):
    """Whose meaning a pattern has. All but the first accept the spellings that schemas use."""

    PYTHON = enum.auto()
    ECMA = enum.auto()
    BOTH = enum.auto()
    """Only the characters and positions that both dialects accept."""
    EITHER = enum.auto()

    def negated(self) -> "Reading":
        """Both dialects reject what neither accepts."""
        return {Reading.BOTH: Reading.EITHER, Reading.EITHER: Reading.BOTH}.get(self, self)

    def select(self, meaning: Callable[["Reading"], CharSet]) -> CharSet:
        if self is Reading.BOTH:
            return meaning(Reading.ECMA) & meaning(Reading.PYTHON)
        if self is Reading.EITHER:
            return meaning(Reading.ECMA) | meaning(Reading.PYTHON)
        return meaning(self)


class BadSyntaxError(Exception):
    def __init__(self, cause: str, offset: int = 0) -> None:
        self.cause = cause
        self.offset = offset
        """Counted from the start of the piece being read."""


PLAIN_DIGITS = 1 << 30
r"""A flag beside `re`'s own: where `\d` allows characters, it allows only 0 to 9."""
ESCAPE = r"""\\(?: u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2} | x[0-9a-fA-F]{2} | u[0-9a-fA-F]{4}
    | U[0-9a-fA-F]{8} | [xu]\{[0-9a-fA-F]+\} | [NpP]\{[^{}\\]*\} | [pP][CLMNPSZ] | c[a-zA-Z] | [0-7]{1,3} | [\s\S] )"""
_MEMBER = re.compile(rf"{ESCAPE} | [\s\S]", re.VERBOSE)
_CONTROLS = {"a": 7, "b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13}
_LINE_ENDS = {Reading.PYTHON: CharSet.of("\n"), Reading.ECMA: CharSet.of("\n\r\u2028\u2029")}


@lru_cache(maxsize=4)
def within_line(reading: Reading) -> CharSet:
    return reading.select(lambda dialect: ~_LINE_ENDS[dialect])


@lru_cache(maxsize=4096)
def class_chars(body: str, negated: bool, flags: int, reading: Reading) -> CharSet:
    """The set that `[body]` or `[^body]` stands for."""
    listed, shorthands = _read_members(body, reading)
    ascii_only = bool(flags & re.ASCII)
    if flags & re.IGNORECASE:
        listed = fold_case(listed, ascii_only)
    if set(shorthands) <= {"d", "w"} and reading is (Reading.EITHER if negated else Reading.BOTH):
        reading = Reading.ECMA  # its sets lie inside Python's, whose large tables need not be loaded

    def meaning(dialect: Reading) -> CharSet:
        members = listed
        for letter in shorthands:
            name = letter.lower()
            named = ecma_shorthand(name) if dialect is Reading.ECMA else python_shorthand(name, ascii_only)
            if letter == "d" and not negated and flags & PLAIN_DIGITS:
                named = ecma_shorthand(name)
            members |= named if letter == name else ~named
        return ~members if negated else members

    return reading.select(meaning)


def _read_members(body: str, reading: Reading) -> tuple[CharSet, str]:
    """The characters that the class lists, and the letters of its shorthands."""
    members = [(match.start(), match.group()) for match in _MEMBER.finditer(body)]
    ranges: list[tuple[int, int]] = []
    shorthands = ""
    index = 0
    while index < len(members):
        offset, spelling = members[index]
        first = _read_member(spelling, offset, reading)
        index += 1
        if index + 1 < len(members) and members[index][1] == "-":
            last = _read_member(members[index + 1][1], members[index + 1][0], reading)
            are_chars = isinstance(first, int) and isinstance(last, int)
            if isinstance(first, int) and isinstance(last, int) and first <= last:
                ranges.append((first, last))
                index += 2
                continue
            if are_chars or reading is Reading.PYTHON:
                raise BadSyntaxError(f"bad character range {spelling}-{members[index + 1][1]}", offset)
            members[index] = (offset, r"\-")  # beside a shorthand, the hyphen is itself
        if isinstance(first, str):
            shorthands += first
        else:
            ranges += [(first, first)] if isinstance(first, int) else first.ranges
    return CharSet(ranges), shorthands


def _read_member(spelling: str, offset: int, reading: Reading) -> int | str | CharSet:
    """A code point, the letter of a shorthand, or the characters of a property."""
    if len(spelling) == 1:
        return ord(spelling)
    letter, argument = spelling[1], spelling[2:].strip("{}")
    if letter in "dswDSW":
        return letter
    if letter in _CONTROLS:
        return _CONTROLS[letter]
    if letter in "01234567":
        return int(spelling[1:], 8)
    if not argument:
        if reading is Reading.PYTHON and letter.isascii() and letter.isalnum():
            raise BadSyntaxError(f"bad escape {spelling}", offset)
        return ord(letter)
    if letter in "pP":
        named = property_chars(argument)
        if named is None:
            raise BadSyntaxError(f"unknown Unicode property {argument!r}", offset)
        return named if letter == "p" else ~named
    if letter == "c":
        return ord(argument) % 32
    if letter == "N":
        try:
            return ord(unicodedata.lookup(argument))
        except (KeyError, TypeError, UnicodeError):  # a named sequence gives a TypeError
            raise BadSyntaxError(f"unknown character name {argument!r}", offset) from None
    if "\\" in argument:
        return ord(bytes.fromhex(argument.replace("\\u", "")).decode("utf-16-be"))
    if (code := int(argument, 16)) > sys.maxunicode:
        raise BadSyntaxError(f"{spelling} is beyond the last Unicode character", offset)
    return code
