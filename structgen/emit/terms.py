"""Terms to plain rules: by their structure where they have one, else as an automaton."""

from collections.abc import Callable, Iterator
from functools import partial

from structgen.automata import (
    ANY_CHAR,
    ANY_TEXT,
    EMPTY,
    NOTHING,
    Chars,
    CharSet,
    Concat,
    Intersection,
    Quoted,
    Repetition,
    Term,
    Text,
    Union,
    intersection,
)
from structgen.emit.automaton import Automaton, edges_of, minimal_automaton
from structgen.emit.lengths import LengthRules, with_own_counts
from structgen.emit.rules import Atom, Builder, Counted, Option
from structgen.emit.spelling import JsonSpelling, Spelling

_AS_IS = Spelling()
_WHITESPACE = CharSet.of(" \t\r\n\f\v")


class TermRules:
    def __init__(self, builder: Builder, note: Callable[[str], None]) -> None:
        self._builder, self._note = builder, note

    def atom(self, term: Term, spelling: Spelling = _AS_IS) -> Atom:
        if isinstance(term, Text):
            return spelling.text(term.text)
        if isinstance(term, Chars):
            return spelling.one_of(term.chars, self._builder)
        name = _name(term, spelling)
        return self._builder.rule((term, spelling), partial(self._options, term, spelling), name, bool(name))

    def _options(self, term: Term, spelling: Spelling) -> list[Option]:
        if term is NOTHING or term is EMPTY:
            return [()] if term is EMPTY else []
        if isinstance(term, Concat):
            return [(self.atom(term.head, spelling), self.atom(term.tail, spelling))]
        if isinstance(term, Union):
            return [(self.atom(part, spelling),) for part in term.parts]
        if isinstance(term, Repetition):
            return [(Counted(self.atom(term.inner, spelling), term.low, term.high),)]
        if isinstance(term, Quoted) and spelling == _AS_IS:
            return [(self._string_rest(term.inner, term.excluded, JsonSpelling(term.all_escapes)),)]
        if (
            isinstance(term, Intersection)
            and isinstance(length := term.parts[-1], Repetition)
            and length.inner is ANY_CHAR
        ):
            return [(self._of_length(intersection(*term.parts[:-1]), length.low, length.high, spelling),)]
        automaton = minimal_automaton(
            term, lambda state: state is not term and _has_structure(state), self._builder.budget
        )
        return [(self._state(automaton, automaton.start, spelling),)]

    def _of_length(self, term: Term, low: int, high: int | None, spelling: Spelling) -> Atom:
        if (recounted := with_own_counts(term, low, high)) is not None:
            return self.atom(recounted, spelling)
        automaton = minimal_automaton(term, lambda _: False, self._builder.budget)
        rules = LengthRules(automaton, low, high, spelling, self._builder)
        if not rules.is_exact:
            self._note(f"{self._builder.context}: texts of about {rules.high:,} characters and more are left out.")
        return rules.rest(automaton.start, 0)

    def _state(self, automaton: Automaton, state: Term, spelling: Spelling) -> Atom:
        def options() -> Iterator[Option]:
            for members, target in automaton.edges[state]:
                yield spelling.one_of(members, self._builder), self._state(automaton, target, spelling)
            if state.nullable:
                yield ()

        return (
            self._builder.rule((automaton, state), options) if state in automaton.edges else self.atom(state, spelling)
        )

    def _string_rest(self, inner: Term, excluded: Term, spelling: Spelling) -> Atom:
        """Follow the trie of the excluded texts; once the string leaves it, only `inner` matters."""

        def options() -> Iterator[Option]:
            if excluded is NOTHING:
                yield self.atom(inner, spelling), '"'
                return
            along = edges_of(excluded.moves())
            for members, rest in along:
                for allowed, onward in edges_of(inner.moves()):
                    if common := members & allowed:
                        yield spelling.one_of(common, self._builder), self._string_rest(onward, rest, spelling)
            avoided = CharSet(span for members, _ in along for span in members.ranges)
            yield (self._leaving(inner, avoided, not excluded.nullable, spelling),)

        name = "string-rest" if inner is ANY_TEXT and excluded is NOTHING else ""
        return self._builder.rule(
            (inner, excluded, spelling), options, name or ("" if excluded is NOTHING else "other-key"), bool(name)
        )

    def _leaving(self, inner: Term, avoided: CharSet, may_end: bool, spelling: Spelling) -> Atom:
        def options() -> Iterator[Option]:
            for allowed, onward in edges_of(inner.moves()):
                if others := allowed - avoided:
                    yield spelling.one_of(others, self._builder), self._string_rest(onward, NOTHING, spelling)
            if may_end and inner.nullable:
                yield ('"',)

        letters = "".join(chr(code) for low, high in avoided.ranges[:8] for code in range(low, min(high, low + 8) + 1))
        return self._builder.rule(
            (inner, avoided, may_end, spelling), options, f"not-{letters}" if letters else "longer", is_named=True
        )


def _has_structure(term: Term) -> bool:
    return isinstance(term, Concat | Union | Repetition | Quoted)


def _name(term: Term, spelling: Spelling) -> str:
    """Terms have no names, but a reader knows white space on sight."""
    is_space = isinstance(term, Repetition) and isinstance(term.inner, Chars) and not term.inner.chars - _WHITESPACE
    return "ws" if is_space and spelling == _AS_IS else ""
