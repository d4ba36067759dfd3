"""Productions to IR, with the lexer's demands on neighbouring text built into the rules.

The engine has no lexer, so the grammar is intersected with the lexicon: a rule gets a variant for each boundary
that it can start at and each set of boundaries that it must end in. Boundaries that the next words cannot tell
apart count as one, so most rules keep a single variant. Pruning then leaves no dead end.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence

from structgen import ir
from structgen.errors import GrammarError
from structgen.frontends.context_free import prune
from structgen.frontends.lark.analysis import PLAINLY_EMPTY, Analysis, Bars, barring, chained
from structgen.frontends.lark.lexicon import Speller
from structgen.frontends.lark.scanning import Boundary
from structgen.frontends.lark.symbols import END_OF_TEXT, HELPER_PREFIX, Barrier, Productions, Symbol, Word
from structgen.ir import NEVER, SKIP, Node, Rule, choice, repeated, sequence
from structgen.ir.graphs import bottom_up
from structgen.limits import Budget

Exits = frozenset[Boundary]
_Place = tuple["_Fork", Hashable]
_INLINED_DEPTH = 12
_STEPS_PER_SYMBOL = 4


class _Fork:
    """The ends of a rule's productions that share a beginning."""

    def __init__(self) -> None:
        self.onward: dict[Symbol, _Fork] = {}
        self.may_end = False
        self.first: frozenset[Word] = frozenset()
        self.bars: Bars = frozenset()


class Lowering:
    def __init__(
        self, productions: Productions, analysis: Analysis, max_ignored: int | None, supplied: Mapping[str, Node]
    ) -> None:
        self._productions, self._analysis = productions, analysis
        self._speller = Speller(analysis.lexicon, max_ignored, supplied)
        self._budget = Budget()
        self._forks: dict[str, _Fork] = {}
        self._readings: dict[tuple[frozenset[Word], Boundary], int | None] = {}
        self._reading_numbers: dict[Hashable, int] = {}
        self._partitions: dict[Hashable, dict[Hashable, Exits]] = {}
        self._variants: dict[Hashable, Node] = {}
        self._depth = 0
        self._pending: list[tuple[Rule, Boundary, Exits]] = []

    def lower(self, error_at: Callable[[Rule, str], GrammarError]) -> Node:
        analysis, start = self._analysis, self._productions.start
        possible = analysis.exits(start, analysis.openings)
        final = frozenset(end for end in possible if end.required.nullable and END_OF_TEXT not in end.barred)
        options = []
        for openings in self._classes(analysis.openings, self._fork(start), final).values():
            gap = self._speller.gap(self._productions.gap, analysis.lexicon.start, openings)
            options.append(sequence(gap, self._variant(start, next(iter(openings)), final)))
        for rule, before, exits in self._pending:
            rule.body = self._body(rule, before, exits)
        root = Rule(start, choice(*options))
        try:
            prune(root)
        except GrammarError:
            prune(_skeleton(self._productions), error_at)
            cause = f"rule {start!r} can never finish: look-arounds or the lexer's priorities rule out every text"
            raise error_at(root, cause) from None
        return root.body

    def _fork(self, name: str) -> _Fork:
        if name not in self._forks:
            self._forks[name] = _merge_beginnings(self._analysis.rules[name], self._analysis)
        return self._forks[name]

    def _behaviour(self, fork: _Fork, before: Boundary, exits: Exits) -> Hashable | None:
        """Equal for boundaries after which the fork has the same texts; None if it has none."""
        key = (fork.first, before)
        if key not in self._readings:
            reading = self._analysis.lexicon.reading
            tables = frozenset((word, table) for word in fork.first if (table := reading(word, before)))
            self._readings[key] = (
                self._reading_numbers.setdefault(tables, len(self._reading_numbers)) if tables else None
            )
        may_be_empty = bool(fork.bars) and not exits.isdisjoint(barring(frozenset([before]), fork.bars))
        return None if self._readings[key] is None and not may_be_empty else (self._readings[key], may_be_empty)

    def _classes(self, boundaries: Exits, fork: _Fork, exits: Exits) -> dict[Hashable, Exits]:
        """The boundaries after which the fork has any text, by behaviour."""
        key = (boundaries, fork.first, fork.bars, exits if fork.bars else None)
        if key not in self._partitions:
            self._budget.spend(len(boundaries), on="telling the lexer's demands apart")
            classes = defaultdict(list)
            for boundary in boundaries:
                classes[self._behaviour(fork, boundary, exits)].append(boundary)
            self._partitions[key] = {kind: frozenset(alike) for kind, alike in classes.items() if kind is not None}
        return self._partitions[key]

    def _variant(self, symbol: Symbol, before: Boundary, exits: Exits) -> Node:
        if isinstance(symbol, Barrier):
            return SKIP
        if isinstance(symbol, str):
            behaviour = self._behaviour(self._fork(symbol), before, exits)
            key = (symbol, behaviour, exits & self._analysis.filled_exits(symbol))
            if behaviour is None:
                return NEVER
            if key not in self._variants:
                self._variants[key] = rule = Rule(symbol)
                if symbol.startswith(HELPER_PREFIX) and self._depth < _INLINED_DEPTH:
                    self._depth += 1
                    self._variants[key] = rule.body = self._body(rule, before, exits)
                    self._depth -= 1
                else:
                    self._pending.append((rule, before, exits))
            return self._variants[key]
        spelling = (symbol, self._analysis.lexicon.reading(symbol, before), exits)
        if spelling not in self._variants:
            self._variants[spelling] = self._speller.word(symbol, before, exits)
        return self._variants[spelling]

    def _body(self, rule: Rule, before: Boundary, exits: Exits) -> Node:
        steps: dict[_Place, list[tuple[Node, _Place]]] = {}
        start: _Place = (self._fork(rule.name), None)
        members = {start: before}

        def onward(place: _Place) -> list[_Place]:
            boundary, steps[place] = members[place], []
            for symbol, fork in place[0].onward.items():
                ends = self._analysis.exits(symbol, frozenset([boundary]))
                for behaviour, alike in self._classes(ends, fork, exits).items():
                    self._budget.spend(_STEPS_PER_SYMBOL, on="building the lexer's demands into the rules")
                    members.setdefault((fork, behaviour), next(iter(alike)))
                    steps[place].append((self._variant(symbol, boundary, alike), (fork, behaviour)))
            return [target for _, target in steps[place]]

        rests: dict[_Place, Node] = {}
        for place in bottom_up([start], onward):
            end = SKIP if place[0].may_end and members[place] in exits else NEVER
            options = [(head, rests[target]) for head, target in steps[place]]
            if place == start:
                return _without_left_recursion(rule, end, options)
            rests[place] = choice(end, _joined(options))
        raise AssertionError("the start comes last")


