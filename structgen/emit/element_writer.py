"""Writes plain rules as llama.cpp's element rules."""

from collections.abc import Iterator

from structgen.automata import CharSet
from structgen.emit.fitting import listed_ranges
from structgen.emit.rules import Atom, Counted, PlainRule, Symbol, TokenSet, rules_in_order
from structgen.errors import GrammarError
from structgen.ir.elements import ElementType, GrammarElement
from structgen.limits import Budget

_END = GrammarElement(ElementType.END)
_ALT = GrammarElement(ElementType.ALT)


def write_elements(start: PlainRule) -> list[list[GrammarElement]]:
    """The rules, with the start as number 0."""
    return _Writer(rules_in_order(start)).rules


class _Writer:
    def __init__(self, rules: list[PlainRule]) -> None:
        self.rules: list[list[GrammarElement]] = [[] for _ in rules]
        self._indexes = {rule: index for index, rule in enumerate(rules)}
        self._budget = Budget()
        self._stars: dict[Atom, GrammarElement] = {}
        self._chains: dict[Atom, list[GrammarElement]] = {}
        for index, rule in enumerate(rules):
            elements = self.rules[index]
            for option in rule.options:
                for symbol in option:
                    elements += self._symbol(symbol)
                elements.append(_ALT)
            elements[-1] = _END

    def _symbol(self, symbol: Symbol) -> list[GrammarElement]:
        if not isinstance(symbol, Counted):
            return list(self._atom(symbol))
        body, low, high = symbol
        once = list(self._atom(body))
        self._budget.spend(len(once) * low, on="writing out counted repeats as element rules")
        if high is None:
            if body not in self._stars:
                self._stars[body] = self._optional([*once, GrammarElement(ElementType.RULE_REF, len(self.rules))])
            return [*once * low, self._stars[body]]
        # Link n of the chain is `(body link[n - 1])?`, so all counts of one body share their rules.
        chain = self._chains.setdefault(body, [])
        while len(chain) < high - low:
            chain.append(self._optional(once + chain[-1:]))
        return once * low + chain[: high - low][-1:]

    def _optional(self, elements: list[GrammarElement]) -> GrammarElement:
        self._budget.spend(2 + len(elements), on="writing out counted repeats as element rules")
        self.rules.append([*elements, _ALT, _END])
        return GrammarElement(ElementType.RULE_REF, len(self.rules) - 1)

    def _atom(self, atom: Atom) -> Iterator[GrammarElement]:
        if isinstance(atom, PlainRule):
            yield GrammarElement(ElementType.RULE_REF, self._indexes[atom])
        elif isinstance(atom, str):
            yield from (GrammarElement(ElementType.CHAR, ord(character)) for character in atom)
        elif isinstance(atom, TokenSet):
            if atom.piece:
                raise GrammarError(f"element rules need the id of the token {atom.piece}; pass token_id")
            opener = ElementType.TOKEN_NOT if atom.negated else ElementType.TOKEN
            yield from _set(atom.ranges, opener, ElementType.TOKEN_ALT, ElementType.TOKEN_RNG_UPPER)
        else:
            assert isinstance(atom, CharSet), "guards are gone by now"
            negated, ranges = listed_ranges(atom)
            if not ranges:
                yield GrammarElement(ElementType.CHAR_ANY)
            opener = ElementType.CHAR_NOT if negated else ElementType.CHAR
            yield from _set(ranges, opener, ElementType.CHAR_ALT, ElementType.CHAR_RNG_UPPER)


def _set(
    ranges: tuple[tuple[int, int], ...], opener: ElementType, member: ElementType, upper: ElementType
) -> Iterator[GrammarElement]:
    for index, (low, high) in enumerate(ranges):
        yield GrammarElement(member if index else opener, low)
        if high > low:
            yield GrammarElement(upper, high)
