"""Regex text to its syntax tree, in either dialect."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from structgen.automata import CharSet
from structgen.frontends.regex.atomic import atomic
from structgen.frontends.regex.classes import ESCAPE, BadSyntaxError, Reading, class_chars, within_line
from structgen.frontends.regex.syntax import (
    ANY,
    END,
    END_OR_LAST_NEWLINE,
    START,
    Alternation,
    Expression,
    Literal,
    Look,
    OneOf,
    Repeat,
    Series,
    looks,
    word_boundary,
)
from structgen.frontends.regex.unicode import fold_case
from structgen.frontends.syntax_errors import syntax_error
from structgen.limits import LIMITS, Budget

_PIECE = re.compile(
    rf"""(?P<text> [^\\\[(){{|*+?.^$\s\#]+ (?![*+?{{\s\#]|\(\?\#) )
    | (?P<set> \[ \^?+ \]?+ (?:[^\]\\]|\\.)*+ \] )
    | (?P<quantifier> (?: [*+?] | \{{ (?: [0-9]+ | [0-9]*,[0-9]* ) \}} ) [?+]? )
    | (?P<reference> \\(?![0-7]{{3}})[1-9] | \\k<\w+> | \(\?P= | \(\?\( )
    | (?P<escape> {ESCAPE} )
    | (?P<comment> \(\?\# (?:[^)\\]|\\.)*+ \) )
    | (?P<flags> \(\? (?=[a-zL-]) [a-zL]* (?:-[a-z]+)? [:)] )
    | (?P<open> \( (?: \? (?: [:=!>] | <[=!] | P?<(?!\d)[\w$]+> ) | (?!\?) ) )
    | (?P<char> . )""",
    re.VERBOSE | re.DOTALL,
)
# In ECMA-262, [] and [^] are whole classes. Where that would leave a stray ], Python's reading was meant.
_EMPTY_SET = re.compile(r"\[\^?\](?!(?:[^\[\]\\]|\\.)*+\[?\])", re.DOTALL)
_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "u": re.UNICODE, "x": re.VERBOSE}
_COUNTS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_COUNT_DIGITS = 10  # as many as `re` takes
_IGNORECASE, _VERBOSE = int(re.IGNORECASE), int(re.VERBOSE)  # arithmetic on the enum is slow
_FAULTS = {
    "(": "unknown or unfinished kind of group",
    "[": "this character class is never closed",
    "\\": "the pattern ends in a backslash",
}
_EMPTY_TEXT_HAS_NO_NON_BOUNDARY = re.match(r"\B", "") is None  # so until Python 3.14


class SeparateDialectsError(Exception):
    """One tree cannot stand for two dialects: how far an atomic group reads depends on each one's classes."""


@dataclass(slots=True)
class _Group:
    opener: str
    offset: int
    flags: int
    reading: Reading
    items: list[Expression] = field(default_factory=list)
    options: list[Expression] = field(default_factory=list)

    def end_option(self) -> None:
        self.options.append(self.items[0] if len(self.items) == 1 else Series(*self.items))
        self.items = []

    def atomic(self, body: Expression) -> Expression:
        if self.reading in (Reading.BOTH, Reading.EITHER):
            raise SeparateDialectsError
        return atomic(body)

    def close(self) -> Expression:
        self.end_option()
        body = self.options[0] if len(self.options) == 1 else Alternation(*self.options)
        if self.opener == "(?>":
            return self.atomic(body)
        if self.opener[-1:] not in ("=", "!"):
            return body
        behind = "<" in self.opener
        if behind and any(not look.behind and look.body.longest > after for look, _, after in looks(body)):
            raise BadSyntaxError("a look-behind that also looks past its own end is unsupported")
        return Look(body, behind=behind, negated=self.opener[-1] == "!")


def parse(pattern: str, flags: int = 0, reading: Reading = Reading.PYTHON) -> Expression:
    if len(pattern) > LIMITS.source_size:
        raise LIMITS.exceeded("source_size", "the regex")
    parser = _Parser(pattern, _Group("", 0, int(flags), reading))
    try:
        return parser.parse()
    except BadSyntaxError as fault:
        raise syntax_error(pattern, parser.offset + fault.offset, fault.cause) from None


class _Parser:
    def __init__(self, pattern: str, root: _Group) -> None:
        self.pattern = pattern
        self.group = root
        self.outer: list[_Group] = []
        self.offset = 0
        """The start of the piece being read."""
        self.end = 0
        self.can_repeat = False
        self.budget = Budget()

    def parse(self) -> Expression:
        while piece := _PIECE.match(self.pattern, self.end):
            self.offset, self.end = piece.span()
            self._read(piece.lastgroup, piece.group())
        if self.outer:
            self.offset = self.group.offset
            raise BadSyntaxError("this group is never closed")
        return self.group.close()

    def _read(self, kind: str | None, piece: str) -> None:
        group = self.group
        self.budget.spend(2 * len(piece) if group.flags & _IGNORECASE else 2, on="reading the regex")
        if kind == "text":
            self._add(_text(piece, group.flags))
        elif kind == "quantifier":
            self._repeat(piece)
        elif piece[0] == "[":
            self._add(self._set(piece))
        elif kind == "escape":
            self._add(_escape(piece, group.flags, group.reading))
        elif kind == "open":
            self._open(piece, group.flags)
        elif kind == "flags":
            self._set_flags(piece)
        elif kind == "reference":
            raise BadSyntaxError("back-references are unsupported, since no grammar can hold them; use a validator")
        elif kind == "char":
            self._read_char(piece)

    def _read_char(self, char: str) -> None:
        group = self.group
        if char == ")":
            if not self.outer:
                raise BadSyntaxError("this parenthesis closes no group")
            self.group, self.offset = self.outer.pop(), group.offset
            self._add(group.close())
        elif char == "|":
            group.end_option()
            self.can_repeat = False
        elif char in ".^$":
            self._add(_symbol(char, group.flags, group.reading))
        elif char in _FAULTS:
            raise BadSyntaxError(_FAULTS[char])
        elif not group.flags & _VERBOSE or char not in " \t\n\r\v\f#":
            self._add(_text(char, group.flags))
        elif char == "#":
            self.end = self.pattern.find("\n", self.end) + 1 or len(self.pattern)

    def _add(self, item: Expression) -> None:
        self.group.items.append(item)
        self.can_repeat = True

    def _open(self, opener: str, flags: int) -> None:
        if len(self.outer) >= LIMITS.nesting:
            raise LIMITS.exceeded("nesting", "the depth of the regex's groups")
        reading = self.group.reading
        self.outer.append(self.group)
        self.group = _Group(opener, self.offset, flags, reading.negated() if opener[-1] == "!" else reading)
        self.can_repeat = False

    def _set_flags(self, piece: str) -> None:
        group = self.group
        added, _, removed = piece[2:-1].partition("-")
        if unknown := set(added + removed) - _FLAGS.keys():
            raise BadSyntaxError(f"unsupported flag {min(unknown)!r}")
        flags = group.flags & ~re.ASCII if "u" in added else group.flags
        flags = int((flags | sum({_FLAGS[letter] for letter in added})) & ~sum({_FLAGS[letter] for letter in removed}))
        if piece[-1] == ":":
            self._open(piece, flags)
        elif group.reading is Reading.PYTHON and (self.outer or group.items or group.options):
            raise BadSyntaxError(f"flags belong at the start of the pattern, or in a group: {piece[:-1]}:...)")
        else:
            group.flags = flags

    def _set(self, piece: str) -> Expression:
        reading = self.group.reading
        if reading is not Reading.PYTHON and (empty := _EMPTY_SET.match(self.pattern, self.offset)):
            piece, self.end = empty.group(), empty.end()
        if piece == "[":
            raise BadSyntaxError(_FAULTS[piece])
        opening = 2 if piece[1] == "^" else 1
        self.offset += opening
        self.budget.spend(len(piece), on="reading the regex")
        allowed = class_chars(piece[opening:-1], opening == 2, self.group.flags, reading)
        self.budget.spend(len(allowed.ranges) // 2, on="building the regex's classes")
        return OneOf(allowed)

    def _repeat(self, piece: str) -> None:
        if not self.can_repeat:
            raise BadSyntaxError("there is nothing here to repeat")
        low, high = _COUNTS.get(piece[0]) or _counts(piece[1 : piece.index("}")])
        mode = piece[-1] if len(piece) > 1 else ""
        items = self.group.items
        item = Repeat(items[-1], low, high, greedy=mode != "?")
        items[-1] = self.group.atomic(item) if mode == "+" else item
        self.can_repeat = False


def _counts(spelling: str) -> tuple[int, int | None]:
    first, comma, last = spelling.partition(",")
    if max(len(first), len(last)) > _COUNT_DIGITS:
        raise BadSyntaxError("the count is too large")
    low = int(first or 0)
    high = int(last) if last else None if comma else low
    if high is not None and high < low:
        raise BadSyntaxError("the lower count is above the upper one")
    return low, high


def _text(text: str, flags: int) -> Expression:
    if not flags & _IGNORECASE:
        return Literal(text)
    letters = [OneOf(fold_case(CharSet.of(char), bool(flags & re.ASCII))) for char in text]
    return letters[0] if len(letters) == 1 else Series(*letters)


@lru_cache(maxsize=256)
def _symbol(symbol: str, flags: int, reading: Reading) -> Expression:
    if symbol == ".":
        return ANY if flags & re.DOTALL else OneOf(within_line(reading))
    if flags & re.MULTILINE:
        return Look(OneOf(within_line(reading.negated())), behind=symbol == "^", negated=True)
    if symbol == "^":
        return START
    return END_OR_LAST_NEWLINE if reading in (Reading.PYTHON, Reading.EITHER) else END


@lru_cache(maxsize=1024)
def _escape(piece: str, flags: int, reading: Reading) -> Expression:
    letter = piece[1]
    if letter in "AZz":
        return START if letter == "A" else END
    if letter not in "bB":
        return OneOf(class_chars(piece, False, flags, reading))
    if reading in (Reading.BOTH, Reading.EITHER):
        meanings = [_escape(piece, flags, dialect) for dialect in (Reading.ECMA, Reading.PYTHON)]
        return Series(*meanings) if reading is Reading.BOTH else Alternation(*meanings)
    boundary = word_boundary(class_chars(r"\w", False, flags, reading), negated=letter == "B")
    if letter == "B" and reading is Reading.PYTHON and _EMPTY_TEXT_HAS_NO_NON_BOUNDARY:
        return Series(boundary, Alternation(Look(ANY), Look(ANY, behind=True)))
    return boundary
