"""Plain rules, the form that export works on: alternatives of characters, tokens, references and repeats."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from structgen.automata import CharSet
from structgen.errors import GrammarError
from structgen.ir.graphs import bottom_up, derivable
from structgen.limits import Budget

_STEPS_PER_RULE, _STEPS_PER_SYMBOL = 8, 4
"""A rule pays as it is made for all the passes that will visit it, so a grammar too large is refused early."""


@dataclass(eq=False, slots=True)
class PlainRule:
    name: str
    """What its printed name is made from; it need not be unique."""
    options: list[Option] = field(default_factory=list, repr=False)
    is_named: bool = False
    """Whether the name means something to a reader, so that the rule should keep a line of its own."""
    is_shared: bool = False
    """Whether it serves places with different names, so that the name of any one of them would mislead."""


@dataclass(frozen=True, slots=True)
class TokenSet:
    """One token: by inclusive id ranges, or else by its text in angle brackets."""

    ranges: tuple[tuple[int, int], ...]
    piece: str = ""
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Guard:
    """No text, where the next character is not in the set. Element rules have no such thing."""

    chars: CharSet


class Counted(NamedTuple):
    body: Atom
    low: int
    high: int | None


Atom = str | CharSet | TokenSet | Guard | PlainRule
Symbol = Atom | Counted
Option = tuple[Symbol, ...]


def counted(body: Atom, low: int, high: int | None) -> Option:
    """The symbols, if any, for `low` to `high` of the body."""
    return () if high == 0 else (body,) if low == high == 1 else (Counted(body, low, high),)


def unrolled(repeat: Counted) -> Option:
    """At least one round of the repeat, with the first written out."""
    body, low, high = repeat
    return body, *counted(body, max(low - 1, 0), None if high is None else high - 1)


def atom_of(symbol: Symbol) -> Atom:
    return symbol.body if isinstance(symbol, Counted) else symbol


def atoms_of(rule: PlainRule) -> list[Atom]:
    # Every pass comes here for every symbol, so `atom_of` is written out.
    return [symbol.body if isinstance(symbol, Counted) else symbol for option in rule.options for symbol in option]


def substituted(rule: PlainRule, stand_ins: Mapping[Atom, PlainRule]) -> list[Option]:
    """The rule's options, with some atoms replaced."""
    return [
        tuple(
            Counted(stand_ins.get(symbol.body, symbol.body), symbol.low, symbol.high)
            if isinstance(symbol, Counted)
            else stand_ins.get(symbol, symbol)
            for symbol in option
        )
        for option in rule.options
    ]


def references(rule: PlainRule) -> list[PlainRule]:
    """The rules in its body, once for each use."""
    return [atom for atom in atoms_of(rule) if isinstance(atom, PlainRule)]


def reachable(start: PlainRule) -> list[PlainRule]:
    """The rules in use; outside cycles, each comes after those that it refers to."""
    return bottom_up([start], references)


def rules_in_order(start: PlainRule) -> list[PlainRule]:
    """The start, then each rule in the order of first use."""
    rules, seen = [start], {start}
    for rule in rules:
        for used in references(rule):
            if used not in seen:
                seen.add(used)
                rules.append(used)
    return rules


def _unavoidable(option: Option) -> list[Atom]:
    return [atom_of(symbol) for symbol in option if not isinstance(symbol, Counted) or symbol.low]


def nullable_rules(rules: Iterable[PlainRule]) -> set[Atom]:
    """The rules that match the empty text, taking every guard to pass."""
    return derivable(
        (rule, [atom for atom in _unavoidable(option) if not isinstance(atom, Guard)])
        for rule in rules
        for option in rule.options
        if not (option and isinstance(option[0], str | CharSet))  # most options, at no cost
    )


def is_nullable(symbol: Symbol, nullable: set[Atom]) -> bool:
    if isinstance(symbol, Counted):
        return symbol.low == 0 or symbol.body in nullable
    return symbol in nullable


def leading(option: Option, nullable: set[Atom]) -> Iterator[Symbol]:
    """The symbols that can match the option's first character."""
    for symbol in option:
        yield symbol
        if not is_nullable(symbol, nullable):
            return


def left_corners(options: Iterable[Option], nullable: set[Atom]) -> list[PlainRule]:
    """The rules that a top-down parser enters before it reads anything."""
    symbols = (symbol for option in options for symbol in leading(option, nullable))
    return [atom for symbol in symbols if isinstance(atom := atom_of(symbol), PlainRule)]


def trim(start: PlainRule) -> None:
    """Drop the alternatives that can never finish: llama.cpp would follow them into a dead end."""
    rules = reachable(start)
    dead = set(rules) - derivable(
        (rule, [atom for atom in _unavoidable(option) if isinstance(atom, PlainRule)])
        for rule in rules
        for option in rule.options
    )
    if start in dead:
        raise GrammarError("cannot export: the grammar matches no text that element rules can express")
    for rule in rules if dead else ():
        live = [option for option in rule.options if dead.isdisjoint(_unavoidable(option))]
        rule.options = [tuple(symbol for symbol in option if atom_of(symbol) not in dead) for option in live]


class Builder:
    """Makes rules on demand and fills them in later, so that neither cycles nor depth need recursion."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.context = "root"
        """The name of the rule being filled, which lends it to the parts."""
        self._rules: dict[Hashable, PlainRule] = {}
        self._unfilled: list[tuple[PlainRule, Callable[[], Iterable[Option]]]] = []

    def rule(
        self, key: Hashable, options: Callable[[], Iterable[Option]], name: str = "", is_named: bool = False
    ) -> PlainRule:
        """The one rule for this key."""
        rule = self._rules.get(key)
        if rule is None:
            rule = self._rules[key] = PlainRule(name or self.context, is_named=is_named)
            self._unfilled.append((rule, options))
        rule.is_shared |= rule.name != (name or self.context)
        return rule

    def group(self, options: Iterable[Option]) -> PlainRule:
        return PlainRule(self.context, list(options))

    def fill(self) -> None:
        while self._unfilled:
            rule, options = self._unfilled.pop()
            self.context = rule.name
            rule.options = list(options())
            symbols = sum(map(len, rule.options))
            self.budget.spend(_STEPS_PER_RULE + _STEPS_PER_SYMBOL * symbols, on="exporting the grammar")
