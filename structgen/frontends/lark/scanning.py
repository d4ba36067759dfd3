"""What one terminal reads: the match that `re` prefers, and what that implies about the text after it."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from structgen.automata import (
    ANY_TEXT,
    EMPTY,
    MAX_CODE,
    NOTHING,
    CharSet,
    Term,
    chars,
    complement,
    concat,
    intersection,
    machine,
    repeat,
    union,
)
from structgen.frontends.lark.tables import Table, TooManyStatesError, canonical, explore
from structgen.frontends.regex.automaton import PREFIX_MATCH, Automaton, Thread, Trackers, starts_with
from structgen.frontends.regex.branches import branches
from structgen.frontends.regex.syntax import Expression, Series, looks

_RIVAL_HORIZON = 6  # a rival that is still undecided this many characters after a terminal is taken to win
_EAGER_STATES = 500
_DISTINCT_REQUIREMENTS = 16


class Boundary(NamedTuple):
    """What is known at a place between two terminals."""

    required: Term
    """The rest of the text must match this, or the lexer would have read the earlier text otherwise."""
    trackers: Trackers
    """For the look-behinds that reach out of their terminals."""
    barred: frozenset[str] = frozenset()
    """The terminals that the parser cannot take next."""


class _State(NamedTuple):
    threads: tuple[Thread, ...]
    trackers: Trackers
    required: Term
    lost: Term
    """The continuations on which a rival wins."""


@lru_cache(maxsize=4096)
def reach_back(pattern: Expression) -> float:
    """How many characters before its own start the pattern may look at."""
    return max([0, *(look.body.longest - before for look, before, _ in looks(pattern) if look.behind)])


@lru_cache(maxsize=8192)
def scan(
    pattern: Expression, rivals: tuple[Expression, ...], may_stop_early: bool, before: Boundary, tracked: Trackers
) -> Table[Boundary]:
    """The terminal's texts, labelled with the boundary after each. `tracked` is how the trackers began."""
    is_simple = may_stop_early and not tracked and before.required is ANY_TEXT and pattern.term is not None
    if is_simple and pattern.shortest == pattern.longest:
        return Table([], [frozenset([before])], pattern.term)
    # The parser tries shorter matches on a slice of the text, where a look-behind sees nothing before it.
    may_stop_early &= before.trackers == tracked or not reach_back(pattern)
    scanner = _Scanner(pattern, rivals, tracked, may_stop_early)
    start = scanner.start(before)
    try:
        states, edges = explore(start, scanner.steps, "a terminal", _EAGER_STATES if is_simple else None)
    except TooManyStatesError:
        return Table([], [frozenset([before])], machine(scanner, start))
    is_plain = not rivals and before.required is ANY_TEXT and not scanner.has_dropped_threads
    return Table(edges, _coarsened([scanner.labels(state) for state in states]), pattern.term if is_plain else None)


def _coarsened(labels: list[frozenset[Boundary]]) -> list[frozenset[Boundary]]:
    """A look-ahead in a loop leaves a requirement for each of its prefixes. Too many become one stricter one."""
    pending = {end.required for ends in labels for end in ends if end.required.nullable} - {ANY_TEXT}
    if len(pending) <= _DISTINCT_REQUIREMENTS:
        return labels
    doubtful = [allowed for required in pending for allowed, rest in branches(required) if rest is not ANY_TEXT]
    strictest = canonical(complement(starts_with(union(*map(chars, doubtful)))))
    return [frozenset(e._replace(required=strictest) if e.required in pending else e for e in ends) for ends in labels]


class _Scanner:
    """Runs a pattern's threads in order of preference; a match ends all those that `re` would try after it."""

    def __init__(
        self, pattern: Expression, rivals: tuple[Expression, ...], tracked: Trackers, may_stop_early: bool
    ) -> None:
        self._pattern, self._rivals, self._tracked, self._may_stop_early = pattern, rivals, tracked, may_stop_early
        self._automaton = Automaton(Series(pattern, *rivals), tracked)
        self.has_dropped_threads = False

    def start(self, before: Boundary) -> _State:
        automaton = self._automaton
        trackers = before.trackers + automaton.start[len(self._tracked) :]
        threads = self._ranked(automaton.enter(self._pattern, PREFIX_MATCH, trackers))
        lost = union(*(automaton.found(rival, trackers) for rival in self._rivals))
        return _State(threads, trackers, before.required, lost)

    def steps(self, state: _State) -> Iterator[tuple[CharSet, _State]]:
        reading = [thread for thread in state.threads if thread[0] is not PREFIX_MATCH]
        for allowed, threads, terms in self._automaton.step(reading, (*state.trackers, state.required, state.lost)):
            required, lost = terms[-2:]
            if threads and required is not NOTHING and lost is not ANY_TEXT:
                yield allowed, _State(self._ranked(threads), terms[:-2], required, lost)

    def labels(self, state: _State) -> frozenset[Boundary]:
        ways = []
        for index, (point, condition) in enumerate(state.threads):
            if point is PREFIX_MATCH:
                preferred = [thread for thread in state.threads[:index] if thread[0] is not PREFIX_MATCH]
                if self._may_stop_early and condition.nullable:
                    preferred = []
                lost = union(state.lost, self._automaton.language(preferred, state.trackers))
                safe = union(_escaping(lost, _RIVAL_HORIZON), NOTHING if lost.nullable else EMPTY)
                ways.append(intersection(condition, safe))
        required = canonical(intersection(state.required, union(*ways)))
        return frozenset([] if required is NOTHING else [Boundary(required, state.trackers[: len(self._tracked)])])

    def least(self, state: _State) -> int:
        return min(point.least for point, _ in state.threads)

    def accepts(self, state: _State) -> bool:
        return bool(self.labels(state))

    def moves(self, state: _State) -> Iterator[tuple[int, int, _State]]:
        return ((low, high, target) for allowed, target in self.steps(state) for low, high in allowed.ranges)

    def _ranked(self, threads: Sequence[Thread]) -> tuple[Thread, ...]:
        ranked, unmatched = [], ANY_TEXT
        for point, own in threads:
            condition = own if unmatched is ANY_TEXT else intersection(own, unmatched)
            if condition is NOTHING:
                self.has_dropped_threads = True
                continue
            ranked.append((point, condition))
            if point is PREFIX_MATCH:
                unmatched = intersection(unmatched, complement(own))
        return tuple(ranked)


@lru_cache(maxsize=8192)
def _escaping(lost: Term, horizon: int) -> Term:
    """The texts that are seen not to be in `lost` within `horizon` characters."""
    if lost is NOTHING:
        return ANY_TEXT
    if lost is ANY_TEXT or not horizon:
        return NOTHING
    onward, loops = branches(lost), []
    if any(rest is not NOTHING and MAX_CODE in allowed for allowed, rest in onward):
        horizon = 1  # inside a string or a comment, waiting decides nothing
    else:  # a loop, like the spaces of `not\s+null`, is one step however long it runs
        loops = [repeat(chars(allowed)) for allowed, rest in onward if rest is lost]
        onward = [(allowed, rest) for allowed, rest in onward if rest is not lost]
    escapes = union(*(concat(chars(allowed), _escaping(rest, horizon - 1)) for allowed, rest in onward))
    return concat(*loops, escapes if lost.nullable or escapes is NOTHING else union(escapes, EMPTY))
