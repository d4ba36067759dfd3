"""A lazy automaton for regexes whose look-arounds no structural term can express.

A look-ahead becomes a condition, a term that the rest of the text must match. A look-behind has a
tracker: the derivative, by the text so far, of "anything, then its body", which holds when nullable.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from structgen.automata import (
    ANY_TEXT,
    NOTHING,
    CharSet,
    Term,
    complement,
    concat,
    intersection,
    machine,
    union,
)
from structgen.frontends.regex.branches import split_alphabet
from structgen.frontends.regex.syntax import (
    ANY,
    ANYTHING,
    Alternation,
    Expression,
    Literal,
    Look,
    OneOf,
    Repeat,
    Series,
    looks,
)
from structgen.limits import Budget

_FAR = 1 << 40
_STEPS_PER_THREAD = 5
Trackers = tuple[Term, ...]
Thread = tuple["Point", Term]
"""A point that reads a character or ends the match, with the condition on the rest of the text."""
_State = tuple[frozenset[Thread], Trackers]


class Point:
    """A place in the pattern: `index` characters, items or rounds into `node`, with `then` to follow."""

    __slots__ = ("index", "least", "node", "then")

    def __init__(self, node: Expression, index: int, then: "Point | None", least: int = 0) -> None:
        self.node, self.index, self.then = node, index, then or self
        self.least = least
        """The fewest characters from here to a match, which guides the search for a text."""

    @property
    def chars(self) -> CharSet:
        if isinstance(self.node, Literal):
            return CharSet.of(self.node.text[self.index])
        assert isinstance(self.node, OneOf)
        return self.node.chars


MATCH = Point(ANY, 0, None)
"""The match ends here, and so does the text."""
PREFIX_MATCH = Point(ANY, 0, None)
"""The match ends here, whatever follows."""


@lru_cache(maxsize=1024)
def tracker(look: Look) -> Term:
    """The look-behind's tracker at the start of the text."""
    body = look.body
    return concat(ANY_TEXT, body.term) if body.term is not None else language_of(Series(ANYTHING, body), MATCH)


def language_of(root: Expression, end: Point) -> Term:
    automaton = Automaton(root)
    return automaton.language(automaton.enter(root, end, automaton.start), automaton.start)


