"""Writes plain rules as GBNF."""

import re
from collections import Counter
from collections.abc import Iterable

from structgen.automata import CharSet
from structgen.emit.fitting import MOST_REPEATS, listed_ranges
from structgen.emit.names import unique_names
from structgen.emit.rules import Atom, Counted, PlainRule, Symbol, TokenSet, references, rules_in_order
from structgen.ir.graphs import bottom_up

_LONGEST_GROUP = 100
_LONGEST_LINE = 120
_ESCAPES = {"\t": "\\t", "\n": "\\n", "\r": "\\r", "\\": "\\\\"}
_LITERAL_ESCAPES = _ESCAPES | {'"': '\\"'}
_CLASS_ESCAPES = _ESCAPES | {"]": "\\]", "[": "\\[", "-": "\\x2D", "^": "\\x5E"}
_POSTFIX = {(0, None): "*", (1, None): "+", (0, 1): "?"}
_NAME_MARK = "\0"
"""Stands for a rule's name until it is known which rules keep a line. Text has this character escaped."""


def write_gbnf(start: PlainRule, notes: Iterable[str]) -> str:
    rules = rules_in_order(start)
    uses = Counter(used for rule in rules for used in references(rule))
    single = {rule for rule in rules[1:] if uses[rule] == 1 and not rule.is_named}
    lines: dict[PlainRule, _Line] = {}
    for rule in bottom_up(rules, lambda rule: [used for used in references(rule) if used in single]):
        lines[rule] = _Line(rule, lines, single)
    names = unique_names([rule for rule in rules if rule in lines])
    comments = [f"# {_escaped(note, _ESCAPES)}\n" for note in notes]
    return "".join(comments + [lines[rule].finished(name, names) for rule, name in names.items()])


class _Line:
    """A rule's alternatives as text. It takes in, as groups, the short lines that only it uses."""

    def __init__(self, rule: PlainRule, lines: dict[PlainRule, "_Line"], single: set[PlainRule]) -> None:
        self.named: list[PlainRule] = []
        self.repeats = 0
        self.options = [
            " ".join(self._symbol(symbol, lines, single) for symbol in option) or '""' for option in rule.options
        ]

    def _symbol(self, symbol: Symbol, lines: dict[PlainRule, "_Line"], single: set[PlainRule]) -> str:
        atom, low, high = symbol if isinstance(symbol, Counted) else (symbol, 1, 1)
        count = high or low or 1
        self.repeats += count
        postfix = _POSTFIX.get((low, high), f"{{{low}}}" if low == high else f"{{{low},{high or ''}}}")
        postfix = postfix if isinstance(symbol, Counted) else ""
        if not isinstance(atom, PlainRule):
            return _terminal(atom) + postfix
        if atom in single:
            inner = lines[atom]
            group = " | ".join(inner.options)
            width = len(group) + sum(len(rule.name) for rule in inner.named)
            # llama.cpp multiplies the count by the rules and names that the group makes.
            if width <= _LONGEST_GROUP and (2 * inner.repeats + 1) * count <= MOST_REPEATS:
                del lines[atom]
                self.named += inner.named
                self.repeats += inner.repeats
                return f"({group}){postfix}"
        self.named.append(atom)
        return _NAME_MARK + postfix

    def finished(self, name: str, names: dict[PlainRule, str]) -> str:
        is_long = sum(map(len, self.options)) + sum(len(names[rule]) for rule in self.named) > _LONGEST_LINE
        body = (" |\n  " if is_long else " | ").join(self.options)
        named = iter(self.named)
        return f"{name} ::= {re.sub(_NAME_MARK, lambda _: names[next(named)], body)}\n"


def _terminal(atom: Atom) -> str:
    if isinstance(atom, str):
        return '"' + _escaped(atom, _LITERAL_ESCAPES) + '"'
    if isinstance(atom, TokenSet):
        ids = ",".join(str(low) if low == high else f"{low}-{high}" for low, high in atom.ranges)
        return "!" * atom.negated + (atom.piece or f"<[{ids}]>")
    assert isinstance(atom, CharSet), "guards are gone by now"
    negated, ranges = listed_ranges(atom)
    spans = [
        ("-" if high > low + 1 else "").join(_character(chr(code), _CLASS_ESCAPES) for code in sorted({low, high}))
        for low, high in ranges
    ]
    if "\\x2D" in spans:  # a hyphen at the end needs no escape
        spans.remove("\\x2D")
        spans.append("-")
    return f"[{'^' * negated}{''.join(spans)}]" if spans else "."


def _escaped(text: str, escapes: dict[str, str]) -> str:
    return "".join(_character(character, escapes) for character in text)


def _character(character: str, escapes: dict[str, str]) -> str:
    if character in escapes:
        return escapes[character]
    if character.isprintable():
        return character
    code = ord(character)
    return f"\\x{code:02X}" if code < 0x100 else f"\\u{code:04X}" if code < 0x10000 else f"\\U{code:08X}"
