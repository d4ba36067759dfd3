"""The lexer as a finite machine: from a boundary, a word and the ignored text after it lead to another boundary."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import lru_cache

from structgen.automata import (
    ANY_CHAR,
    ANY_TEXT,
    NOTHING,
    CharSet,
    Term,
    chars,
    complement,
    intersection,
    repeat,
    union,
)
from structgen.frontends.lark.scanning import Boundary, reach_back, scan
from structgen.frontends.lark.symbols import Supplied, Terminal, Word
from structgen.frontends.lark.tables import Table, canonical, explore
from structgen.frontends.regex.automaton import Trackers, starts_with, tracker
from structgen.frontends.regex.branches import branches, first_chars, overlap, split_alphabet
from structgen.frontends.regex.syntax import looks
from structgen.ir import Node, choice, lexeme, not_before, sequence
from structgen.limits import Budget

_NO_CHARS = CharSet()
_STEPS_PER_STATE = 100
Gap = tuple[Terminal, ...]
_GapState = tuple[frozenset[tuple[Table[Boundary], int]], frozenset[Boundary]]
"""The ignored terminals being read, and the boundaries that the text so far may end at."""


class Lexicon:
    def __init__(self, terminals: Iterable[Terminal], followers: Mapping[Word, Set[Word]] | None) -> None:
        """Given `followers`, the engine checks the character after a word, which leaves far fewer boundaries."""
        self._followers = followers
        self._budget = Budget()
        self._guards: dict[tuple[Word, Boundary], tuple[CharSet, Boundary]] = {}
        patterns = dict.fromkeys(pattern for terminal in terminals for pattern in (terminal.pattern, *terminal.rivals))
        reaching = [pattern for pattern in patterns if reach_back(pattern)]
        behind = [look for pattern in reaching for look, _, _ in looks(pattern) if look.behind]
        self._tracked: Trackers = tuple(dict.fromkeys(map(tracker, behind)))
        self._reach = max(map(reach_back, reaching), default=0)
        self.start = Boundary(ANY_TEXT, self._tracked)
        self._opaque = Table([], [frozenset([self.start])])
        self._readings: dict[tuple[Word, Boundary], Table[Boundary] | None] = {}
        self._gaps: dict[tuple[Gap, Boundary], Table[Boundary]] = {}
        self._exits: dict[tuple[Word, frozenset[Boundary]], frozenset[Boundary]] = {}

    def reading(self, word: Word, before: Boundary) -> Table[Boundary] | None:
        """The word's texts after this boundary, if any. Boundaries that treat it alike give the same object."""
        key = (word, before)
        if key not in self._readings:
            self._readings[key] = None if word.name in before.barred else self._read(word, before)
        return self._readings[key]

    def exits(self, word: Word, before: frozenset[Boundary]) -> frozenset[Boundary]:
        """The boundaries after the word and its gap."""
        key = (word, before)
        if key not in self._exits:
            tables = {self.reading(word, boundary) for boundary in before}
            ends = {self.guard(word, end)[1] for table in tables if table for end in table.all_labels}
            self._exits[key] = frozenset().union(*(self.gap(word.gap, end).all_labels for end in ends))
        return self._exits[key]

    def guard(self, word: Word, end: Boundary) -> tuple[CharSet, Boundary]:
        """The characters that the engine must refuse right after the word, and the boundary that is then left."""
        if self._followers is not None and end.required.nullable and (word, end) not in self._guards:
            self._guards[word, end] = self._find_guard(word, end, self._followers[word])
        return self._guards.get((word, end), (_NO_CHARS, end))

    def gap(self, ignored: Gap, before: Boundary) -> Table[Boundary]:
        """Any run of ignored terminals, the empty one included."""

        def begun(reading: set[tuple[Table[Boundary], int]], reached: frozenset[Boundary]) -> _GapState:
            tables = [self.reading(terminal, boundary) for terminal in ignored for boundary in reached]
            return frozenset(reading | {(table, 0) for table in tables if table}), reached

        def steps(state: _GapState) -> Iterator[tuple[CharSet, _GapState]]:
            edges = [(allowed, (table, target)) for table, index in state[0] for allowed, target in table.edges[index]]
            for allowed, members, _ in split_alphabet(tuple({allowed for allowed, _ in edges}), ()):
                reading = {target for own, target in edges if own in members}
                yield allowed, begun(reading, frozenset().union(*(table.labels[index] for table, index in reading)))

        key = (ignored, before)
        if key not in self._gaps:
            states, edges = explore(begun(set(), frozenset([before])), steps, "the ignored text")
            self._gaps[key] = Table(edges, [reached for _, reached in states])
        return self._gaps[key]

    def _read(self, word: Word, before: Boundary) -> Table[Boundary] | None:
        required = _as_seen_by(before.required, _beginnings(word))
        if required is NOTHING:
            return None
        if isinstance(word, Supplied):
            return self._opaque
        forgets = word.pattern.shortest >= self._reach and not any(map(reach_back, (word.pattern, *word.rivals)))
        seen = Boundary(required, self._tracked if forgets else before.trackers)
        table = scan(word.pattern, word.rivals, word.may_stop_early, seen, self._tracked)
        if required is not ANY_TEXT:
            self._budget.spend(
                _STEPS_PER_STATE * len(table.edges), on=f"carrying look-aheads into terminal {word.name}"
            )
        return table if table.all_labels else None

    def _find_guard(self, word: Word, end: Boundary, followers: Set[Word]) -> tuple[CharSet, Boundary]:
        refused, rest = _split_off_guard(end.required)
        eased = end._replace(required=rest)
        if not any(overlap(refused, first_chars(_beginnings(other))) for other in (*word.gap, *followers)):
            return _NO_CHARS, eased
        offered, open_to = self.gap(word.gap, eased).all_labels, self.gap(word.gap, end).all_labels
        for follower in followers:
            # The guard is no dead end if some ignored text frees all that it holds back.
            readings = {None, *(self.reading(follower, boundary) for boundary in open_to)}
            if any(self.reading(follower, boundary) not in readings for boundary in offered):
                return _NO_CHARS, end
        return refused, eased