def _skeleton(productions: Productions) -> Rule:
    """The rules without their words, for finding those that never finish whatever the lexer does."""
    rules = {name: Rule(name) for name in productions.rules if not name.startswith(HELPER_PREFIX)}
    nodes: dict[Symbol, Node] = dict(rules.items())

    def helpers_of(name: str) -> list[str]:
        return [
            used for body in productions.rules[name] for used in body if isinstance(used, str) and used not in rules
        ]

    for name in bottom_up(rules, helpers_of):
        bodies = productions.rules[name]
        body = choice(
            *(sequence(*(nodes.get(used, NEVER) for used in body if isinstance(used, str))) for body in bodies)
        )
        if name in rules:
            rules[name].body = body
        else:
            nodes[name] = body
    return rules[productions.start]


def _merge_beginnings(bodies: Sequence[Sequence[Symbol]], analysis: Analysis) -> _Fork:
    forks = [_Fork()]
    for body in bodies:
        fork = forks[0]
        for symbol in body:
            if symbol not in fork.onward:
                fork.onward[symbol] = _Fork()
                forks.append(fork.onward[symbol])
            fork = fork.onward[symbol]
        fork.may_end, fork.bars = True, PLAINLY_EMPTY
    for fork in reversed(forks):
        starts = [analysis.first(symbol) for symbol in fork.onward]
        for symbol, rest in fork.onward.items():
            if bars := analysis.bars(symbol):
                starts.append(rest.first)
                fork.bars |= chained(bars, rest.bars)
        fork.first = starts[0] if len(starts) == 1 else frozenset().union(*starts)
    return forks[0]


def _joined(options: list[tuple[Node, Node]]) -> Node:
    """Words with the same gap and rest become one choice, so that a long list of them can be one lexeme."""
    heads = defaultdict(list)
    for head, rest in options:
        first, gap = (head.head, head.tail) if isinstance(head, ir.Sequence) else (head, SKIP)
        heads[gap, rest].append(first)
    return choice(*(sequence(choice(*firsts), gap, rest) for (gap, rest), firsts in heads.items()))


def _without_left_recursion(rule: Rule, end: Node, options: list[tuple[Node, Node]]) -> Node:
    base = choice(end, _joined([(head, rest) for head, rest in options if head is not rule]))
    again = choice(*(rest for head, rest in options if head is rule))
    return repeated(base, 1) if base is again else sequence(base, repeated(again))
