"""Regular languages over code points: hash-consed terms with lazy derivatives, shared by all grammars."""

from structgen.automata.charset import MAX_CODE, CharSet
from structgen.automata.json_strings import Quoted, quoted, without
from structgen.automata.machines import Automaton, any_of, machine, span_of, until
from structgen.automata.regular import (
    ANY_CHAR,
    ANY_TEXT,
    Chars,
    Complement,
    Concat,
    Intersection,
    Repetition,
    Text,
    Union,
    chars,
    complement,
    concat,
    intersection,
    repeat,
    text,
    union,
)
from structgen.automata.term import EMPTY, NOTHING, Term

__all__ = [
    "ANY_CHAR",
    "ANY_TEXT",
    "EMPTY",
    "MAX_CODE",
    "NOTHING",
    "Automaton",
    "CharSet",
    "Chars",
    "Complement",
    "Concat",
    "Intersection",
    "Quoted",
    "Repetition",
    "Term",
    "Text",
    "Union",
    "any_of",
    "chars",
    "complement",
    "concat",
    "intersection",
    "machine",
    "quoted",
    "repeat",
    "span_of",
    "text",
    "union",
    "until",
    "without",
]