def _beginnings(word: Word) -> Term:
    return chars(word.first_chars) if isinstance(word, Supplied) else word.pattern.outline


@lru_cache(maxsize=16384)
def _as_seen_by(required: Term, beginnings: Term) -> Term:
    """`ANY_TEXT` or `NOTHING` if all of these beginnings settle the requirement that way, else the requirement."""
    outcomes = {rest for allowed, rest in branches(required) if overlap(allowed, first_chars(beginnings))}
    if outcomes <= {NOTHING}:
        return NOTHING
    if outcomes == {ANY_TEXT} or intersection(starts_with(beginnings), complement(required)) is NOTHING:
        return ANY_TEXT
    return required


@lru_cache(maxsize=4096)
def _split_off_guard(required: Term) -> tuple[CharSet, Term]:
    """The characters that cannot come next, and the requirement without that part."""
    refused = ~first_chars(required)
    return refused, canonical(union(required, starts_with(chars(refused))))


class Speller:
    """Makes the lexicon's moves into IR, with one node for each distinct lexeme."""

    def __init__(self, lexicon: Lexicon, max_ignored: int | None, supplied: Mapping[str, Node]) -> None:
        self._lexicon, self._supplied = lexicon, supplied
        self._short_enough = repeat(ANY_CHAR, 0, max_ignored)
        self._lexeme = lru_cache(maxsize=None)(lexeme)
        self._guard = lru_cache(maxsize=None)(not_before)

    def gap(self, ignored: Gap, before: Boundary, exits: frozenset[Boundary]) -> Node:
        return self._lexeme(intersection(self._lexicon.gap(ignored, before).term(exits), self._short_enough))

    def word(self, word: Word, before: Boundary, exits: frozenset[Boundary]) -> Node:
        """The word and its gap, ending at one of `exits`."""
        table = self._lexicon.reading(word, before)
        assert table is not None
        ends_by_tail = defaultdict(set)
        for end in table.all_labels:
            refused, eased = self._lexicon.guard(word, end)
            ends_by_tail[self._guard(refused), self.gap(word.gap, eased, exits)].add(end)
        return choice(*(sequence(self._text(word, table, ends), *tail) for tail, ends in ends_by_tail.items()))

    def _text(self, word: Word, table: Table[Boundary], ends: set[Boundary]) -> Node:
        if isinstance(word, Supplied):
            return self._supplied[word.name]
        return self._lexeme(intersection(table.term(ends), complement(word.keywords)))
