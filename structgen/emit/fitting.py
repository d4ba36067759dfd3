"""Keeps plain rules inside the limits of llama.cpp, and clear of its faults."""

from collections import defaultdict

from structgen.automata import CharSet
from structgen.emit.rules import (
    Atom,
    Counted,
    Option,
    PlainRule,
    Symbol,
    TokenSet,
    atoms_of,
    counted,
    left_corners,
    nullable_rules,
    reachable,
    substituted,
    unrolled,
)
from structgen.errors import GrammarError
from structgen.ir.graphs import bottom_up
from structgen.limits import Budget

MOST_REPEATS = 2000
"""Above this, llama.cpp refuses a minimum, and silently reads a maximum as no bound."""
_BLOCK = 100
_STEPS_PER_FACTOR = 50
_DEEPEST_CORNER = 120
"""llama.cpp follows 256 leftmost references, and a repeat adds one to each of ours."""
_MOST_CORNER_PATHS = 20_000_000
"""Its check for left recursion walks every path of leftmost references."""


def listed_ranges(members: CharSet) -> tuple[bool, tuple[tuple[int, int], ...]]:
    """Whether to negate a class, and the ranges to list; none if it holds every character.

    Only ASCII is ever negated: llama.cpp rejects the first bytes of a character whose neighbour is excluded.
    """
    others = (~members).ranges
    return (True, others) if not others or others[-1][1] < 0x80 else (False, members.ranges)


def fit(start: PlainRule, budget: Budget) -> None:
    _factor_counts(start, budget)
    _separate_token_sets(start)
    _flatten_corners(start, budget)


def _factor_counts(start: PlainRule, budget: Budget) -> None:
    blocks: dict[Atom, PlainRule] = {}

    def factored(symbol: Symbol, name: str) -> Option:
        if not isinstance(symbol, Counted) or max(symbol.low, symbol.high or 0) <= MOST_REPEATS:
            return (symbol,)
        budget.spend(_STEPS_PER_FACTOR, on="splitting large counts into blocks")
        body, low, high = symbol
        block = blocks.setdefault(body, PlainRule(f"{name}-block", [counted(body, _BLOCK, _BLOCK)], is_named=True))

        def repeats(atom: Atom, low: int, high: int | None) -> Option:
            return tuple(part for symbol in counted(atom, low, high) for part in factored(symbol, name))

        if low > _BLOCK:
            whole, rest = divmod(low, _BLOCK)
            return repeats(block, whole, whole) + repeats(body, rest, high and high - whole * _BLOCK)
        # Each length has one split into blocks and a rest, which keeps llama.cpp's stacks few.
        whole, rest = divmod((high or 0) - low, _BLOCK)
        shorter = repeats(block, 0, whole - 1) + repeats(body, 0, _BLOCK - 1)
        longest = repeats(block, whole, whole) + repeats(body, 0, rest)
        return *counted(body, low, low), PlainRule(name, [shorter, longest])

    for rule in reachable(start):
        rule.options = [
            tuple(part for symbol in option for part in factored(symbol, rule.name)) for option in rule.options
        ]


def _separate_token_sets(start: PlainRule) -> None:
    """llama.cpp factors a common start out of alternatives, one rule deep, and aborts if that cuts a token set."""
    rules = reachable(start)
    alike: defaultdict[int, set[TokenSet]] = defaultdict(set)
    for atom in (atom for rule in rules for atom in atoms_of(rule)):
        if isinstance(atom, TokenSet) and atom.ranges:
            alike[atom.ranges[0][0]].add(atom)
    hidden: dict[Atom, PlainRule] = {
        tokens: PlainRule("tokens", [(PlainRule("tokens", [(tokens,)], is_named=True),)], is_named=True)
        for sets in alike.values()
        if len(sets) > 1
        for tokens in sets
    }
    for rule in rules if hidden else ():
        rule.options = substituted(rule, hidden)


def _flatten_corners(start: PlainRule, budget: Budget) -> None:
    rules = reachable(start)
    nullable = nullable_rules(rules)
    depths: dict[PlainRule, int] = {}
    paths: dict[PlainRule, int] = {}
    flattened: set[PlainRule] = set()

    def depth(options: list[Option]) -> int:
        return 1 + max((depths[corner] for corner in left_corners(options, nullable)), default=0)

    def is_shallow(rule: PlainRule) -> bool:
        # Opening every flattened rule again would make a long chain quadratic.
        return depths[rule] < (_DEEPEST_CORNER - 10 if rule in flattened else _DEEPEST_CORNER // 2)

    for rule in bottom_up(rules, lambda rule: left_corners(rule.options, nullable)):
        if depth(rule.options) > _DEEPEST_CORNER:
            options, seen, rule.options = rule.options, set(rule.options), []
            flattened.add(rule)
            for option in options:
                if all(map(is_shallow, left_corners([option], nullable))):
                    rule.options.append(option)
                    continue
                opened = [way for way in _opened(option) if way not in seen]
                budget.spend(sum(map(len, opened)), on="flattening a long chain of rules")
                seen.update(opened)
                options.extend(opened)
        depths[rule] = depth(rule.options)
        paths[rule] = 1 + sum(paths[corner] for corner in left_corners(rule.options, nullable))
        if paths[rule] > _MOST_CORNER_PATHS:
            raise GrammarError(f"cannot export: rule {rule.name!r} can start in more ways than llama.cpp can follow")


def _opened(option: Option) -> list[Option]:
    """The option with its first symbol replaced by what that stands for."""
    first, rest = option[0], option[1:]
    if isinstance(first, Counted):
        return [unrolled(first) + rest] if first.low else [unrolled(first) + rest, rest]
    return [way + rest for way in first.options] if isinstance(first, PlainRule) else [option]
