"""Regexes to terms: Python's, which match whole texts, and JSON Schema's, which are searched for."""

import re
import warnings
from functools import cached_property, lru_cache

from structgen.automata import NOTHING, Term, complement, intersection, union
from structgen.errors import GrammarError
from structgen.frontends.regex.classes import PLAIN_DIGITS, Reading
from structgen.frontends.regex.lowering import full_match, search
from structgen.frontends.regex.parser import SeparateDialectsError, parse
from structgen.frontends.regex.syntax import Expression

__all__ = ["SchemaPattern", "is_valid_pattern", "python_pattern", "python_pattern_to_write", "schema_pattern"]

_MAY_NEGATE = re.compile(r"\(\?(?:<?!|>)|[*+?}]\+")  # there, fewer digits let more texts through
_PYTHON_ONLY_GROUP = re.compile(r"(?:[^\\\[(]|\\.|\[(?:[^\\\]]|\\.)*+\]|\((?!\?[^:=!<]))*+\(", re.DOTALL)


@lru_cache(maxsize=1024)
def python_pattern(pattern: str | re.Pattern[str], flags: int = 0) -> Term:
    """The texts for which `re.fullmatch` succeeds."""
    if isinstance(pattern, re.Pattern):
        flags, pattern = pattern.flags | flags, pattern.pattern
    if not isinstance(pattern, str):
        raise GrammarError(f"a regex must be text, not {type(pattern).__name__}")
    return full_match(parse(pattern, flags))


def python_pattern_to_write(pattern: str | re.Pattern[str], flags: int = 0) -> Term:
    r"""The texts in which each `\d` is one of 0 to 9, if there are any. Models do write the other digits."""
    whole, plain = python_pattern(pattern, flags), python_pattern(pattern, int(flags) | PLAIN_DIGITS)
    source = pattern if isinstance(pattern, str) else pattern.pattern
    if _MAY_NEGATE.search(source):
        plain = intersection(whole, plain)
    return whole if plain is NOTHING else plain


class SchemaPattern:
    """An unanchored ECMA-262 pattern. Validators written in Python read it with `re`, so both meanings count."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._agreed = self._trees(Reading.BOTH)

    @cached_property
    def matching(self) -> Term:
        """The strings in which both dialects find the pattern."""
        return intersection(*map(search, self._agreed))

    @cached_property
    def failing(self) -> Term:
        """The strings in which neither dialect finds it."""
        return complement(union(*map(search, self._trees(Reading.EITHER))))

    def search(self, text: str) -> bool:
        """Whether ECMA-262 finds the pattern in the text. It never backtracks."""
        return self._standard.matches(text)

    @cached_property
    def _standard(self) -> Term:
        return search(parse(self.source, reading=Reading.ECMA))

    def _trees(self, reading: Reading) -> list[Expression]:
        try:
            return [parse(self.source, reading=reading)]
        except SeparateDialectsError:
            trees = [parse(self.source, reading=Reading.ECMA)]
        return [*trees, parse(self.source)] if _compiles(self.source) else trees


@lru_cache(maxsize=2048)
def schema_pattern(pattern: str) -> SchemaPattern:
    """Raises `GrammarError` if the pattern is malformed or unsupported."""
    return SchemaPattern(pattern)


def is_valid_pattern(pattern: str) -> bool:
    """Whether the text is a regex in both dialects."""
    return _compiles(pattern) and not _PYTHON_ONLY_GROUP.match(pattern)


def _compiles(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):  # `re` warns of sets that it may read differently one day
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError, ValueError):
        return False
    return True
