"""The left-corner form of a rule: its first lexemes, each with what is left of the rule after it.

It has no left recursion, and it is made once for a rule, so entering a rule never walks its levels of precedence.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import cython

from structgen.automata.term import Term
from structgen.engine.switches import Switch
from structgen.ir.nodes import Choice, Lazy, Lexeme, Node, Repeat, Rule, Sequence, repeated
from structgen.limits import LIMITS

if not cython.compiled:  # for type checkers: the compiler reads corners.pxd
    from structgen.ir.nodes import choice_of, never, pair, skip

_DEPTH_PER_NESTING = cython.declare(cython.int, 25)
_EAGER_DEPTH = cython.declare(cython.int, 500)


@cython.final
@cython.cclass
class _Corners(Switch):
    """The graph of the nodes that can start a rule, with the way back up from each."""

    rule: Rule
    parents: dict[object, list[tuple[Node, Node]]]
    climbs: dict[object, Node]
    opaque: list[Node]

    def __init__(self, rule: Rule) -> None:
        Switch.__init__(self, [])
        self.rule, self.parents, self.climbs, self.opaque = rule, {rule: []}, {}, []
        nodes: list[Node] = [rule]
        for node in nodes:
            starts = _starts_of(node)
            if starts is None:
                self.opaque.append(node)
            for corner, rest in starts or ():
                if corner not in self.parents:
                    self.parents[corner] = []
                    (self.keys if isinstance(corner, Term) else nodes).append(corner)
                self.parents[corner].append((node, rest))

    @cython.cfunc
    def branch(self, index: cython.int) -> Node:
        return self.climb(self.keys[index], 0)

    @cython.cfunc
    def climb(self, corner: object, depth: cython.int) -> Node:
        """What is left of the rule once this corner is matched."""
        known: Node | None = self.climbs.get(corner)
        if known is not None:
            return known
        # This stands in wherever left recursion comes back to the corner, and where the C stack would get deep.
        later: Node = Lazy(self.rule.name, partial(self.ways_up, corner, 0))
        self.climbs[corner] = later
        if corner is self.rule and self.parents[corner]:
            later.is_star = True  # any number of trips round the cycle
        elif depth < _EAGER_DEPTH:
            later = self.climbs[corner] = self.ways_up(corner, depth)
        return later

    @cython.ccall
    def ways_up(self, corner: object, depth: cython.int) -> Node:
        ways = [pair(rest, self.climb(parent, depth + 1)) for parent, rest in self.parents[corner]]
        return choice_of([skip, *ways] if corner is self.rule else ways)


@cython.cfunc
def _starts_of(node: Node) -> list[tuple[Any, Node]] | None:
    """Each node or term that a non-empty match can start with, and the rest. None if the node cannot be seen into."""
    if isinstance(node, Lexeme):
        return [] if node is skip else [(node.term, skip)]
    if isinstance(node, Rule):
        return [(node.body, skip)]
    if isinstance(node, Choice):
        return [(option, skip) for option in node.options]
    if isinstance(node, Repeat):
        low = 0 if _is_nullable(node.body) else max(node.low - 1, 0)
        if node.high is None:
            return [(node.body, node if node.low == 0 else repeated(node.body, low))]
        return [(node.body, repeated(node.body, low, node.high - 1))]
    if isinstance(node, Sequence):
        return [(node.head, node.tail), (node.tail, skip)] if _is_nullable(node.head) else [(node.head, node.tail)]
    return None


@cython.cfunc
def _is_nullable(node: Node) -> cython.bint:
    """A least fixed point: rules count as not nullable until a pass shows otherwise."""
    while True:
        visited: dict[Rule, bool] = {}
        answer: cython.bint = _seems_nullable(node, visited, 0)
        if not any(visited.values()):
            for rule in visited:
                cython.cast(Rule, rule).nullable = False
            return answer


@cython.cfunc
def _seems_nullable(node: Node, visited: dict[Rule, bool], depth: cython.int) -> cython.bint:
    if depth > 1000 and depth > LIMITS.nesting * _DEPTH_PER_NESTING:
        raise LIMITS.exceeded("nesting", "a chain of rules")
    while isinstance(node, Sequence):
        if not _seems_nullable(node.head, visited, depth + 1):
            return False
        node = node.tail
    if isinstance(node, Rule):
        rule = cython.cast(Rule, node)
        if rule.nullable is None and rule not in visited:
            visited[rule] = False
            if _seems_nullable(rule.body, visited, depth + 1):
                visited[rule] = rule.nullable = True
        return rule.nullable is True
    if isinstance(node, Choice):
        for option in node.options:  # noqa: SIM110
            if _seems_nullable(option, visited, depth + 1):
                return True
        return False
    if isinstance(node, Repeat):
        return node.low == 0 or _seems_nullable(node.body, visited, depth + 1)
    return isinstance(node, Lexeme) and node.term.nullable


@cython.cfunc
def by_first_lexeme(rule: Rule) -> Node:
    if rule.by_first_lexeme is None:
        corners = _Corners(rule)
        others = [pair(node, corners.climb(node, 0)) for node in corners.opaque]
        nothing_at_all = skip if _is_nullable(rule) else never
        rule.by_first_lexeme = choice_of([nothing_at_all, corners if corners.keys else never, *others])
    return rule.by_first_lexeme
