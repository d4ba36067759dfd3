"""A Lark grammar as plain productions, whichever way it was given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from structgen.automata import NOTHING, CharSet, Term
from structgen.frontends.regex.syntax import Expression
from structgen.ir import Node

END_OF_TEXT = "$END"
HELPER_PREFIX = "__"
"""lark reserves it for rules that stand for groups and repeats."""


@dataclass(frozen=True, eq=False)
class Terminal:
    """A terminal as the lexer reads it at some place in the grammar."""

    name: str
    pattern: Expression
    may_stop_early: bool = False
    """Whether the parser also tries matches shorter than the one that `re` finds."""
    rivals: tuple[Expression, ...] = ()
    """The lexer tries these first, so none of them may match where this terminal begins."""
    keywords: Term = NOTHING
    """Matches that the lexer renames."""
    gap: tuple["Terminal", ...] = ()
    """The ignored terminals that may follow."""


class External(NamedTuple):
    """A rule that the caller supplies."""

    root: Node
    first_chars: CharSet


@dataclass(frozen=True, eq=False)
class Supplied:
    """The use of an `External`. No lexer reads its text."""

    name: str
    first_chars: CharSet
    gap: tuple[Terminal, ...]


@dataclass(frozen=True)
class Barrier:
    """Ends a production that an LALR parser does not reduce before these terminals, having preferred another action."""

    names: frozenset[str]


Word = Terminal | Supplied
Symbol = str | Word | Barrier
"""A string is the name of a rule."""


class Productions(NamedTuple):
    start: str
    rules: Mapping[str, Sequence[Sequence[Symbol]]]
    gap: tuple[Terminal, ...]
    """The ignored terminals that may begin the text."""
