"""Folds the regular parts of a character-level grammar into lexemes.

A mask costs little inside a lexeme and more at each boundary, so a string body has to be one. But a lexeme with a
wide loop is scanned against the whole vocabulary once for each text that follows the loop, so a rule such as
`string` keeps a boundary after it, and all its uses share one scan.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from structgen.automata import EMPTY, Chars, CharSet, Concat, Repetition, Term, Text, chars, concat, repeat, union
from structgen.frontends.context_free import leads_to, parts_of
from structgen.frontends.loops import as_repeats
from structgen.ir import Choice, Lexeme, Node, Repeat, Rule, Sequence, choice, lexeme, repeated, sequence
from structgen.ir.graphs import bottom_up, components

_DEEPEST_LEXEME = 60
_BROAD_CLASS = 26
_LONG_LOOP = 8


@dataclass(frozen=True, slots=True)
class _Regular:
    """A part of the grammar that is one lexeme."""

    term: Term
    depth: int = 0
    is_broad: bool = False
    """It has a class of many characters."""
    is_wide: bool = False
    """It has a long loop over such a class."""
    is_open: bool = False
    """It may end inside that loop."""
    is_shared: bool = False
    """It ends with a named rule that holds and closes such a loop."""
    rule: Rule | None = None
    """The rule that it is the whole of, which keeps a name for export."""


_Folded = _Regular | Node


def fold(start: Rule) -> Node:
    """The same language in fewer, larger lexemes. The rules must be pruned, and are left as they are."""
    folder = _Folder()
    lowest_first: list[list[Node]] = components([start], leads_to)
    for component in lowest_first:
        if rules := [node for node in component if isinstance(node, Rule)]:
            folder.add_rules(rules, is_cycle=len(component) > 1)
    return _node(folder.folded[start])


class _Folder:
    def __init__(self) -> None:
        self.folded: dict[Node, _Folded] = {}
        self.repeats: dict[Term, tuple[_Regular, int]] = {}

    def add_rules(self, rules: list[Rule], is_cycle: bool) -> None:
        bodies = as_repeats(rules) if is_cycle else {rules[0]: rules[0].body}
        if bodies is None:
            copies = {rule: Rule(rule.name) for rule in rules}
            self.folded.update(copies.items())
            for rule, copy in copies.items():
                copy.body = _node(self._fold(rule.body))
            return
        for rule, body in bodies.items():
            part = self._fold(body)
            copy = Rule(rule.name, _node(part))
            if isinstance(part, _Regular):
                self.folded[rule] = replace(part, rule=copy, is_shared=part.is_wide and not part.is_open)
            else:
                self.folded[rule] = copy

    def _fold(self, body: Node) -> _Folded:
        folded = self.folded
        for node in bottom_up([body], lambda node: [] if node in folded else parts_of(node)):
            if node in folded:
                continue
            if isinstance(node, Lexeme):
                folded[node] = _Regular(node.term, is_broad=_is_broad(node.term))
            elif isinstance(node, Sequence):
                folded[node] = _sequence(list(self._with_runs_counted([folded[part] for part in node.parts])))
            elif isinstance(node, Choice):
                folded[node] = self._choice([folded[option] for option in node.options])
            elif isinstance(node, Repeat):
                folded[node] = self._repeat(folded[node.body], node.low, node.high)
            else:
                folded[node] = node
        return folded[body]

    def _with_runs_counted(self, parts: list[_Folded]) -> Iterator[_Folded]:
        """Element rules spell x{n} as n copies."""
        for part, copies in groupby(parts):
            count = len(list(copies))
            yield from [self._repeat(part, count, count)] if count > _LONG_LOOP else [part] * count

    def _choice(self, options: list[_Folded]) -> _Folded:
        regular = [option for option in options if isinstance(option, _Regular) and option.depth < _DEEPEST_LEXEME]
        if len(regular) < 2:
            return choice(*map(_node, options))
        filled = [option for option in regular if option.term is not EMPTY]
        joined = filled[0] if len(filled) == 1 else _combined(union(*map(_as_class, filled or regular)), regular)
        whole = self._repeat(joined, 0, 1) if len(filled) < len(regular) else joined
        others = [option for option in options if not isinstance(option, _Regular) or option.depth >= _DEEPEST_LEXEME]
        return choice(_node(whole), *map(_node, others)) if others else whole

    def _repeat(self, body: _Folded, low: int, high: int | None) -> _Folded:
        if not isinstance(body, _Regular) or body.depth >= _DEEPEST_LEXEME or (body.is_shared and high != 1):
            return repeated(_node(body), low, high)
        if (low, high) == (0, 1) and isinstance(body.term, Concat) and body.term.tail in self.repeats:
            # Element rules spell x{0,n} as a chain of n rules: (x x{0,n-1})?
            inner, count = self.repeats[body.term.tail]
            if inner.term is body.term.head:
                body, high = inner, count + 1
        term = repeat(body.term, low, high)
        if low == 0 and high is not None and isinstance(term, Repetition):
            self.repeats[term] = body, high
        if body.is_broad and (high is None or high > _LONG_LOOP):
            return _Regular(term, body.depth + 1, is_broad=True, is_wide=True, is_open=True)
        return _combined(term, [body])


def _sequence(parts: list[_Folded]) -> _Folded:
    pieces: list[_Folded] = []
    run: list[_Regular] = []
    is_wide = is_open = False

    def end_run() -> None:
        nonlocal is_wide, is_open
        if len(run) > 1:
            pieces.append(replace(_combined(concat(*[part.term for part in run]), run), is_open=is_open))
        else:
            pieces.extend(run)
        run.clear()
        is_wide = is_open = False

    for part in parts:
        if not isinstance(part, _Regular) or part.depth >= _DEEPEST_LEXEME:
            end_run()
            pieces.append(part)
            continue
        if run and (run[-1].is_shared or (is_wide and not is_open and part.is_wide)):
            end_run()
        run.append(part)
        is_wide, is_open = is_wide or part.is_wide, part.is_open or (is_open and part.term.nullable)
    end_run()
    return pieces[0] if len(pieces) == 1 else sequence(*map(_node, pieces))


def _combined(term: Term, parts: list[_Regular]) -> _Regular:
    return _Regular(
        term,
        depth=1 + max(part.depth for part in parts),
        is_broad=_is_broad(term) or any(part.is_broad for part in parts),
        is_wide=any(part.is_wide for part in parts),
        is_open=any(part.is_open for part in parts),
        is_shared=any(part.is_shared for part in parts),
    )


def _is_broad(term: Term) -> bool:
    return isinstance(term, Chars) and sum(high - low + 1 for low, high in term.chars.ranges) >= _BROAD_CLASS


def _as_class(option: _Regular) -> Term:
    """A union joins classes into one, but not texts of one character."""
    term = option.term
    return chars(CharSet.of(term.text)) if isinstance(term, Text) and len(term.text) == 1 else term


def _node(part: _Folded) -> Node:
    return (part.rule or lexeme(part.term)) if isinstance(part, _Regular) else part
