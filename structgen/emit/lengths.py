"""A pattern together with bounds on its length."""

from collections.abc import Iterator

from structgen.automata import Concat, Repetition, Term, concat, repeat
from structgen.emit.automaton import Automaton
from structgen.emit.rules import Atom, Builder, Option, counted
from structgen.emit.spelling import Spelling
from structgen.ir.graphs import components

_MOST_STATES = 6000
_SHORT_STRETCH = 8
_ROUNDING = 16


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


class LengthRules:
    """A rule for each state of the automaton and each length so far.

    Where that is too many, lengths are first rounded up inside long stretches without loops (an IPv6 address in a
    URI, say), and then the longest texts are left out. Both only narrow.
    """

    def __init__(self, automaton: Automaton, low: int, high: int | None, spelling: Spelling, builder: Builder) -> None:
        self._automaton, self._spelling, self._builder = automaton, spelling, builder
        self._low, self.high = low, high
        self._heights: dict[Term, int] = {}
        self.is_exact = high is None or self._affordable_length(high) == high
        if high is not None and not self.is_exact:
            self._heights = _stretches(automaton)
            self.high = min(high, max(self._affordable_length(high), low + automaton.start.least + _ROUNDING))

    def rest(self, state: Term, length: int) -> Atom:
        """What may follow in this state, after at most `length` characters (exactly that many, up to the minimum)."""
        return self._builder.rule((self, state, length), lambda: self._options(state, length))

    def _options(self, state: Term, length: int) -> Iterator[Option]:
        edges, high = self._automaton.edges[state], self.high
        if len(edges) == 1 and edges[0][1] is state:
            character = self._spelling.one_of(edges[0][0], self._builder)
            yield counted(character, max(self._low - length, 0), None if high is None else high - length)
            return
        for members, target in edges:
            onward = min(length + 1, self._low) if high is None else self._after(length, target)
            if high is None or onward <= high:
                yield self._spelling.one_of(members, self._builder), self.rest(target, onward)
        if state.nullable and length >= self._low:
            yield ()

    def _after(self, length: int, target: Term) -> int:
        height = self._heights.get(target, 0)
        is_rounded = height > _SHORT_STRETCH and length >= self._low
        return length + 1 + -(length + 1 + height) % _ROUNDING * is_rounded

    def _affordable_length(self, high: int) -> int:
        by_length, total = {0: {self._automaton.start}}, 0
        while by_length and (length := min(by_length)) < high:
            states = by_length.pop(length)
            total += len(states)
            if total > _MOST_STATES:
                return length
            for target in {target for state in states for _, target in self._automaton.edges[state]}:
                by_length.setdefault(self._after(length, target), set()).add(target)
        return high


def _stretches(automaton: Automaton) -> dict[Term, int]:
    """For each state outside loops, the most states that a text can pass before it ends or enters a loop."""
    targets = {state: [target for _, target in edges] for state, edges in automaton.edges.items()}
    heights: dict[Term, int] = {}
    for state, *others in components([automaton.start], targets.__getitem__):
        if not others and state not in targets[state]:
            heights[state] = 1 + max((heights.get(target, 0) for target in targets[state]), default=0)
    return heights
