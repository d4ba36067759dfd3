"""What an LALR parser's table adds to its grammar: which terminals compete where, and how conflicts were settled."""

from collections import defaultdict

import lark
from lark.grammar import Rule
from lark.parsers.lalr_analysis import Reduce

from structgen.ir.graphs import components


class LalrTable:
    def __init__(self, parser: lark.Lark, start: str) -> None:
        table = parser.parser.parser._parse_table
        self._actions = actions = table.states
        self.start_state: int = table.start_states[start]
        self.barred: defaultdict[Rule, set[str]] = defaultdict(set)
        """The terminals before which the parser, in some state, does something else than reduce the production."""
        self._states_at: defaultdict[tuple[Rule, int], set[int]] = defaultdict(set)
        by_name = defaultdict(list)
        for rule in parser.rules:
            by_name[rule.origin.name].append(rule)
        terminals = {state: frozenset(row.keys() - by_name.keys()) for state, row in actions.items()}
        distinct = {names: names for names in terminals.values()}  # one object for equal sets compares at once
        self._terminals = {state: distinct[names] for state, names in terminals.items()}

        reduced_from = defaultdict(set)
        for origin, row in actions.items():
            for name in row.keys() & by_name.keys():
                for rule in by_name[name]:
                    reduced_from[row[name][1]].add(self._follow(rule, origin))
        for goal, finals in reduced_from.items():
            for final, rule in finals:
                row = actions[final]
                following = self._terminals[goal] | ({"$END"} if goal == table.end_states[start] else set())
                reducing = (Reduce, rule)  # tuples compare their items by identity first, and lark's == is slow
                self.barred[rule].update(name for name in following & self._terminals[final] if row[name] != reducing)

        # The lexer picks a token in the state that the previous token led to, before any reduction.
        self._expected: dict[int, frozenset[frozenset[str]]] = {}
        """For each state, the terminals of every state in which its next token can have been picked."""
        for group in components(actions, lambda state: [final for final, _ in reduced_from.get(state, ())]):
            expected = {self._terminals[state] for state in group if state not in reduced_from}
            for final, _ in (entry for state in group for entry in reduced_from.get(state, ())):
                expected.update(self._expected.get(final, ()))
            self._expected.update(dict.fromkeys(group, frozenset(expected)))
        self._competing: dict[tuple[int, str], frozenset[str]] = {}

    def competitors(self, rule: Rule, index: int) -> frozenset[str]:
        """The terminals that the contextual lexer may weigh against the one at this place."""
        name = rule.expansion[index].name
        return frozenset().union(*(self._competitors(state, name) for state in self._states_at[rule, index]))

    def expected_after(self, rule: Rule, index: int) -> frozenset[str]:
        return frozenset().union(*(self._terminals[state] for state in self._states_at[rule, index + 1]))

    def expected_first(self) -> frozenset[str]:
        return self._terminals[self.start_state]

    def _competitors(self, state: int, name: str) -> frozenset[str]:
        if (state, name) not in self._competing:
            expected = self._expected[state]
            self._competing[state, name] = frozenset().union(*(names for names in expected if name in names))
        return self._competing[state, name]

    def _follow(self, rule: Rule, state: int) -> tuple[int, Rule]:
        """Notes the state before each symbol of the production, and gives the one after them all."""
        for index, symbol in enumerate(rule.expansion):
            self._states_at[rule, index].add(state)
            state = self._actions[state][symbol.name][1]
        self._states_at[rule, len(rule.expansion)].add(state)
        return state, rule
