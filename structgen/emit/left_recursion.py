"""Removes what sends a top-down parser round without reading: left recursion, and loops over the empty text."""

from collections.abc import Iterable, Iterator
from functools import partial

from structgen.emit.rules import (
    Atom,
    Builder,
    Counted,
    Option,
    PlainRule,
    Symbol,
    is_nullable,
    leading,
    left_corners,
    nullable_rules,
    reachable,
    references,
    trim,
    unrolled,
)
from structgen.ir.graphs import bottom_up, components
from structgen.limits import Budget


def remove_left_recursion(start: PlainRule, budget: Budget) -> bool:
    """Whether there was anything to remove."""
    rules = reachable(start)
    nullable = nullable_rules(rules)
    # First bring all recursion to the very front of its alternatives, out from behind parts that may be empty.
    exposed = [rule for cycle in _left_cycles(rules, nullable) for rule in cycle]
    filled = _NonEmpty(rules, nullable, budget)
    for rule in exposed:
        rule.options = [(filled.version(rule),), ()] if rule in nullable else list(filled.options(rule))
    if not exposed and not filled.has_changed_repeats:
        return False
    filled.builder.fill()
    corners = {}
    for cycle in _left_cycles(reachable(start), nullable):
        corners.update(dict.fromkeys(cycle, _LeftCorners(cycle, filled)))

    def rewritten(rule: PlainRule) -> list[PlainRule]:
        if rule in corners:
            rule.options = corners[rule].options(rule)
        return references(rule)

    bottom_up([start], rewritten)
    trim(start)
    return True


def _left_cycles(rules: list[PlainRule], nullable: set[Atom]) -> list[list[PlainRule]]:
    corners = {rule: left_corners(rule.options, nullable) for rule in rules}
    return [
        group for group in components(rules, corners.__getitem__) if len(group) > 1 or group[0] in corners[group[0]]
    ]


class _NonEmpty:
    """Versions of rules without the empty text. Every repeat is given such a body."""

    def __init__(self, rules: list[PlainRule], nullable: set[Atom], budget: Budget) -> None:
        self.builder, self.nullable = Builder(budget), nullable
        self.has_changed_repeats = False
        for rule in rules:
            rule.options = [tuple(map(self._with_filled_body, option)) for option in rule.options]
        self._original = {rule: rule.options for rule in rules}

    def _with_filled_body(self, symbol: Symbol) -> Symbol:
        if not isinstance(symbol, Counted) or symbol.body not in self.nullable:
            return symbol
        self.has_changed_repeats = True
        return Counted(self.version(symbol.body), 0, symbol.high)

    def version(self, atom: Atom) -> Atom:
        if not isinstance(atom, PlainRule) or atom not in self.nullable:
            return atom
        return self.builder.rule(atom, partial(self.options, atom), atom.name)

    def options(self, rule: PlainRule) -> Iterator[Option]:
        for option in self._original[rule]:
            yield from self.ways(option)

    def ways(self, option: Option) -> Iterator[Option]:
        """The option's non-empty texts, split by which of its symbols reads the first character."""
        for index, symbol in enumerate(leading(option, self.nullable)):
            first = unrolled(symbol) if isinstance(symbol, Counted) else (self.version(symbol),)
            self.builder.budget.spend(len(option), on="removing left recursion")
            yield *first, *option[index + 1 :]


class _LeftCorners:
    """The left-corner transform of one cycle: read an alternative that leaves it, then climb up to the goal."""

    def __init__(self, cycle: list[PlainRule], filled: _NonEmpty) -> None:
        self._filled, self._builder = filled, filled.builder
        self._exits: dict[PlainRule, PlainRule] = {}
        self._parents: dict[PlainRule, list[tuple[PlainRule, Option]]] = {rule: [] for rule in cycle}
        for rule in cycle:
            for option in rule.options:
                if isinstance(option[0], PlainRule) and option[0] in self._parents:
                    self._parents[option[0]].append((rule, option[1:]))
                else:
                    self._exits.setdefault(rule, PlainRule(rule.name)).options.append(option)

    def options(self, goal: PlainRule) -> list[Option]:
        options: list[Option] = [(exits, self._climb(rule, goal)) for rule, exits in self._exits.items()]
        self._builder.fill()
        return options

    def _climb(self, found: PlainRule, goal: PlainRule) -> PlainRule:
        """What makes a `goal` of a `found` that has just been read."""

        def options() -> Iterable[Option]:
            ways: dict[PlainRule, list[Option]] = {}
            also_found = bottom_up([found], self._parents_at_no_cost)
            for rule in also_found:
                for parent, rest in self._parents[rule]:
                    ways.setdefault(parent, []).extend(self._filled.ways(rest))
            for parent, rests in ways.items():
                yield self._builder.group(rests), self._climb(parent, goal)
            if goal in also_found:
                yield ()

        return self._builder.rule((found, goal), options, f"{goal.name}-rest")

    def _parents_at_no_cost(self, rule: PlainRule) -> list[PlainRule]:
        nullable = self._filled.nullable
        return [parent for parent, rest in self._parents[rule] if all(is_nullable(symbol, nullable) for symbol in rest)]
