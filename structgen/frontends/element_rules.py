"""llama.cpp's element rules to the IR."""

import operator
from collections.abc import Iterable
from typing import Any

from structgen.automata import ANY_CHAR, MAX_CODE, CharSet, chars
from structgen.errors import GrammarError
from structgen.frontends.context_free import STEPS_PER_ITEM, STEPS_PER_RULE, prune
from structgen.frontends.folding import fold
from structgen.ir import Node, Rule, Tokens, choice, lexeme, literal, sequence
from structgen.ir.elements import LARGEST_VALUE, ElementType, GrammarElement
from structgen.limits import Budget

_CLASS_OPENERS = (ElementType.CHAR, ElementType.CHAR_NOT)
_SET_OPENERS = (ElementType.TOKEN, ElementType.TOKEN_NOT)
_CHARACTERS = (*_CLASS_OPENERS, ElementType.CHAR_ALT)
_TOKENS = (*_SET_OPENERS, ElementType.TOKEN_ALT)
_RANGE_ENDS = (ElementType.CHAR_RNG_UPPER, ElementType.TOKEN_RNG_UPPER)
_MAY_FOLLOW = {
    ElementType.CHAR_RNG_UPPER: _CHARACTERS,
    ElementType.CHAR_ALT: (*_CHARACTERS, ElementType.CHAR_RNG_UPPER),
    ElementType.TOKEN_RNG_UPPER: _TOKENS,
    ElementType.TOKEN_ALT: (*_TOKENS, ElementType.TOKEN_RNG_UPPER),
}
"""The elements that only continue a class or a set, and what must stand before each."""

_Ranges = list[tuple[int, int]]


def lower_rules(rules: Iterable[Iterable[GrammarElement | tuple[int, int]]], start_rule_index: int = 0) -> Node:
    """The language of one of the rules. An element is anything with `type` and `value`, or a pair of them."""
    listed = [_listed(elements, f"rule {index}") for index, elements in enumerate(_listed(rules, "the rules"))]
    Budget().spend(STEPS_PER_RULE * len(listed) + STEPS_PER_ITEM * sum(map(len, listed)), on="reading the elements")
    if start_rule_index not in range(len(listed)):
        raise GrammarError(f"the start rule is {start_rule_index!r}, but {_rule_count(len(listed))}")
    nodes = [Rule(f"rule-{index}") for index in range(len(listed))]
    for index, elements in enumerate(listed):
        nodes[index].body = _body(_checked(elements, index, len(listed)), nodes)
    return fold(prune(nodes[int(start_rule_index)]))


def _listed(items: Any, what: str) -> list[Any]:
    if isinstance(items, str | GrammarElement) or not isinstance(items, Iterable):
        raise GrammarError(f"{what} must be a list, not {type(items).__name__}")
    return list(items)


def _rule_count(count: int) -> str:
    return f"the rules are numbered 0 to {count - 1}" if count else "there are no rules"


def _checked(given: list[Any], rule_index: int, rule_count: int) -> list[GrammarElement]:
    elements: list[GrammarElement] = []
    for index, item in enumerate(given):
        try:
            kind, value = (item.type, item.value) if hasattr(item, "type") else item
            element = GrammarElement(ElementType(kind), operator.index(value))
        except (AttributeError, TypeError, ValueError):
            fault: str | None = f"{item!r:.60} is not an element: a type from 0 to 11 and an integer value"
        else:
            fault = _fault(element, elements[-1] if elements else None, rule_count)
            elements.append(element)
        if fault:
            raise GrammarError(f"rule {rule_index}, element {index}: {fault}")
    if not elements or elements[-1].type != ElementType.END:
        raise GrammarError(f"rule {rule_index}, element {len(elements)}: END is missing")
    return elements


def _fault(element: GrammarElement, previous: GrammarElement | None, rule_count: int) -> str | None:
    kind, value = element
    if previous and previous.type == ElementType.END:
        return f"{kind.name} stands after the rule's END"
    if not 0 <= value <= LARGEST_VALUE:
        return f"the value {value} is not an unsigned 32-bit integer"
    if kind == ElementType.RULE_REF and value >= rule_count:
        return f"RULE_REF names rule {value}, but {_rule_count(rule_count)}"
    if kind in _CHARACTERS and value > MAX_CODE:
        return f"{value:#x} is not a Unicode code point"
    if kind in _MAY_FOLLOW and (previous is None or previous.type not in _MAY_FOLLOW[kind]):
        lack = "ends a range with no start" if kind in _RANGE_ENDS else "adds to no class or set"
        return f"{kind.name} {lack}: it must follow {' or '.join(other.name for other in _MAY_FOLLOW[kind])}"
    if kind in _RANGE_ENDS and previous and value < previous.value:
        return f"the range from {previous.value} to {value} runs backward"
    return None


def _body(elements: list[GrammarElement], rules: list[Rule]) -> Node:
    atoms: list[tuple[ElementType, _Ranges]] = []
    for kind, value in elements:
        if kind not in _MAY_FOLLOW:
            atoms.append((kind, []))
        ranges = atoms[-1][1]
        ranges.append((ranges.pop()[0] if kind in _RANGE_ENDS else value, value))
    options: list[Node] = []
    items: list[Node] = []
    for kind, ranges in atoms:
        if kind in (ElementType.ALT, ElementType.END):
            options.append(sequence(*items))
            items = []
        else:
            items.append(rules[ranges[0][0]] if kind == ElementType.RULE_REF else _terminal(kind, ranges))
    return choice(*options)


def _terminal(kind: ElementType, ranges: _Ranges) -> Node:
    if kind in _SET_OPENERS:
        return Tokens(ranges, negated=kind == ElementType.TOKEN_NOT)
    if kind == ElementType.CHAR_ANY:
        return lexeme(ANY_CHAR)
    if kind == ElementType.CHAR_NOT:
        return lexeme(chars(~CharSet(ranges)))
    (low, high), *others = ranges
    return literal(chr(low)) if low == high and not others else lexeme(chars(CharSet(ranges)))
