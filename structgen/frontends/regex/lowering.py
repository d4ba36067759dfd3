"""A syntax tree to a term: a structural one where possible, since the engine shares those between grammars."""

from typing import NamedTuple

from structgen.automata import ANY_TEXT, EMPTY, NOTHING, Term, complement, concat, intersection, union
from structgen.frontends.regex.automaton import MATCH, PREFIX_MATCH, language_of
from structgen.frontends.regex.syntax import (
    ANYTHING,
    END,
    START,
    Alternation,
    Expression,
    Look,
    Repeat,
    Series,
)


class _Rest(NamedTuple):
    """The texts that may follow a place in the pattern. The first holds the second."""

    at_start: Term
    later: Term


class _NotStructuralError(Exception):
    pass


def full_match(root: Expression) -> Term:
    """The texts that the pattern matches from end to end."""
    try:
        return _before(root, _Rest(EMPTY, EMPTY)).at_start
    except _NotStructuralError:
        return language_of(root, MATCH)


def search(root: Expression) -> Term:
    """The texts in which the pattern is found."""
    try:
        at_start, later = _before(root, _Rest(ANY_TEXT, ANY_TEXT))
    except _NotStructuralError:
        return language_of(Series(ANYTHING, root), PREFIX_MATCH)
    floating = concat(ANY_TEXT, later)
    return floating if at_start is later else union(at_start, floating)


def _before(node: Expression, rest: _Rest) -> _Rest:
    """What may follow the place before `node`, given what may follow it."""
    if node.term is not None:
        if node.term.nullable and rest.at_start is ANY_TEXT and rest.later is ANY_TEXT:
            return rest
        later = concat(node.term, rest.later)
        stays_at_start = node.term.nullable and rest.at_start is not rest.later
        return _Rest(union(later, rest.at_start) if stays_at_start else later, later)
    if node is START:
        return _Rest(rest.at_start, NOTHING)
    if node is END:
        return _Rest(EMPTY if rest.at_start.nullable else NOTHING, EMPTY if rest.later.nullable else NOTHING)
    if isinstance(node, Series):
        for item in reversed(node.children):
            rest = _before(item, rest)
        return rest
    if isinstance(node, Alternation):
        return _either([_before(option, rest) for option in node.children])
    if isinstance(node, Repeat) and node.high == 1:
        return _either([_before(node.body, rest), *([] if node.low else [rest])])
    if isinstance(node, Look) and not node.behind:
        at_start, later = _before(node.body, _Rest(ANY_TEXT, ANY_TEXT))
        if at_start is later:
            condition = complement(later) if node.negated else later
            return _Rest(intersection(rest.at_start, condition), intersection(rest.later, condition))
    raise _NotStructuralError


def _either(options: list[_Rest]) -> _Rest:
    return _Rest(union(*(option.at_start for option in options)), union(*(option.later for option in options)))
