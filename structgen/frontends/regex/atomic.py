"""Atomic groups and possessive quantifiers, rewritten as look-aheads.

An atomic group keeps only the first way in which it matches. So each choice inside it may be
taken only where no preferred choice would reach the end of the group.
"""

from structgen.frontends.regex.classes import BadSyntaxError
from structgen.frontends.regex.syntax import Alternation, Expression, Look, Repeat, Series
from structgen.limits import LIMITS


def atomic(group: Expression) -> Expression:
    return _first_way(group, Series(), 0)


def _first_way(node: Expression, rest: Expression, depth: int) -> Expression:
    """`node`, in the first way after which `rest` matches."""
    if node.shortest == node.longest:
        return node
    if depth > LIMITS.nesting:
        raise LIMITS.exceeded("nesting", "the depth of an atomic group")
    depth += 1
    parts: list[Expression] = []
    if isinstance(node, Series):
        for index, item in enumerate(node.children):
            parts.append(_first_way(item, Series(*node.children[index + 1 :], rest), depth))
        return Series(*parts)
    if not isinstance(node, Repeat):
        refusals: list[Expression] = []
        for option in node.children:
            parts.append(Series(*refusals, _first_way(option, rest, depth)))
            refusals.append(Look(Series(option, rest), negated=True))
        return Alternation(*parts)
    body, low, high = node.body, node.low, node.high
    if not body.shortest and high != 1:
        raise BadSyntaxError("an atomic group that repeats something that can be empty is unsupported")
    if low or high is not None:
        more = Series(body, Repeat(body, max(low - 1, 0), high and high - 1, greedy=node.greedy))
        unrolled = more if low else Alternation(more, Series()) if node.greedy else Alternation(Series(), more)
        return _first_way(unrolled, rest, depth)
    once = _first_way(body, Series(node, rest), depth)
    if node.greedy:
        return Series(Repeat(once, 0, None), Look(Series(body, node, rest), negated=True))
    return Repeat(Series(Look(rest, negated=True), once), 0, None)
