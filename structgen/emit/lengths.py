"""A pattern together with bounds on its length."""

from collections.abc import Iterator

from structgen.automata import Concat, Repetition, Term, concat, repeat
from structgen.emit.automaton import Automaton
from structgen.emit.rules import Atom, Builder, Option, counted
from structgen.emit.spelling import Spelling

_MOST_STATES = 6000


def with_own_counts(term: Term, low: int, high: int | None) -> Term | None:
    """The bounds put into the pattern's one repeat, if all else in it has a fixed length."""
    parts, unopened = [], [term]
    while unopened:
        part = unopened.pop()
        if isinstance(part, Concat) and part.least != part.most:
            unopened += part.tail, part.head
        else:
            parts.append(part)
    varying = [index for index, part in enumerate(parts) if part.least != part.most]
    if len(varying) != 1:
        return None
    loop = parts[varying[0]]
    if not isinstance(loop, Repetition) or loop.inner.least != loop.inner.most:
        return None
    fixed, step = sum(part.least for part in parts) - loop.least, loop.inner.least
    highs = [count for count in (loop.high, None if high is None else (high - fixed) // step) if count is not None]
    parts[varying[0]] = repeat(loop.inner, max(loop.low, -((fixed - low) // step)), min(highs, default=None))
    return concat(*parts)


def with_length(
    automaton: Automaton, low: int, high: int | None, spelling: Spelling, builder: Builder, notes: dict[str, None]
) -> Atom:
    """A rule for each state and each length so far. Too many of those, and the longest texts are left out."""
    if high is not None and (affordable := _affordable_length(automaton, high)) < high:
        high = max(affordable, low)
        notes[f"{builder.context}: a text with a pattern is held to {high:,} characters."] = None

    def rest(state: Term, length: int) -> Atom:
        def options() -> Iterator[Option]:
            edges = automaton.edges[state]
            if len(edges) == 1 and edges[0][1] is state:
                yield counted(spelling.one_of(edges[0][0], builder), max(low - length, 0), high and high - length)
                return
            for members, target in edges if length != high else ():
                yield spelling.one_of(members, builder), rest(target, length + 1 if high else min(length + 1, low))
            if state.nullable and length >= low:
                yield ()

        return builder.rule((automaton, state, length), options)

    return rest(automaton.start, 0)


def _affordable_length(automaton: Automaton, high: int) -> int:
    states, total = {automaton.start}, 0
    for length in range(high):
        states = {target for state in states for _, target in automaton.edges[state]}
        total += len(states)
        if total > _MOST_STATES:
            return length
        if not states:
            break
    return high
