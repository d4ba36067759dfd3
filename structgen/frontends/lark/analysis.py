"""For each rule: the words it can begin with, how it can be empty, and the boundaries it can end at."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from structgen.frontends.lark.lexicon import Lexicon
from structgen.frontends.lark.scanning import Boundary
from structgen.frontends.lark.symbols import Barrier, Productions, Symbol, Terminal, Word
from structgen.ir.graphs import bottom_up
from structgen.limits import Budget

T = TypeVar("T")
Bars = frozenset[frozenset[str]]
"""The terminals that each way of being empty bars. No way at all means that the symbol cannot be empty."""
PLAINLY_EMPTY: Bars = frozenset([frozenset()])
_NEVER_EMPTY: Bars = frozenset()
_NOWHERE: frozenset[Boundary] = frozenset()


def barring(boundaries: frozenset[Boundary], bars: Bars) -> frozenset[Boundary]:
    """The boundaries after a symbol that is empty in one of these ways."""
    if bars == PLAINLY_EMPTY:
        return boundaries
    return frozenset(Boundary(end.required, end.trackers, end.barred | names) for end in boundaries for names in bars)


def chained(first: Bars, second: Bars) -> Bars:
    if first == PLAINLY_EMPTY:
        return second
    return frozenset(one | other for one in first for other in second)


class Analysis:
    def __init__(self, productions: Productions, use_guards: bool) -> None:
        self.rules = rules = productions.rules
        self._budget = Budget()
        uses = {
            name: {symbol: None for body in bodies for symbol in body if isinstance(symbol, str)}
            for name, bodies in rules.items()
        }
        self._order = bottom_up([productions.start], uses.__getitem__)
        self._users = defaultdict(list)
        for name in self._order:
            for used in uses[name]:
                self._users[used].append(name)
        symbols = [symbol for name in self._order for body in rules[name] for symbol in body]
        words = dict.fromkeys(symbol for symbol in symbols if isinstance(symbol, Word))
        terminals = [word for word in words if isinstance(word, Terminal)]
        gaps = dict.fromkeys([productions.gap, *(word.gap for word in words)])

        self._bars: dict[str, Bars] = {}
        self._first: dict[str, frozenset[Word]] = {}
        self._settle(self._bars, self._bars_of)
        self._settle(self._first, lambda body: self._edge_words(body, self._first))
        ignored = [terminal for gap in gaps for terminal in gap]
        self.lexicon = Lexicon(terminals + ignored, self._followers() if use_guards else None)
        self.openings = self.lexicon.gap(productions.gap, self.lexicon.start).all_labels
        """The boundaries before the first word."""
        self._exits = self._trace_boundaries(productions.start)

    def bars(self, symbol: Symbol) -> Bars:
        if isinstance(symbol, str):
            return self._bars[symbol]
        return frozenset([symbol.names]) if isinstance(symbol, Barrier) else _NEVER_EMPTY

    def first(self, symbol: Symbol) -> frozenset[Word]:
        return _words_of(symbol, self._first)

    def exits(self, symbol: Symbol, before: frozenset[Boundary]) -> frozenset[Boundary]:
        """At least every boundary at which a text of the symbol ends. For a rule, they come from all its uses."""
        if isinstance(symbol, Word):
            return self.lexicon.exits(symbol, before)
        filled = self.filled_exits(symbol) if isinstance(symbol, str) else _NOWHERE
        return filled | barring(before, bars) if (bars := self.bars(symbol)) else filled

    def filled_exits(self, rule: str) -> frozenset[Boundary]:
        """The exits of the rule's texts other than the empty one."""
        return self._exits[rule]

    def _settle(self, facts: dict[str, frozenset[T]], of_body: Callable[[Sequence[Symbol]], Iterable[T]]) -> None:
        """Fills `facts` with the least sets that hold what each of a rule's productions gives."""
        facts.update(dict.fromkeys(self._order, frozenset()))
        stale = dict.fromkeys(reversed(self._order))
        while stale:
            batch, stale = stale, {}
            while batch:
                name, _ = batch.popitem()
                found = facts[name].union(*map(of_body, self.rules[name]))
                self._budget.spend(1 + len(found) // 16, on="analysing the grammar's rules")
                if len(found) > len(facts[name]):
                    facts[name] = found
                    stale.update({user: None for user in self._users[name] if user not in batch})

    def _bars_of(self, body: Sequence[Symbol]) -> Bars:
        bars = PLAINLY_EMPTY
        for symbol in body:
            if not (bars := chained(bars, self.bars(symbol))):
                break
        return bars

    def _edge_words(self, body: Sequence[Symbol], facts: dict[str, frozenset[Word]]) -> set[Word]:
        words: set[Word] = set()
        for symbol in body:
            words |= _words_of(symbol, facts)
            if not self.bars(symbol):
                break
        return words

    def _trace_boundaries(self, start: str) -> dict[str, frozenset[Boundary]]:
        """Runs the lexicon through the productions, so that a word is read only after what can really precede it."""
        entries, exits = dict.fromkeys(self._order, _NOWHERE), dict.fromkeys(self._order, _NOWHERE)
        entries[start], stale = self.openings, {start: None}

        def trace(body: Sequence[Symbol], entry: frozenset[Boundary]) -> frozenset[Boundary]:
            empty, filled = entry, _NOWHERE
            for symbol in body:
                before = filled | empty if empty else filled
                self._budget.spend(1 + len(before) // 16, on="following look-arounds from terminal to terminal")
                if isinstance(symbol, str) and not before <= entries[symbol]:
                    entries[symbol] |= before
                    stale[symbol] = None
                if isinstance(symbol, Word):
                    empty, filled = _NOWHERE, self.lexicon.exits(symbol, before)
                else:
                    ends, bars = exits[symbol] if isinstance(symbol, str) else _NOWHERE, self.bars(symbol)
                    empty, filled = barring(empty, bars), ends | barring(filled, bars)
                if not empty and not filled:
                    break
            return filled

        while stale:
            name = next(iter(stale))
            del stale[name]
            found = exits[name].union(*(trace(body, entries[name]) for body in self.rules[name]))
            if len(found) > len(exits[name]):
                exits[name] = found
                stale.update(dict.fromkeys(self._users[name]))
        return exits

    def _followers(self) -> dict[Word, set[Word]]:
        """The words that can come after each word."""
        neighbours: defaultdict[Symbol, set[Word]] = defaultdict(set)
        for name in self._order:
            for body in self.rules[name]:
                following: frozenset[Word] = frozenset()
                for symbol in reversed(body):
                    neighbours[symbol] |= following
                    following = following | self.first(symbol) if self.bars(symbol) else self.first(symbol)
        last: dict[str, frozenset[Word]] = {}
        self._settle(last, lambda body: self._edge_words(body[::-1], last))
        followers: defaultdict[Word, set[Word]] = defaultdict(set)
        for symbol, words in neighbours.items():
            for word in _words_of(symbol, last):
                followers[word] |= words
        return followers


def _words_of(symbol: Symbol, facts: dict[str, frozenset[Word]]) -> frozenset[Word]:
    if isinstance(symbol, str):
        return facts[symbol]
    return frozenset([] if isinstance(symbol, Barrier) else [symbol])
