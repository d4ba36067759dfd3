"""lark's basic lexer: it takes the first terminal in its order that matches, then renames keywords."""

import math
from collections import defaultdict
from collections.abc import Mapping, Set
from functools import lru_cache, partial

from lark.common import LexerConf
from lark.lexer import PatternStr

from structgen.automata import ANY_CHAR, NOTHING, Term, Text, complement, intersection, repeat, union
from structgen.frontends.lark.symbols import Terminal
from structgen.frontends.regex.automaton import starts_with
from structgen.frontends.regex.branches import first_chars, overlap
from structgen.frontends.regex.lowering import full_match
from structgen.frontends.regex.syntax import Expression


class Competition:
    def __init__(self, lexer: LexerConf, patterns: Mapping[str, Expression]) -> None:
        terminals, ignored = lexer.terminals, lexer.ignore
        self._match = partial(lexer.re_module.match, flags=lexer.g_regex_flags)
        order = sorted(terminals, key=lambda t: (-t.priority, -t.pattern.max_width, -len(t.pattern.value), t.name))
        self._definitions = {terminal.name: terminal for terminal in order}
        self._rank = {terminal.name: rank for rank, terminal in enumerate(order)}
        self._patterns, self._ignored = patterns, ignored
        self._by_first_chars = defaultdict(list)
        for name, pattern in patterns.items():
            self._by_first_chars[first_chars(pattern.outline)].append(name)
        self._clashes: dict[str, list[str]] = {}
        self._terminals: dict[tuple[str, tuple[str, ...], tuple[Terminal, ...]], Terminal] = {}

    def gap(self, expected: Set[str]) -> tuple[Terminal, ...]:
        return tuple(self.terminal(name, expected, ()) for name in self._ignored)

    def terminal(self, name: str, expected: Set[str], gap: tuple[Terminal, ...]) -> Terminal:
        """The terminal as it is read where the lexer looks for all of `expected`."""
        others = tuple(other for other in self._clashing(name) if other in expected or other in self._ignored)
        key = (name, others, gap)
        if key not in self._terminals:
            self._terminals[key] = self._against(name, others, gap)
        return self._terminals[key]

    def _clashing(self, name: str) -> list[str]:
        if name not in self._clashes:
            own = self._patterns[name].outline
            starts = [starts for starts in self._by_first_chars if overlap(starts, first_chars(own))]
            others = sorted({n for s in starts for n in self._by_first_chars[s]} - {name}, key=self._rank.__getitem__)
            self._clashes[name] = [other for other in others if _may_clash(own, self._patterns[other].outline)]
        return self._clashes[name]

    def _against(self, name: str, others: tuple[str, ...], gap: tuple[Terminal, ...]) -> Terminal:
        pattern, rank = self._patterns[name], self._rank
        carriers = [other for other in others if self._is_keyword(name, other)]
        keywords = [other for other in others if self._is_keyword(other, name)]
        latest = max(rank[other] for other in [name, *carriers])
        rivals = [
            # The lexer settles whether a token is ignored before it renames it.
            self._patterns[carrier]
            if (name in self._ignored) != (carrier in self._ignored)
            else _misreading(self._patterns[carrier], pattern)
            for carrier in carriers
        ]
        for other in others:
            definition = self._definitions[other].pattern
            is_earlier = rank[other] < (rank[name] if isinstance(definition, PatternStr) else latest)
            is_embedded = other in keywords and set(definition.flags) <= set(self._definitions[name].pattern.flags)
            if is_earlier and not is_embedded and other not in carriers:
                rivals.append(self._patterns[other])
        renamed = union(*(self._patterns[keyword].outline for keyword in keywords if name not in self._ignored))
        if looking := [self._patterns[carrier] for carrier in carriers if self._patterns[carrier].term is None]:
            pattern, renamed = looking[0], complement(pattern.outline)  # the carrier's look-arounds must hold too
        return Terminal(name, pattern, rivals=tuple(rivals), keywords=renamed, gap=gap)

    def _is_keyword(self, name: str, carrier: str) -> bool:
        """Whether the lexer reads this string with the carrier's regex, and renames the match."""
        word, regex = self._definitions[name], self._definitions[carrier]
        if not isinstance(word.pattern, PatternStr) or isinstance(regex.pattern, PatternStr):
            return False
        found = self._match(regex.pattern.to_regexp(), word.pattern.value)
        return word.priority == regex.priority and found is not None and found.group() == word.pattern.value


def _may_clash(first: Term, second: Term) -> bool:
    if isinstance(first, Text) and isinstance(second, Text):
        return first.text.startswith(second.text) or second.text.startswith(first.text)
    return intersection(starts_with(first), starts_with(second)) is not NOTHING


@lru_cache(maxsize=4096)
def _misreading(carrier: Expression, keyword: Expression) -> Expression:
    """Matches where the carrier would read more than the keyword, or only a part of it."""
    longer = intersection(carrier.outline, repeat(ANY_CHAR, int(keyword.longest) + 1))
    unread = intersection(keyword.outline, complement(full_match(carrier)), starts_with(carrier.outline))
    return Expression((), union(longer, unread), 1, math.inf)