class Automaton:
    def __init__(self, root: Expression, also_track: Trackers = ()) -> None:
        own = {look: tracker(look) for look, _, _ in looks(root) if look.behind}
        self.start: Trackers = (*also_track, *dict.fromkeys(term for term in own.values() if term not in also_track))
        self._tracker_index = {look: self.start.index(term) for look, term in own.items()}
        self._found: dict[tuple[Expression, Trackers], Term] = {}
        self._points: dict[tuple[Expression, int, Point], Point] = {}

    def enter(self, node: Expression, end: Point, trackers: Trackers) -> list[Thread]:
        return self.threads([(self._point(node, 0, end), ANY_TEXT)], trackers)

    def _point(self, node: Expression, index: int, then: Point, least: float | None = None) -> Point:
        key = (node, index, then)
        least = node.shortest + then.least if least is None else least
        return self._points.get(key) or self._points.setdefault(key, Point(node, index, then, int(min(least, _FAR))))

    def threads(self, starts: Sequence[Thread], trackers: Trackers) -> list[Thread]:
        """All that the starts reach without reading, in the order that a backtracking matcher tries it."""
        stack, budget = list(reversed(starts)), Budget()
        seen: set[Thread] = set()
        reached = []
        while stack:
            point, condition = thread = stack.pop()
            node = point.node
            if condition is NOTHING:
                continue
            if thread in seen:
                if isinstance(node, Repeat) and point.index >= node.low:  # a round that read nothing ends the loop
                    stack.append((point.then, condition))
                continue
            seen.add(thread)
            budget.spend(_STEPS_PER_THREAD, on="a regex's rounds that read nothing")
            if isinstance(node, Literal | OneOf):
                reached.append(thread)
            elif isinstance(node, Look):
                stack.append((point.then, intersection(condition, self._condition(node, trackers))))
            else:
                stack += [(step, condition) for step in reversed(self._steps(point))]
        return reached

    def step(self, threads: Sequence[Thread], trackers: Trackers) -> Iterator[tuple[CharSet, list[Thread], Trackers]]:
        """Splits the characters that some thread reads by the threads, still in order, and trackers that follow."""
        reading = [(point, point.chars, condition) for point, condition in threads if point is not MATCH]
        sets = tuple(dict.fromkeys(allowed for _, allowed, _ in reading))
        terms = tuple(dict.fromkeys([*trackers, *(condition for _, _, condition in reading)]))
        for allowed, members, derivatives in split_alphabet(sets, terms):
            advanced = tuple(derivatives[term] for term in trackers)
            survivors = [(self._after(point), derivatives[term]) for point, own, term in reading if own in members]
            yield allowed, self.threads(survivors, advanced), advanced

    def language(self, threads: Iterable[Thread], trackers: Trackers) -> Term:
        """The texts on which one of the threads matches."""
        state = _state(threads, trackers[: len(self.start)])  # a caller may step more terms behind them
        return state if isinstance(state, Term) else machine(self, state)

    def found(self, node: Expression, trackers: Trackers) -> Term:
        """The texts that begin with a match of `node`."""
        if node.term is not None:
            return starts_with(node.term)
        key = (node, trackers[: len(self.start)])
        if key not in self._found:
            self._found[key] = self.language(self.enter(node, PREFIX_MATCH, trackers), trackers)
        return self._found[key]

    def accepts(self, state: _State) -> bool:
        return any(point.then is point and condition.nullable for point, condition in state[0])

    def least(self, state: _State) -> int:
        return min(point.least for point, _ in state[0])

    def moves(self, state: _State) -> Iterator[tuple[int, int, _State | Term]]:
        for allowed, threads, trackers in self.step(tuple(state[0]), state[1]):
            target = _state(threads, trackers)
            for low, high in allowed.ranges:
                yield low, high, target

    def _after(self, point: Point) -> Point:
        """Where reading its character leads."""
        return point.then if point.index + 1 == point.node.longest else self._next(point)

    def _next(self, point: Point) -> Point:
        node, index = point.node, point.index
        if isinstance(node, Repeat):
            passed = node.body.shortest if index < node.low else 0
        else:
            passed = node.children[index].shortest if node.children else 1
        return self._point(node, index + 1, point.then, max(point.least - passed, 0))

    def _steps(self, point: Point) -> list[Point]:
        node, index, then = point.node, point.index, point.then
        if isinstance(node, Alternation):
            return [self._point(option, 0, then) for option in node.children]
        if not isinstance(node, Repeat):
            return [then if index == len(node.children) else self._point(node.children[index], 0, self._next(point))]
        if index == node.high:
            return [then]
        again = self._point(node.body, 0, point if node.high is None and index >= node.low else self._next(point))
        return [again] if index < node.low else [again, then] if node.greedy else [then, again]

    def _condition(self, look: Look, trackers: Trackers) -> Term:
        if look.behind:
            return ANY_TEXT if trackers[self._tracker_index[look]].nullable != look.negated else NOTHING
        found = self.found(look.body, trackers)
        return complement(found) if look.negated else found


def starts_with(prefix: Term) -> Term:
    return ANY_TEXT if prefix.nullable else concat(prefix, ANY_TEXT)


def _state(threads: Iterable[Thread], trackers: Trackers) -> _State | Term:
    """A term, once the pattern has no more to read."""
    distinct = frozenset(threads)
    if (PREFIX_MATCH, ANY_TEXT) in distinct:
        return ANY_TEXT
    if all(point is PREFIX_MATCH for point, _ in distinct):
        return union(*(condition for _, condition in distinct))
    return distinct, trackers
