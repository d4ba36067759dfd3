"""Replaces look-ahead guards by rules that know how their text may start, and what may follow it.

Characters fall into classes that no guard tells apart. A set of classes is a bit mask, where the lowest bit stands
for the empty text.
"""

from collections.abc import Iterator
from functools import partial, reduce
from operator import or_

from structgen.automata import CharSet
from structgen.emit.automaton import partition
from structgen.emit.rules import (
    Builder,
    Counted,
    Guard,
    Option,
    PlainRule,
    Symbol,
    TokenSet,
    atom_of,
    atoms_of,
    reachable,
    trim,
    unrolled,
)
from structgen.errors import GrammarError
from structgen.limits import Budget

_EMPTY = 1
_ANYHOW = -1


def without_guards(start: PlainRule, budget: Budget) -> PlainRule:
    rules = reachable(start)
    guards = dict.fromkeys(atom.chars for rule in rules for atom in atoms_of(rule) if isinstance(atom, Guard))
    if not guards:
        return start
    start.is_named = False  # the result takes over its line
    versions = _Versions(rules, list(guards), budget)
    result = PlainRule(start.name, [versions.of_symbol(start, _ANYHOW, 0)], is_named=True)
    versions.builder.fill()
    trim(result)
    return result


class _Versions:
    """A version keeps the texts that begin with a class in `starts` and may precede any class in `follows`."""

    def __init__(self, rules: list[PlainRule], guards: list[CharSet], budget: Budget) -> None:
        self.builder = Builder(budget)
        self._never = PlainRule("never")
        self._classes = partition(guards)
        self._masks: dict[CharSet | str, int] = {}
        self._firsts = dict.fromkeys(rules, 0)
        self._pending: dict[PlainRule, frozenset[int]] = dict.fromkeys(rules, frozenset())
        is_stable = False
        while not is_stable:
            is_stable = True
            budget.spend(sum(2 + 2 * len(rule.options) for rule in rules), on="exporting look-ahead")
            for rule in rules:
                first = reduce(or_, map(self._first, rule.options))
                pending = frozenset().union(*map(self._trailing_guards, rule.options))
                is_stable &= (first, pending) == (self._firsts[rule], self._pending[rule])
                self._firsts[rule], self._pending[rule] = first, pending

    def _mask(self, members: CharSet | str) -> int:
        if members not in self._masks:
            chars = CharSet.of(members) if isinstance(members, str) else members
            self._masks[members] = sum(2 << index for index, part in enumerate(self._classes) if part & chars)
        return self._masks[members]

    def _first(self, option: Option) -> int:
        """How the option's texts can start."""
        mask = 0
        for symbol in option:
            atom = atom_of(symbol)
            if isinstance(atom, PlainRule | Guard):
                first = self._firsts[atom] if isinstance(atom, PlainRule) else _EMPTY
            else:
                first = self._mask(
                    atom[0] if isinstance(atom, str) else atom if isinstance(atom, CharSet) else ~CharSet()
                )
            mask |= first & ~_EMPTY
            if not first & _EMPTY and not (isinstance(symbol, Counted) and symbol.low == 0):
                return mask
        return mask | _EMPTY

    def _trailing_guards(self, option: Option) -> frozenset[int]:
        """The guards that can still be waiting for a character when the option ends."""
        masks: frozenset[int] = frozenset()
        for symbol in reversed(option):
            atom = atom_of(symbol)
            if isinstance(atom, PlainRule | Guard):
                masks |= self._pending[atom] if isinstance(atom, PlainRule) else {self._mask(atom.chars)}
            if not self._first((symbol,)) & _EMPTY:
                break
        return masks

    def _forbidden_after(self, option: Option) -> int:
        return reduce(or_, self._trailing_guards(option), 0)

    def of_symbol(self, symbol: Symbol, starts: int, follows: int) -> Option:
        first = self._first((symbol,))
        starts, follows = starts & first, follows & self._forbidden_after((symbol,))
        if not starts or (isinstance(symbol, Guard) and follows):
            return (self._never,)
        if isinstance(symbol, PlainRule):
            options = partial(self._of_options, symbol.options, starts, follows)
            return (self.builder.rule((symbol, starts, follows), options, symbol.name, symbol.is_named),)
        if isinstance(symbol, Counted):
            if starts == first and not self._forbidden_after((symbol,)) & (first | follows):
                return (symbol._replace(body=self.builder.group([self.of_symbol(symbol.body, _ANYHOW, 0)])),)
            rounds = [unrolled(symbol)] if symbol.low else [unrolled(symbol), ()]
            return (self.builder.rule((symbol, starts, follows), partial(self._of_options, rounds, starts, follows)),)
        if isinstance(symbol, Guard):
            return ()
        if starts == first:
            return (symbol,)
        if isinstance(symbol, TokenSet | str):
            raise GrammarError("cannot export a look-ahead into a token element")
        return (symbol & reduce(or_, [part for index, part in enumerate(self._classes) if starts & 2 << index]),)

    def _of_options(self, options: list[Option], starts: int, follows: int) -> Iterator[Option]:
        for option in options:
            yield self._of_sequence(option, starts, follows)

    def _of_sequence(self, option: Option, starts: int, follows: int) -> Option:
        if not option:
            return () if starts & _EMPTY else (self._never,)
        if len(option) == 1:
            return self.of_symbol(option[0], starts, follows)
        self.builder.budget.spend(len(option), on="exporting look-ahead")
        starts, follows = starts & self._first(option), follows & self._forbidden_after(option)
        return (self.builder.rule((option, starts, follows), partial(self._splits, option, starts, follows)),)

    def _splits(self, option: Option, starts: int, follows: int) -> Iterator[Option]:
        """The head's version depends on what comes next, so give an alternative for each kind of next character."""
        head, tail = option[0], option[1:]
        onward = self._first(tail)
        ahead = onward & ~_EMPTY | (follows if onward & _EMPTY else 0)
        is_start_settled = starts == self._first(option) or not self._first((head,)) & _EMPTY
        if is_start_settled and not ahead & self._forbidden_after((head,)):
            yield *self.of_symbol(head, starts | _EMPTY, 0), *self._of_sequence(tail, _ANYHOW, follows)
            return
        kinds = [onward & ~_EMPTY]
        for cut in sorted(self._trailing_guards((head,))) + ([] if is_start_settled else [starts]):
            kinds = [part for kind in kinds for part in (kind & cut, kind & ~cut)]
            kinds = [kind for kind in kinds if kind]
        for kind in kinds:
            head_starts = starts & ~_EMPTY | (_EMPTY if kind & starts else 0)
            yield *self.of_symbol(head, head_starts, kind), *self._of_sequence(tail, kind, follows)
        if onward & _EMPTY:
            yield *self.of_symbol(head, starts, follows), *self._of_sequence(tail, _EMPTY, follows)
