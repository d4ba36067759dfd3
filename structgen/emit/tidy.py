"""Makes plain rules fewer and shorter, and lets alternatives that start alike share their start."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from structgen.automata import CharSet
from structgen.emit.rules import Atom, Counted, Option, PlainRule, Symbol, reachable, references, substituted
from structgen.ir.graphs import bottom_up, coarsest_classes, components

_MOST_SPLICED = 32
"""Splicing a long chain into one rule would take quadratic time, and give an unreadable line."""
_SHORT_TEXT = 12
_FEW_OPTIONS = 12
"""Up to here a list of words reads better than its trie, and costs llama.cpp little."""


def tidy(start: PlainRule) -> None:
    _inline(start)
    _merge_equal_rules(start)
    _inline(start)


def _inline(start: PlainRule) -> None:
    rules = reachable(start)
    uses = Counter(used for rule in rules for used in references(rule))
    uses[start] += 2
    settled: set[PlainRule] = set()

    def may_vanish(rule: PlainRule) -> bool:
        return rule in settled and not rule.is_named and uses[rule] == 1 and len(rule.options) <= _MOST_SPLICED

    def symbols(symbol: Symbol) -> Option:
        if isinstance(symbol, Counted):
            body = symbols(symbol.body)
            if len(body) == 1 and not isinstance(body[0], Counted):
                return (symbol._replace(body=body[0]),)
            if len(body) == 1 and isinstance(body[0], Counted) and body[0].low <= 1 and symbol[1:] == (0, 1):
                return (body[0]._replace(low=0),)
            return (symbol,) if body else ()
        if not isinstance(symbol, PlainRule) or symbol not in settled or len(symbol.options) != 1:
            return (symbol,)
        (option,) = symbol.options
        if may_vanish(symbol) and len(option) <= _MOST_SPLICED // 2:
            return option
        is_alias = len(option) == 1 and isinstance(option[0], PlainRule)
        if not option or is_alias or (not symbol.is_named and len(option) == 1 and _is_short(option[0])):
            uses.update(dict.fromkeys(references(symbol), uses[symbol]))
            return option
        return (symbol,)

    # Even inside a cycle, a rule must be settled before the only rule that uses it.
    for rule in bottom_up(rules, lambda rule: [used for used in references(rule) if uses[used] == 1]):
        options: list[Option] = []
        for option in rule.options:
            option = _joined(part for symbol in option for part in symbols(symbol))
            if len(option) == 1 and isinstance(option[0], PlainRule) and may_vanish(option[0]):
                options.extend(option[0].options)
            else:
                options.append(option)
        rule.options = _with_one_class(options)
        _use_repeats(rule, uses)
        if rule is not start:
            settled.add(rule)


def _is_short(symbol: Symbol) -> bool:
    if isinstance(symbol, Counted):
        return _is_short(symbol.body)
    if isinstance(symbol, CharSet):
        return len(symbol.ranges) <= 4
    return not isinstance(symbol, str) or len(symbol) <= _SHORT_TEXT


def _joined(symbols: Iterable[Symbol]) -> Option:
    joined: list[Symbol] = []
    for symbol in symbols:
        if isinstance(symbol, CharSet) and len(symbol.ranges) == 1 and symbol.ranges[0][0] == symbol.ranges[0][1]:
            symbol = chr(symbol.ranges[0][0])
        if joined and isinstance(symbol, str) and isinstance(joined[-1], str):
            joined[-1] += symbol
        elif joined and isinstance(symbol, Counted) and symbol.high is None and symbol.body == joined[-1]:
            joined[-1] = symbol._replace(low=symbol.low + 1)
        else:
            joined.append(symbol)
    return tuple(joined)


def _with_one_class(options: list[Option]) -> list[Option]:
    """Without duplicates, and with alternatives joined that differ only in their first character."""
    if len(options) < 2:
        return options
    alike: dict[tuple[bool, Option], list[Option]] = {}
    for option in dict.fromkeys(options):
        first = option[0] if option else None
        is_class = isinstance(first, CharSet) or (isinstance(first, str) and len(first) == 1)
        alike.setdefault((is_class, option[is_class:]), []).append(option)
    return [group[0] if len(group) == 1 else (_all_firsts(group), *rest) for (_, rest), group in alike.items()]


def _all_firsts(options: list[Option]) -> CharSet:
    firsts = [option[0] for option in options]
    listed = CharSet.of("".join(first for first in firsts if isinstance(first, str)))
    return listed | CharSet(span for first in firsts if isinstance(first, CharSet) for span in first.ranges)


def _use_repeats(rule: PlainRule, uses: Counter[PlainRule]) -> None:
    """`r ::= x r | y` becomes `x* y`, and `r ::= x |` becomes `x?`."""

    def atom(options: list[Option]) -> Atom:
        if len(options) == 1 and len(options[0]) == 1 and not isinstance(options[0][0], Counted):
            return options[0][0]
        group = PlainRule(rule.name, _with_one_class(options))
        uses[group] = 1
        return group

    loops = [option[:-1] for option in rule.options if len(option) > 1 and option[-1] is rule]
    exits = [option for option in rule.options if not option or option[-1] is not rule]
    if {option[0] for option in loops} & {option[0] for option in exits if option}:
        loops, exits = [], rule.options  # as a loop, the shared start could not be factored out
    if () in exits and len(exits) > 1:
        exits = [(Counted(atom([option for option in exits if option]), 0, 1),)]
    if loops:
        uses[rule] -= len(loops)
        exits = [(Counted(atom(loops), 0, None), *(exits[0] if len(exits) == 1 else [atom(exits)]))]
    rule.options = exits


def _merge_equal_rules(start: PlainRule) -> None:
    stand_in: dict[Atom, PlainRule] = {}
    known: dict[Hashable, PlainRule] = {}

    for group in components([start], references):
        for rule in group:
            rule.options = substituted(rule, stand_in)
        if len(group) > 1:
            blank: dict[Atom, PlainRule] = dict.fromkeys(group, group[0])
            shapes = {rule: (rule.is_named and rule.name, *substituted(rule, blank)) for rule in group}
            equal = coarsest_classes(shapes, lambda rule: [used for used in references(rule) if used in blank])  # noqa: B023
            stand_in.update((rule, first) for rule, first in equal.items() if rule is not start)
            for rule in group:
                rule.options = substituted(rule, stand_in)
        elif group[0] is not start:
            (rule,) = group
            stand_in[rule] = twin = known.setdefault((rule.is_named and rule.name, *rule.options), rule)
            twin.is_shared |= twin.name != rule.name


def factor_starts(start: PlainRule) -> bool:
    """Whether any alternatives shared a start. llama.cpp keeps a stack for each, so that multiplies at every level."""
    rules = reachable(start)
    count = len(rules)
    for rule in rules:
        by_start: dict[Symbol | None, list[Option]] = {}
        for option in rule.options:
            first = option[0] if option else None
            is_in_trie = isinstance(first, str) and len(rule.options) > _FEW_OPTIONS
            by_start.setdefault(first[0] if isinstance(first, str) and is_in_trie else first, []).append(option)
        rule.options = []
        for options in by_start.values():
            if len(options) == 1:
                rule.options.extend(options)
                continue
            shared, rests = _split_start(options)
            rules.append(PlainRule(rule.name, list(dict.fromkeys(rests))))
            rule.options.append((*shared, rules[-1]))
    return len(rules) > count


def _split_start(options: list[Option]) -> tuple[Option, list[Option]]:
    texts = [option[0] for option in options if option and isinstance(option[0], str)]
    if len(set(texts)) > 1:
        shared = texts[0][: _shared_length(texts)]
        rests = [text.removeprefix(shared) for text in texts]
        return (shared,), [((rest,) if rest else ()) + option[1:] for rest, option in zip(rests, options, strict=True)]
    size = _shared_length(options)
    return options[0][:size], [option[size:] for option in options]


def _shared_length(rows: Sequence[Sequence[Hashable]]) -> int:
    columns = zip(*rows, strict=False)
    return next((index for index, column in enumerate(columns) if len(set(column)) > 1), min(map(len, rows)))
