"""GBNF, llama.cpp's grammar notation, to the IR."""

import re
from collections.abc import Mapping
from difflib import get_close_matches

from structgen.errors import GrammarError
from structgen.frontends.context_free import prune
from structgen.frontends.folding import fold
from structgen.frontends.gbnf.parser import Definitions
from structgen.frontends.syntax_errors import syntax_error
from structgen.ir import Node, Rule
from structgen.limits import LIMITS

__all__ = ["lower_gbnf", "read_gbnf"]


def lower_gbnf(source: str, start: str = "root", rules: Mapping[str, Node] | None = None) -> Node:
    """The language of the rule `start`. `rules` defines names that the source only uses."""
    return fold(read_gbnf(source, start, rules))


def read_gbnf(source: str, start: str = "root", rules: Mapping[str, Node] | None = None) -> Rule:
    """The same language rule for rule, which is slow to mask but exports with all its names."""
    if len(source) > LIMITS.source_size:
        raise LIMITS.exceeded("source_size", "the GBNF text")
    source = source.removeprefix("\ufeff")
    if half := re.search("[\ud800-\udfff]", source):
        raise syntax_error(source, half.start(), f"U+{ord(half[0]):04X} is not a Unicode character")
    parsed = Definitions(source)
    supplied = rules or {}
    for name, rule in parsed.rules.items():
        if name in supplied and name in parsed.defined_at:
            raise syntax_error(source, parsed.defined_at[name], f"rule {name!r} is defined here and passed in as well")
        if name in supplied:
            rule.body = supplied[name]
        elif name not in parsed.defined_at:
            hint = _suggestion(name, [*parsed.defined_at, *supplied])
            raise syntax_error(source, parsed.first_seen_at[name], f"rule {name!r} is not defined{hint}")
    if start not in parsed.defined_at:
        hint = _suggestion(start, list(parsed.defined_at)) or "; define it, or name another as the start"
        raise GrammarError(f"the grammar has no rule {start!r}{hint}")

    def error_at(rule: Rule, cause: str) -> GrammarError:
        return syntax_error(source, parsed.defined_at.get(rule.name, parsed.first_seen_at.get(rule.name, 0)), cause)

    return prune(parsed.rules[start], error_at)


def _suggestion(name: str, known: list[str]) -> str:
    return "".join(f"; did you mean {match!r}?" for match in get_close_matches(name, known, 1))
